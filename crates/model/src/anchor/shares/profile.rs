//! Each station's level and hour profile, both measured against the system's total.

use ndarray::Array2;

use super::{
    counts::{self, CountTable, DecayedCounts, cells, cells_mut, decay_factor},
    weights::StationWeights,
};
use crate::{
    anchor::calendar::{SLOTS, counterpart, shifted},
    numerics::search::Scaling,
};

/// How long levels and profiles remember, and how far they are shrunk. Half-lives and priors are above 0.
#[derive(Clone, Copy, Debug)]
pub struct Smoothing {
    /// The half-life of a level's evidence, in hours.
    pub level_half_life: f32,
    /// The trips' worth of evidence that shrinks a level toward the one that the station opened with.
    pub level_prior: f32,
    /// The half-life of a slot's evidence, in workdays or in days off, as the slot is.
    pub profile_half_life: f32,
    /// The trips' worth of evidence that shrinks a slot toward its surroundings, the hours around it.
    pub slot_prior: f32,
    /// The trips' worth of evidence that shrinks the surroundings toward the system's shape.
    pub surroundings_prior: f32,
    /// The weight in the surroundings of a slot two hours away, from 0 to 1. An adjacent hour has 1.
    pub two_hours_apart: f32,
    /// The weight in the surroundings of the same hour on the other kind of day, from 0 to 1.
    pub counterpart: f32,
    /// The share of a level's evidence that outlasts a long gap, from 0 to 1.
    pub level_carried: f32,
    /// The share of a profile's evidence that outlasts a long gap, from 0 to 1.
    pub profile_carried: f32,
}

impl Default for Smoothing {
    fn default() -> Self {
        Self {
            level_half_life: 300.0,
            level_prior: 1.0,
            profile_half_life: 30.0,
            slot_prior: 11.0,
            surroundings_prior: 4.5,
            two_hours_apart: 0.4,
            counterpart: 0.35,
            level_carried: 0.13,
            profile_carried: 0.35,
        }
    }
}

impl Smoothing {
    /// The settings that an adaptation fits.
    pub const SCALINGS: [Scaling<Self>; 5] = [
        |smoothing, by| smoothing.slot_prior *= by as f32,
        |smoothing, by| smoothing.surroundings_prior *= by as f32,
        |smoothing, by| smoothing.profile_carried = (smoothing.profile_carried * by as f32).min(1.0),
        |smoothing, by| smoothing.profile_half_life *= by as f32,
        |smoothing, by| smoothing.level_half_life *= by as f32,
    ];

    /// Whether every setting lies in its documented range.
    fn is_valid(&self) -> bool {
        let positive = [
            self.level_half_life,
            self.level_prior,
            self.profile_half_life,
            self.slot_prior,
            self.surroundings_prior,
        ];
        let shares = [self.two_hours_apart, self.counterpart, self.level_carried, self.profile_carried];
        positive.iter().all(|value| (1e-6..=1e6).contains(value))
            && shares.iter().all(|share| (0.0..=1.0).contains(share))
    }
}

/// Scales a slot's prior. A quiet slot can be made by one rider's habit, so it strays further from its
/// surroundings; and one that plainly differs from them is left to its own evidence.
fn prior_scale(slot: DecayedCounts, surroundings: f32) -> f32 {
    let significance =
        slot.against(surroundings).squared_pearson_residual(0.3) / SIGNIFICANT_SQUARED_RESIDUAL;
    (slot.expected / 20.0 + 0.03).sqrt() / (1.0 + significance.powi(2))
}

/// The squared Pearson residual from which a difference is more than chance.
const SIGNIFICANT_SQUARED_RESIDUAL: f32 = 4.0;
/// The most that a slot's profile counts for in the level. Without it, a station that is used in one hour
/// alone would see its level sink as its profile rose, and the profile's older evidence would run low.
const PEAK_PROFILE: f32 = 3.0;
/// The row of `Profiles::levels` that gives the level.
const LONG_RUN: usize = 0;
/// The row of `Profiles::levels` that shows a change of level.
const RECENT: usize = 1;
/// The half-life of the `RECENT` row, in hours.
const RECENT_HALF_LIFE: f32 = 24.0;
/// The share of a level's evidence that is lost in an hour, for each unit of squared Pearson residual beyond
/// the significant.
const FORGETTING_RATE: f32 = 0.01;
/// The gap, in hours, after which only the carried share of the evidence is left.
const LONG_GAP: f32 = 24.0 * 120.0;

/// The evidence for every station's level and profile.
#[derive(Clone, Debug)]
pub struct Profiles {
    pub smoothing: Smoothing,
    /// `[LONG_RUN or RECENT, station]`: its trips, against those of a station of unit level.
    pub levels: CountTable,
    /// `[1, station]`: the level that its neighbours suggested when it opened; zero until then.
    pub prior_levels: Array2<f32>,
    /// `[slot, station]`: its trips, against those of a station of its level with the system's shape.
    pub slots: CountTable,
}

impl Profiles {
    pub fn new(smoothing: Smoothing, stations: usize) -> Self {
        Self {
            smoothing,
            levels: CountTable::default((2, stations)),
            prior_levels: Array2::zeros((1, stations)),
            slots: CountTable::default((SLOTS, stations)),
        }
    }

    pub fn reindexed(&self, columns: &[Option<usize>]) -> Self {
        Self {
            smoothing: self.smoothing,
            levels: counts::reindexed(&self.levels, columns),
            prior_levels: counts::reindexed(&self.prior_levels, columns),
            slots: counts::reindexed(&self.slots, columns),
        }
    }

    pub fn is_valid(&self) -> bool {
        self.smoothing.is_valid()
            && self.levels.iter().chain(&self.slots).all(DecayedCounts::is_valid)
            && self.prior_levels.iter().all(|level| (0.0..=f32::MAX).contains(level))
    }

    pub fn has_history(&self, station: usize) -> bool {
        self.prior_levels[[0, station]] > 0.0
    }

    /// Starts a station's history, with `level` as its prior.
    pub fn open(&mut self, station: usize, level: f32) {
        self.prior_levels[[0, station]] = level;
    }

    /// The trips on which a station's level rests.
    pub fn level_evidence(&self, station: usize) -> f32 {
        self.levels[[LONG_RUN, station]].observed
    }

    /// The sums behind a station's level, which `restore_level` takes.
    pub fn level_sums(&self, station: usize) -> [DecayedCounts; 2] {
        [LONG_RUN, RECENT].map(|row| self.levels[[row, station]])
    }

    pub fn restore_level(&mut self, station: usize, sums: [DecayedCounts; 2]) {
        [self.levels[[LONG_RUN, station]], self.levels[[RECENT, station]]] = sums;
    }

    pub fn profile(&self, slot: usize) -> &[DecayedCounts] {
        cells(&self.slots, slot)
    }

    pub fn weights(&self, slot: usize) -> StationWeights {
        let smoothing = self.smoothing;
        let level: Vec<f32> = (cells(&self.levels, LONG_RUN).iter().zip(&self.prior_levels))
            .map(|(sums, &prior_level)| sums.shrunk_ratio(smoothing.level_prior, prior_level))
            .collect();

        let other = counterpart(slot);
        let mut surroundings = self.profile(shifted(slot, -1)).to_vec();
        for (near, weight) in [
            (shifted(slot, 1), 1.0),
            (shifted(slot, -2), smoothing.two_hours_apart),
            (shifted(slot, 2), smoothing.two_hours_apart),
            (other, smoothing.counterpart),
            (shifted(other, -1), 0.5 * smoothing.counterpart),
            (shifted(other, 1), 0.5 * smoothing.counterpart),
        ] {
            for (sum, &sums) in surroundings.iter_mut().zip(self.profile(near)) {
                *sum = sum.plus(weight, sums);
            }
        }
        let mut in_slot: Vec<f32> = (self.profile(slot).iter().zip(surroundings).zip(&level))
            .map(|((&own, around), level)| {
                let around = around.shrunk_ratio(smoothing.surroundings_prior, 1.0);
                level * own.shrunk_ratio(smoothing.slot_prior * prior_scale(own, around), around)
            })
            .collect();
        let scale = level.iter().sum::<f32>() / in_slot.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        in_slot.iter_mut().for_each(|weight| *weight *= scale);
        StationWeights { level, in_slot }
    }

    /// `rate` gives a station's trips for each unit of weight: the hour's, as far as the station was exposed to it.
    pub fn observe(
        &mut self,
        slot: usize,
        counts: &[f32],
        weights: &StationWeights,
        rate: impl Fn(usize) -> f32,
    ) {
        let level_kept = decay_factor(self.smoothing.level_half_life);
        let profile_kept = decay_factor(self.smoothing.profile_half_life);
        let recent_kept = decay_factor(RECENT_HALF_LIFE);
        let slots = cells_mut(&mut self.slots, slot);
        for (station, &count) in counts.iter().enumerate().filter(|(_, count)| !count.is_nan()) {
            let (level, rate) = (weights.level[station], rate(station));
            let exposure = rate * (weights.in_slot[station] / level).min(PEAK_PROFILE);
            let recent = &mut self.levels[[RECENT, station]];
            recent.record(recent_kept, count, exposure);
            // A station whose use has plainly changed forgets its old level faster.
            let change =
                (recent.against(level).squared_pearson_residual(0.2) - SIGNIFICANT_SQUARED_RESIDUAL).max(0.0);
            self.levels[[LONG_RUN, station]].record(
                level_kept / (1.0 + FORGETTING_RATE * change),
                count,
                exposure,
            );
            slots[station].record(profile_kept, count, rate * level);
        }
    }

    /// Weakens the evidence over hours without counts.
    pub fn age(&mut self, hours: f32) {
        let along = (hours / LONG_GAP).min(1.0);
        for (table, carried) in [
            (&mut self.levels, self.smoothing.level_carried),
            (&mut self.slots, self.smoothing.profile_carried),
        ] {
            let kept = carried.powf(along);
            table.mapv_inplace(|sums| sums.scaled(kept));
        }
    }
}

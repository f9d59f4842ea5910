//! The stations' part of the anchor: a level times an hour profile, both measured against the system's total.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::{
    anchor::{
        calendar::{SLOTS, counterpart, shifted},
        shares::{
            counts::{self, Table, Tally, cells, cells_mut, kept},
            neighbours::Neighbours,
        },
    },
    numerics::search::Knob,
};

/// How long the anchor remembers, and how far it shrinks. Priors are in trips.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Smoothing {
    /// In hours.
    pub level_half_life: f32,
    pub level_prior: f32,
    /// In days of the slot's kind.
    pub profile_half_life: f32,
    /// Draws a slot toward the hours around it, and those toward the system's shape.
    pub slot_prior: f32,
    pub surroundings_prior: f32,
    /// Weights among the surroundings, where an adjacent hour has 1.
    pub two_hours_apart: f32,
    pub counterpart: f32,
    /// The shares of the evidence that outlast a long gap.
    pub level_carried: f32,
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
    pub const KNOBS: [Knob<Self>; 5] = [
        |smoothing, by| smoothing.slot_prior *= by as f32,
        |smoothing, by| smoothing.surroundings_prior *= by as f32,
        |smoothing, by| smoothing.profile_carried = (smoothing.profile_carried * by as f32).min(1.0),
        |smoothing, by| smoothing.profile_half_life *= by as f32,
        |smoothing, by| smoothing.level_half_life *= by as f32,
    ];
}

/// Scales a slot's prior. A quiet slot can be made by one rider's habit, so it strays further from its
/// surroundings; and one that plainly differs from them is left to its own evidence.
fn prior_scale(slot: Tally, surroundings: f32) -> f32 {
    let plainness = slot.against(surroundings).discord(0.3) / PLAIN_DISCORD;
    (slot.expected / 20.0 + 0.03).sqrt() / (1.0 + plainness.powi(2))
}

/// The discord from which a difference is more than chance.
const PLAIN_DISCORD: f32 = 4.0;
/// The most that a slot's profile counts for in the level. Without it, a station that is used in one hour
/// alone would see its level sink as its profile rose, and the profile's older evidence would run low.
const PEAK_PROFILE: f32 = 3.0;
/// The cells of the levels' table.
const LASTING: usize = 0;
const LATELY: usize = 1;
/// In hours.
const LATELY_HALF_LIFE: f32 = 24.0;
/// The share of a level's evidence that is lost in an hour, for each unit of discord beyond the plain.
const UNLEARNING: f32 = 0.01;
/// The gap, in hours, after which only the carried share of the evidence is left.
const LONG_GAP: f32 = 24.0 * 120.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Anchor {
    pub smoothing: Smoothing,
    /// The station's trips, against what a station of unit level would have had: lasting, and lately.
    levels: Table,
    /// One cell: the level that its neighbours suggested when it opened; zero until then.
    first_guesses: Array2<f32>,
    profiles: Table,
}

/// The stations' weights in one slot; zero for those without history. Both add up to the same.
pub struct Weights {
    pub level: Vec<f32>,
    pub in_slot: Vec<f32>,
}

/// The weights of a site without history.
#[derive(Clone, Copy)]
pub struct Guess {
    pub level: f32,
    pub in_slot: f32,
}

impl Weights {
    /// The trips of the stations that reported, and the sum of their weights.
    pub fn reported(&self, counts: &[f32]) -> (f64, f64) {
        let known = counts.iter().zip(&self.in_slot).filter(|(count, _)| !count.is_nan());
        known.fold((0.0, 0.0), |(trips, sum), (&count, &weight)| {
            (trips + f64::from(count), sum + f64::from(weight))
        })
    }

    /// None for a site without a position, or without neighbours.
    pub fn near(&self, site: usize, neighbours: &Neighbours) -> Option<Guess> {
        self.average(neighbours.of(site).iter().map(|near| (near.station as usize, near.closeness)))
    }

    pub fn typical(&self) -> Guess {
        self.average((0..self.level.len()).map(|station| (station, 1.0)))
            .unwrap_or(Guess { level: 1.0, in_slot: 1.0 })
    }

    /// Stations open where demand is thinner, so levels are averaged by their roots.
    fn average(&self, stations: impl Iterator<Item = (usize, f32)>) -> Option<Guess> {
        let (mut weights, mut roots, mut profiles) = (0.0, 0.0, 0.0);
        for (station, weight) in stations.filter(|&(station, _)| self.level[station] > 0.0) {
            let root = self.level[station].sqrt();
            weights += weight;
            roots += weight * root;
            profiles += weight * self.in_slot[station] / root;
        }
        let level = (roots / weights).powi(2);
        (roots > 0.0).then(|| Guess { level, in_slot: level * (0.3 + 0.7 * profiles / roots) })
    }
}

impl Anchor {
    pub fn new(smoothing: Smoothing, stations: usize) -> Self {
        Self {
            smoothing,
            levels: Table::default((2, stations)),
            first_guesses: Array2::zeros((1, stations)),
            profiles: Table::default((SLOTS, stations)),
        }
    }

    pub fn rearranged(&self, columns: &[Option<usize>]) -> Self {
        Self {
            smoothing: self.smoothing,
            levels: counts::rearranged(&self.levels, columns),
            first_guesses: counts::rearranged(&self.first_guesses, columns),
            profiles: counts::rearranged(&self.profiles, columns),
        }
    }

    pub fn is_well_formed(&self, stations: usize) -> bool {
        counts::is_well_formed(&self.levels, (2, stations))
            && counts::is_well_formed(&self.profiles, (SLOTS, stations))
            && self.first_guesses.dim() == (1, stations)
    }

    pub fn has_history(&self, station: usize) -> bool {
        self.first_guesses[[0, station]] > 0.0
    }

    pub fn open(&mut self, station: usize, level: f32) {
        self.first_guesses[[0, station]] = level;
    }

    /// The trips on which a station's level rests.
    pub fn level_evidence(&self, station: usize) -> f32 {
        self.levels[[LASTING, station]].seen
    }

    pub fn profile(&self, slot: usize) -> &[Tally] {
        cells(&self.profiles, slot)
    }

    pub fn weights(&self, slot: usize) -> Weights {
        let smoothing = self.smoothing;
        let level: Vec<f32> = (cells(&self.levels, LASTING).iter().zip(&self.first_guesses))
            .map(|(tally, &guess)| tally.ratio(smoothing.level_prior, guess))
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
            for (sum, &tally) in surroundings.iter_mut().zip(self.profile(near)) {
                *sum = sum.plus(weight, tally);
            }
        }
        let mut in_slot: Vec<f32> = (self.profile(slot).iter().zip(surroundings).zip(&level))
            .map(|((&own, around), level)| {
                let around = around.ratio(smoothing.surroundings_prior, 1.0);
                level * own.ratio(smoothing.slot_prior * prior_scale(own, around), around)
            })
            .collect();
        let scale = level.iter().sum::<f32>() / in_slot.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        in_slot.iter_mut().for_each(|weight| *weight *= scale);
        Weights { level, in_slot }
    }

    /// `rate` is the hour's trips for each unit of weight.
    pub fn observe(&mut self, slot: usize, counts: &[f32], weights: &Weights, rate: f32) {
        let level_kept = kept(self.smoothing.level_half_life);
        let profile_kept = kept(self.smoothing.profile_half_life);
        let lately_kept = kept(LATELY_HALF_LIFE);
        let profiles = cells_mut(&mut self.profiles, slot);
        for (station, &count) in counts.iter().enumerate().filter(|(_, count)| !count.is_nan()) {
            let level = weights.level[station];
            let exposure = rate * (weights.in_slot[station] / level).min(PEAK_PROFILE);
            let lately = &mut self.levels[[LATELY, station]];
            lately.record(lately_kept, count, exposure);
            // A station whose use has plainly changed forgets its old level faster.
            let change = (lately.against(level).discord(0.2) - PLAIN_DISCORD).max(0.0);
            self.levels[[LASTING, station]].record(level_kept / (1.0 + UNLEARNING * change), count, exposure);
            profiles[station].record(profile_kept, count, rate * level);
        }
    }

    /// Weakens the evidence over hours without counts.
    pub fn age(&mut self, hours: f32) {
        let along = (hours / LONG_GAP).min(1.0);
        for (table, carried) in [
            (&mut self.levels, self.smoothing.level_carried),
            (&mut self.profiles, self.smoothing.profile_carried),
        ] {
            let kept = carried.powf(along);
            table.mapv_inplace(|tally| tally.scaled(kept));
        }
    }
}

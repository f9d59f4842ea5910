//! One flow's demand: trips against the time for which a station could serve them.

use dockcast_domain::time::Hour;

use crate::anchor::{
    calendar::SLOTS,
    shares::{
        counts::{DecayedCounts, decay_factor},
        profile::{Profiles, Smoothing},
        weights::StationWeights,
    },
    total::dynamics::USUAL_SHAPE,
};

/// Half-lives of the system's level, in hours with data, and of its rhythm, in days.
const LEVEL_HALF_LIFE: f32 = 72.0;
const RHYTHM_HALF_LIFE: f32 = 12.0;
/// Half-lives, in hours, of the system's swing from its usual rate, and of the two residuals of a station.
const SWING_HALF_LIFE: f32 = 1.5;
const RESIDUAL_HALF_LIVES: [f32; 2] = [2.0, 24.0];
/// The trips' worth of evidence that shrinks the rhythm toward a commuting city's, and a swing toward none.
const RHYTHM_PRIOR: f32 = 10.0;
const SWING_PRIOR: f32 = 15.0;

/// One station's hour.
#[derive(Clone, Copy, Default)]
pub struct Served {
    pub trips: f32,
    /// The hours in which it could serve riders, and they would have been counted. Zero where nothing is known.
    pub exposure: f32,
}

/// A station's demand is the system's rate times its weight.
#[derive(Clone, Debug)]
pub struct DemandRates {
    profiles: Profiles,
    level: DecayedCounts,
    rhythm: [DecayedCounts; SLOTS],
    swing: DecayedCounts,
    /// By station: its trips of the last hours and of the last day, against its share of the system's.
    pub residuals: Vec<[DecayedCounts; 2]>,
    last_hour: Option<Hour>,
}

impl DemandRates {
    pub fn new(stations: usize) -> Self {
        Self {
            profiles: Profiles::new(Smoothing::default(), stations),
            level: DecayedCounts::default(),
            rhythm: [DecayedCounts::default(); SLOTS],
            swing: DecayedCounts::default(),
            residuals: vec![Default::default(); stations],
            last_hour: None,
        }
    }

    /// Zero for stations without history.
    pub fn weights(&self, slot: usize) -> StationWeights {
        self.profiles.weights(slot)
    }

    /// Moves on to an hour, starts the history of the stations that first `appear` in it, and returns the weights.
    pub fn begin(&mut self, hour: Hour, slot: usize, appears: impl Fn(usize) -> bool) -> StationWeights {
        let hours = self.last_hour.replace(hour).map_or(1, |last| last.abs_diff(hour)) as f32;
        if hours > 24.0 {
            self.profiles.age(hours);
        }
        self.swing = self.swing.scaled(decay_factor(SWING_HALF_LIFE).powf(hours));
        let kept = RESIDUAL_HALF_LIVES.map(|half_life| decay_factor(half_life).powf(hours));
        for residuals in &mut self.residuals {
            residuals.iter_mut().zip(kept).for_each(|(sums, kept)| sums.record(kept, 0.0, 0.0));
        }
        let weights = self.weights(slot);
        let new = |&station: &usize| weights.level[station] == 0.0 && appears(station);
        let opening: Vec<usize> = (0..self.residuals.len()).filter(new).collect();
        if opening.is_empty() {
            return weights;
        }
        let level = weights.typical().level;
        opening.into_iter().for_each(|station| self.profiles.open(station, level));
        self.weights(slot)
    }

    fn level(&self) -> f32 {
        self.level.shrunk_ratio(1.0, 1.0)
    }

    fn shape(&self, slot: usize) -> f32 {
        self.rhythm[slot].shrunk_ratio(RHYTHM_PRIOR, USUAL_SHAPE.as_flattened()[slot] as f32)
    }

    /// The riders an hour that a station of unit weight usually has in a slot.
    pub fn usual_rate(&self, slot: usize) -> f32 {
        self.level() * self.shape(slot)
    }

    /// The rate of the hour that has begun, given its trips so far and the sum of weights times exposures.
    pub fn rate(&self, slot: usize, trips: f32, exposure: f32) -> f32 {
        let usual = self.usual_rate(slot);
        let expected = usual * self.swing.shrunk_ratio(SWING_PRIOR, 1.0);
        DecayedCounts { observed: trips, expected: exposure }.shrunk_ratio(SWING_PRIOR, expected)
    }

    /// Takes in the hour that has begun, and returns its rate.
    pub fn observe(&mut self, slot: usize, served: &[Served], weights: &StationWeights) -> f32 {
        let (mut trips, mut exposure) = (0.0, 0.0);
        for (served, weight) in served.iter().zip(&weights.in_slot) {
            (trips, exposure) = (trips + served.trips, exposure + served.exposure * weight);
        }
        let rate = self.rate(slot, trips, exposure);
        if exposure == 0.0 {
            return rate;
        }
        self.level.record(decay_factor(LEVEL_HALF_LIFE), trips, exposure * self.shape(slot));
        self.swing.record(1.0, trips, exposure * self.usual_rate(slot));
        let expected = exposure * self.level();
        self.rhythm[slot].record(decay_factor(RHYTHM_HALF_LIFE), trips, expected);
        if trips > 0.0 {
            let counts: Vec<f32> = served
                .iter()
                .map(|served| if served.exposure > 0.0 { served.trips } else { f32::NAN })
                .collect();
            let exposed = |station: usize| trips / exposure * served[station].exposure;
            self.profiles.observe(slot, &counts, weights, exposed);
            for (station, residuals) in self.residuals.iter_mut().enumerate() {
                let expected = exposed(station) * weights.in_slot[station];
                residuals.iter_mut().for_each(|sums| sums.record(1.0, served[station].trips, expected));
            }
        }
        rate
    }
}

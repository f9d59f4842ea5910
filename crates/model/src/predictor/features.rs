//! The features of one flow's stations for one coming hour, as known at the forecast's origin.

use crate::{
    Covariates,
    anchor::{
        calendar,
        shares::{counts::Tally, neighbours::Neighbours, profile::Weights},
        total::Rate,
    },
    full::flow::{Flow, swing},
    predictor::residuals::{MEMORIES, MEMORY_COUNT},
};

/// The first are the memories', in their order.
pub const NAMES: [&str; 23] = [
    "last_hour",
    "last_hours",
    "last_day",
    "last_days",
    "same_hour",
    "same_part_of_week",
    "same_hour_of_week",
    "same_slot",
    "neighbours_last_hours",
    "neighbours_profile",
    "response_to_swing",
    "excess_trips",
    "other_flow_last_hour",
    "net_flow",
    "other_flow_last_day",
    "recent_trips",
    "recent_load",
    "profile",
    "expected_trips",
    "lead",
    "hour_of_day",
    "day_off",
    "system_swing",
];
pub const FEATURES: usize = NAMES.len();
/// The features before this one are the station's own residuals, which are transported.
pub const RESIDUALS: usize = 12;
pub type Features = [f32; FEATURES];

const LAST_HOUR: usize = 0;
const LAST_HOURS: usize = 1;
const LAST_DAY: usize = 2;
const LAST_DAYS: usize = 3;
/// Enough trips to drain or fill a small station. Counts on this scale tell of its stock.
const STOCK: f32 = 15.0;

type Recalled<'a> = [&'a [Tally]; MEMORY_COUNT];

pub struct View<'a> {
    pub flow: &'a Flow,
    pub weights: Weights,
    pub rate: Rate,
    /// In hours.
    pub lead: f32,
    neighbours: &'a Neighbours,
    memories: Recalled<'a>,
    other_memories: Option<Recalled<'a>>,
    profile: &'a [Tally],
    fades: [f32; MEMORY_COUNT],
    slot: usize,
    swing: f32,
}

impl<'a> View<'a> {
    pub fn new(
        flow: &'a Flow,
        other: Option<&'a Flow>,
        neighbours: &'a Neighbours,
        moment: &Covariates,
        rate: Rate,
    ) -> Self {
        let slot = calendar::slot(moment);
        let weights = flow.stations.anchor.weights(slot);
        let exposure = f64::from(weights.level.iter().sum::<f32>());
        let lead = flow.lead(moment);
        let in_step = other.filter(|other| other.lead(moment) == lead);
        Self {
            flow,
            weights,
            rate,
            lead,
            neighbours,
            memories: flow.residuals.recall(moment),
            other_memories: in_step.map(|other| other.residuals.recall(moment)),
            profile: flow.stations.anchor.profile(slot),
            fades: MEMORIES.map(|memory| ((1.0 - lead) / memory.reach).max(-30.0).exp()),
            slot,
            swing: swing(rate.mean * exposure, rate.anchor * exposure),
        }
    }

    /// Of a station with history. All lie within ±2.
    pub fn features(&self, station: usize) -> Features {
        let own = self.memories.map(|memory| memory[station]);
        let other = self
            .other_memories
            .map(|memories| [LAST_HOUR, LAST_HOURS, LAST_DAY].map(|at| memories[at][station]));
        let recalled =
            |tally: Tally, memory: usize| tally.contrast(MEMORIES[memory].prior) * self.fades[memory];
        let on_stock = |trips: f32, memory: usize| trips / (trips.abs() + STOCK) * self.fades[memory];

        let (level, in_slot) = (self.weights.level[station], self.weights.in_slot[station]);
        let against_anchor = |profile: Tally| profile.against(in_slot / level);
        let (mut lately, mut profile) = (Tally::default(), Tally::default());
        for near in self.neighbours.of(station) {
            let index = near.station as usize;
            lately = lately.plus(near.closeness, self.memories[LAST_HOURS][index]);
            profile = profile.plus(near.closeness, self.profile[index]);
        }
        let spans = MEMORIES[LAST_HOURS].half_life / MEMORIES[LAST_DAYS].half_life;
        let load = Tally { seen: own[LAST_HOURS].seen, expected: own[LAST_DAYS].seen * spans };

        let mut features = [0.0; FEATURES];
        for (memory, feature) in features[..MEMORIES.len()].iter_mut().enumerate() {
            *feature = recalled(own[memory], memory);
        }
        features[MEMORIES.len()..].copy_from_slice(&[
            against_anchor(self.profile[station]).contrast(3.0),
            lately.contrast(8.0) * self.fades[LAST_HOURS],
            against_anchor(profile).contrast(10.0) * self.novelty(station),
            self.flow.residuals.sensitivity(station) * self.swing,
            on_stock(own[LAST_HOURS].seen - own[LAST_HOURS].expected, LAST_HOURS),
            other.map_or(0.0, |other| recalled(other[LAST_HOUR], LAST_HOUR)),
            other.map_or(0.0, |other| on_stock(other[LAST_HOURS].seen - own[LAST_HOURS].seen, LAST_HOURS)),
            other.map_or(0.0, |other| recalled(other[LAST_DAY], LAST_DAY)),
            on_stock(own[LAST_HOUR].seen, LAST_HOUR),
            load.contrast(2.0) * self.fades[LAST_HOURS],
            Tally { seen: in_slot, expected: level }.contrast(0.0),
            Tally { seen: self.expected(station), expected: 3.0 }.contrast(0.0),
            self.lead.sqrt().recip(),
            (self.slot % 24) as f32 / 24.0,
            (self.slot / 24) as f32,
            self.swing,
        ]);
        features
    }

    /// The station's trips by its anchor's share of the forecast total.
    pub fn expected(&self, station: usize) -> f32 {
        self.rate.mean as f32 * self.weights.in_slot[station]
    }

    /// From 1 for a slot in which nothing is known of the station, down to 0.
    pub fn novelty(&self, station: usize) -> f32 {
        10.0 / (10.0 + self.profile[station].expected)
    }
}

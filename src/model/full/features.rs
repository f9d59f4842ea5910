//! The features of one flow's stations for one coming hour, as known at the forecast's origin.

use super::{
    anchor::Weights,
    calendar,
    flow::{Flow, swing},
    neighbours::Neighbours,
    residuals::MEMORIES,
    tally::Tally,
    total::Rate,
};
use crate::model::Moment;

/// The first are the memories', in their order.
pub const NAMES: [&str; 19] = [
    "last_hour",
    "last_hours",
    "last_day",
    "last_days",
    "same_hour",
    "same_kind_of_day",
    "same_part_of_day",
    "same_part_of_week",
    "same_hour_of_week",
    "system_swing_response",
    "neighbours_last_hours",
    "neighbours_profile",
    "other_flow_last_hour",
    "other_flow_last_hours",
    "other_flow_last_day",
    "level",
    "profile",
    "expected_trips",
    "lead",
];
pub const FEATURES: usize = NAMES.len();
pub type Features = [f32; FEATURES];

/// The features before this one are residuals, which are transported; the rest say where and when.
pub const RESIDUALS: usize = FEATURES - 4;

const LAST_HOURS: usize = 1;

pub struct View<'a> {
    pub flow: &'a Flow,
    pub weights: Weights,
    pub rate: Rate,
    /// In hours.
    pub lead: f32,
    neighbours: &'a Neighbours,
    memories: [&'a [Tally]; MEMORIES.len()],
    other_memories: Option<[&'a [Tally]; MEMORIES.len()]>,
    profile: &'a [Tally],
    fades: [f32; MEMORIES.len()],
    swing: f32,
    mean_level: f32,
}

impl<'a> View<'a> {
    pub fn new(
        flow: &'a Flow,
        other: Option<&'a Flow>,
        neighbours: &'a Neighbours,
        moment: &Moment,
        rate: Rate,
    ) -> Self {
        let slot = calendar::slot(moment);
        let weights = flow.stations.anchor.weights(slot);
        let exposure = weights.level.iter().sum::<f32>();
        let stations = weights.level.iter().filter(|&&level| level > 0.0).count();
        let lead = flow.lead(moment);
        let in_step = other.filter(|other| other.lead(moment) == lead);
        Self {
            flow,
            rate,
            lead,
            neighbours,
            memories: flow.residuals.recall(moment),
            other_memories: in_step.map(|other| other.residuals.recall(moment)),
            profile: flow.stations.anchor.profile(slot),
            fades: MEMORIES.map(|memory| ((1.0 - lead) / memory.reach).exp()),
            swing: swing(rate.mean * f64::from(exposure), rate.anchor * f64::from(exposure)),
            mean_level: exposure / stations.max(1) as f32,
            weights,
        }
    }

    /// Of a station with history.
    pub fn features(&self, station: usize) -> Features {
        let recalled = |memories: &[&[Tally]], index: usize| {
            memories[index][station].contrast(MEMORIES[index].prior) * self.fades[index]
        };
        let (level, in_slot) = (self.weights.level[station], self.weights.in_slot[station]);
        let (mut lately, mut profile) = (Tally::default(), Tally::default());
        for near in self.neighbours.of(station) {
            let index = near.station as usize;
            lately = lately.plus(near.closeness, self.memories[LAST_HOURS][index]);
            profile = profile.plus(near.closeness, self.profile[index]);
        }
        let profile = Tally { seen: profile.seen, expected: profile.expected * in_slot / level };
        let other = |index| self.other_memories.as_ref().map_or(0.0, |memories| recalled(memories, index));

        let mut features = [0.0; FEATURES];
        for (index, feature) in features[..MEMORIES.len()].iter_mut().enumerate() {
            *feature = recalled(&self.memories, index);
        }
        features[MEMORIES.len()..].copy_from_slice(&[
            self.flow.residuals.sensitivity(station) * self.swing,
            lately.contrast(8.0) * self.fades[LAST_HOURS],
            profile.contrast(10.0) * self.novelty(station),
            other(0),
            other(1),
            other(2),
            Tally { seen: level, expected: self.mean_level }.contrast(0.0),
            Tally { seen: in_slot, expected: level }.contrast(0.0),
            Tally { seen: self.expected(station), expected: 3.0 }.contrast(0.0),
            self.lead.sqrt().recip(),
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

//! The features of one flow's stations for one coming hour, as known at the forecast's origin.

use super::{
    flow::{FlowState, total_residual},
    residuals::{SMOOTHER_COUNT, SMOOTHERS},
};
use crate::{
    anchor::{
        calendar,
        shares::{counts::DecayedCounts, neighbours::Neighbours, weights::StationWeights},
        total::filter::Rate,
    },
    data::Covariates,
};

/// The features' names, by which reports show them and artifacts store them.
pub const NAMES: [&str; 23] = [
    SMOOTHERS[0].name,
    SMOOTHERS[1].name,
    SMOOTHERS[2].name,
    SMOOTHERS[3].name,
    SMOOTHERS[4].name,
    SMOOTHERS[5].name,
    SMOOTHERS[6].name,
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
/// The number of first features that describe the station's own residuals. These are transported.
pub const RESIDUALS: usize = 12;
pub type Features = [f32; FEATURES];

/// The names of the covariates of a station's own variance.
pub const DISPERSION_NAMES: [&str; 6] =
    ["constant", "overdispersion", "novelty", "level_error", "lead", "log_mean"];
/// The covariates of a station's own variance. The last is filled in once the mean is known.
pub type DispersionCovariates = [f32; DISPERSION_NAMES.len()];

/// This and the next three are indices into `SMOOTHERS`.
const LAST_HOUR: usize = 0;
const LAST_HOURS: usize = 1;
const LAST_DAY: usize = 2;
const LAST_DAYS: usize = 3;
/// Enough trips to drain or fill a small station. Counts on this scale tell of its stock.
const STOCK: f32 = 15.0;

type SmootherSums<'a> = [&'a [DecayedCounts]; SMOOTHER_COUNT];

/// One flow's coming hour, as seen from the forecast's origin.
pub struct HourAhead<'a> {
    pub flow: &'a FlowState,
    pub weights: StationWeights,
    pub rate: Rate,
    /// The hours from the last one observed; at least 1.
    pub lead: f32,
    neighbours: &'a Neighbours,
    smoothers: SmootherSums<'a>,
    /// The other flow's, if it was last observed in the same hour.
    other_smoothers: Option<SmootherSums<'a>>,
    profile: &'a [DecayedCounts],
    /// The share of each smoother's feature that is left at this lead.
    decays: [f32; SMOOTHER_COUNT],
    slot: usize,
    total_residual: f32,
}

impl<'a> HourAhead<'a> {
    pub fn new(
        flow: &'a FlowState,
        other: Option<&'a FlowState>,
        neighbours: &'a Neighbours,
        covariates: &Covariates,
        rate: Rate,
    ) -> Self {
        let slot = calendar::slot(covariates);
        let weights = flow.shares.profiles.weights(slot);
        let exposure = f64::from(weights.level.iter().sum::<f32>());
        let lead = flow.lead(covariates);
        let in_step = other.filter(|other| other.lead(covariates) == lead);
        Self {
            flow,
            weights,
            rate,
            lead,
            neighbours,
            smoothers: flow.residuals.recall(covariates),
            other_smoothers: in_step.map(|other| other.residuals.recall(covariates)),
            profile: flow.shares.profiles.profile(slot),
            decays: SMOOTHERS.map(|smoother| ((1.0 - lead) / smoother.horizon).max(-30.0).exp()),
            slot,
            total_residual: total_residual(rate.mean * exposure, rate.anchor * exposure),
        }
    }

    /// The features of a station with history. All lie within ±2.
    pub fn features(&self, station: usize) -> Features {
        let own = self.smoothers.map(|smoother| smoother[station]);
        let other = self
            .other_smoothers
            .map(|smoothers| [LAST_HOUR, LAST_HOURS, LAST_DAY].map(|at| smoothers[at][station]));
        let residual = |sums: DecayedCounts, smoother: usize| {
            sums.bounded_log_ratio(SMOOTHERS[smoother].prior) * self.decays[smoother]
        };
        let on_stock = |trips: f32, smoother: usize| trips / (trips.abs() + STOCK) * self.decays[smoother];

        let (level, in_slot) = (self.weights.level[station], self.weights.in_slot[station]);
        let against_anchor = |profile: DecayedCounts| profile.against(in_slot / level);
        let (mut recent, mut profile) = (DecayedCounts::default(), DecayedCounts::default());
        for near in self.neighbours.of(station) {
            let index = near.station;
            recent = recent.plus(near.closeness, self.smoothers[LAST_HOURS][index]);
            profile = profile.plus(near.closeness, self.profile[index]);
        }
        let spans = SMOOTHERS[LAST_HOURS].half_life / SMOOTHERS[LAST_DAYS].half_life;
        let load =
            DecayedCounts { observed: own[LAST_HOURS].observed, expected: own[LAST_DAYS].observed * spans };

        let mut features = [0.0; FEATURES];
        for (smoother, feature) in features[..SMOOTHERS.len()].iter_mut().enumerate() {
            *feature = residual(own[smoother], smoother);
        }
        features[SMOOTHERS.len()..].copy_from_slice(&[
            against_anchor(self.profile[station]).bounded_log_ratio(3.0),
            recent.bounded_log_ratio(8.0) * self.decays[LAST_HOURS],
            against_anchor(profile).bounded_log_ratio(10.0) * self.novelty(station),
            self.flow.residuals.sensitivity(station) * self.total_residual,
            on_stock(own[LAST_HOURS].observed - own[LAST_HOURS].expected, LAST_HOURS),
            other.map_or(0.0, |other| residual(other[LAST_HOUR], LAST_HOUR)),
            other.map_or(0.0, |other| {
                on_stock(other[LAST_HOURS].observed - own[LAST_HOURS].observed, LAST_HOURS)
            }),
            other.map_or(0.0, |other| residual(other[LAST_DAY], LAST_DAY)),
            on_stock(own[LAST_HOUR].observed, LAST_HOUR),
            load.bounded_log_ratio(2.0) * self.decays[LAST_HOURS],
            DecayedCounts { observed: in_slot, expected: level }.bounded_log_ratio(0.0),
            DecayedCounts { observed: self.expected(station), expected: 3.0 }.bounded_log_ratio(0.0),
            self.lead.sqrt().recip(),
            (self.slot % 24) as f32 / 24.0,
            (self.slot / 24) as f32,
            self.total_residual,
        ]);
        features
    }

    /// The covariates of the own variance of a station with history.
    pub fn dispersion_covariates(&self, station: usize) -> DispersionCovariates {
        let level_error = (1.0 + self.flow.shares.profiles.level_evidence(station)).sqrt().recip();
        let overdispersion = self.flow.residuals.overdispersion(station);
        [1.0, overdispersion, self.novelty(station), level_error, self.lead.sqrt().recip(), 0.0]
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

//! How the system's trips are spread over the week at each time of year: summer has longer evenings and busier
//! weekends.

use ndarray::Array2;

use super::{
    nodes::{NODES, Nodes, interpolate},
    past::PastHour,
};
use crate::anchor::{
    calendar::{self, SLOTS, shifted},
    shares::counts::{CountTable, DecayedCounts, decay_factor},
};

/// The days over which an hour is set against its surroundings. Two weeks hold every slot, and little of a season.
const BLOCK_DAYS: i32 = 14;
/// The half-life of the evidence for the long-run shape, in days.
const HALF_LIFE: f32 = 120.0;
/// The deviation of the kernel that smooths the shape over the year, in days.
const WIDTH: f64 = 18.0;
/// The trips' and the days' worth of evidence that shrink a season's shape toward the long-run one.
const TRIPS_PRIOR: f32 = 40.0;
const DAYS_PRIOR: f32 = 10.0;

/// Each slot's trips over those of the mean hour, as logs.
#[derive(Clone, Debug)]
pub struct SeasonalShape {
    /// `[node, slot]`
    pub log_shares: Array2<f32>,
    /// `[node]`: how far it rests on earlier years at its time of year, from 0 to 1.
    pub evidence: [f32; NODES],
}

impl Default for SeasonalShape {
    fn default() -> Self {
        Self { log_shares: Array2::zeros((NODES, SLOTS)), evidence: [0.0; NODES] }
    }
}

impl SeasonalShape {
    /// `hours` ascend.
    pub fn fit(nodes: Nodes, hours: &[PastHour]) -> Self {
        let mut long_run = [DecayedCounts::default(); SLOTS];
        let (mut seasonal, mut days_seen) = (CountTable::default((NODES, SLOTS)), [0.0; NODES]);
        let block = |hour: &PastHour| (nodes.fitted_on - hour.covariates.day) / BLOCK_DAYS;
        for hours in hours.chunk_by(|one, other| block(one) == block(other)) {
            let Some(rate) = mean_rate(hours) else { continue };
            for hours in hours.chunk_by(|one, other| one.covariates.day == other.covariates.day) {
                let day = hours[0].covariates.day;
                let recency = decay_factor(HALF_LIFE).powi(nodes.fitted_on - day);
                let learners: Vec<_> = nodes.learning_from(day, WIDTH).collect();
                for hour in hours {
                    let slot = calendar::slot(hour.covariates);
                    let expected = (rate * hour.weather * hour.stations) as f32;
                    let sums = DecayedCounts { observed: hour.trips as f32, expected };
                    long_run[slot] = long_run[slot].plus(recency, sums);
                    for &(node, weight) in &learners {
                        seasonal[[node, slot]] = seasonal[[node, slot]].plus(weight, sums);
                        days_seen[node] += weight / 24.0;
                    }
                }
            }
        }
        let evidence = days_seen.map(|days: f32| days / (days + DAYS_PRIOR));
        let long_run = long_run.map(|sums| sums.shrunk_ratio(1.0, 1.0));
        let log_shares = Array2::from_shape_fn((NODES, SLOTS), |(node, slot)| {
            let against_long_run = |slot: usize| seasonal[[node, slot]].against(long_run[slot]);
            let around = [-1, 1].map(|hours| against_long_run(shifted(slot, hours)));

            let parent = against_long_run(slot)
                .plus(1.0, around[0])
                .plus(1.0, around[1])
                .shrunk_ratio(TRIPS_PRIOR, 1.0);
            long_run[slot].ln()
                + evidence[node] * against_long_run(slot).shrunk_ratio(TRIPS_PRIOR, parent).ln()
        });
        Self { log_shares, evidence }
    }

    pub fn is_valid(&self) -> bool {
        self.log_shares.iter().all(|share| share.abs() < 50.0)
            && self.evidence.iter().all(|evidence| (0.0..=1.0).contains(evidence))
    }

    /// The log shares on a day.
    pub fn on(&self, nodes: Nodes, day: f64) -> [f64; SLOTS] {
        let around = nodes.around(day);
        std::array::from_fn(|slot| interpolate(around, |node| self.log_shares[[node, slot]]).into())
    }

    pub fn evidence_on(&self, nodes: Nodes, day: f64) -> f64 {
        interpolate(nodes.around(day), |node| self.evidence[node]).into()
    }
}

/// A station's trips in the mean hour of a block. None if the block is too short to have its weekdays in proportion.
fn mean_rate(hours: &[PastHour]) -> Option<f64> {
    let trips: f64 = hours.iter().map(|hour| hour.trips).sum();
    let exposure: f64 = hours.iter().map(|hour| hour.stations * hour.weather).sum();
    let days = hours[hours.len() - 1].covariates.day - hours[0].covariates.day + 1;
    (days >= 7 && trips > 0.0).then(|| trips / exposure)
}

//! How each station has run against its anchor, over several spans and cycles.

use crate::{
    anchor::{
        calendar::{self, PARTS},
        shares::{
            cleaned::CleanedHour,
            counts::{self, CountTable, DecayedCounts, cells, cells_mut, decay_factor},
        },
    },
    data::Covariates,
};

/// Which hours are summed together.
#[derive(Clone, Copy, Debug)]
pub enum Cycle {
    None,
    HourOfDay,
    PartOfWeek,
    HourOfWeek,
}

impl Cycle {
    fn cells(self) -> usize {
        match self {
            Self::None => 1,
            Self::HourOfDay => 24,
            Self::PartOfWeek => 7 * PARTS,
            Self::HourOfWeek => 7 * 24,
        }
    }

    fn cell(self, covariates: &Covariates) -> usize {
        match self {
            Self::None => 0,
            Self::HourOfDay => calendar::hour(covariates),
            Self::PartOfWeek => calendar::weekday(covariates) * PARTS + calendar::part(covariates),
            Self::HourOfWeek => covariates.hour_of_week() % self.cells(),
        }
    }
}

/// One exponentially weighted sum of each station's observed and expected trips.
#[derive(Clone, Copy, Debug)]
pub struct Smoother {
    /// The name of its feature. Artifacts store its sums under it too.
    pub name: &'static str,
    pub cycle: Cycle,
    /// The half-life, counted in the hours that fall in one cell of the cycle.
    pub half_life: f32,
    /// The trips' worth of evidence that shrinks its feature toward zero.
    pub prior: f32,
    /// The lead, in hours, over which its feature decays by a factor of e.
    pub horizon: f32,
}

const fn smoother(name: &'static str, cycle: Cycle, half_life: f32, prior: f32, horizon: f32) -> Smoother {
    Smoother { name, cycle, half_life, prior, horizon }
}

/// Not `SMOOTHERS.len()`: in a type, that makes a query cycle in optimised builds that are not incremental.
pub const SMOOTHER_COUNT: usize = 7;
pub const SMOOTHERS: [Smoother; SMOOTHER_COUNT] = [
    smoother("last_hour", Cycle::None, 0.8, 2.0, 1.6),
    smoother("last_hours", Cycle::None, 5.0, 4.5, 10.0),
    smoother("last_day", Cycle::None, 25.0, 6.5, 60.0),
    smoother("last_days", Cycle::None, 120.0, 10.0, 800.0),
    smoother("same_hour", Cycle::HourOfDay, 2.0, 10.0, 200.0),
    smoother("same_part_of_week", Cycle::PartOfWeek, 40.0, 25.0, 8000.0),
    smoother("same_hour_of_week", Cycle::HourOfWeek, 7.0, 9.0, 8000.0),
];

/// The half-life of `Residuals::responses`, in hours.
const RESPONSE_HALF_LIFE: f32 = 700.0;
const SENSITIVITY: usize = 0;
const OVERDISPERSION: usize = 1;
const RESPONSES: usize = 2;

/// The running sums behind every station's residual features.
#[derive(Clone, Debug)]
pub struct Residuals {
    /// One table for each of `SMOOTHERS`.
    pub smoothers: [CountTable; SMOOTHER_COUNT],
    /// `[SENSITIVITY or OVERDISPERSION, station]`. The first row has the cross-product and the square of a
    /// regression on the total's residual. The second has damped squared errors, against a Poisson's.
    pub responses: CountTable,
}

impl Residuals {
    pub fn new(stations: usize) -> Self {
        Self {
            smoothers: SMOOTHERS.map(|smoother| CountTable::default((smoother.cycle.cells(), stations))),
            responses: CountTable::default((RESPONSES, stations)),
        }
    }

    pub fn reindexed(&self, columns: &[Option<usize>]) -> Self {
        Self {
            smoothers: self.smoothers.each_ref().map(|table| counts::reindexed(table, columns)),
            responses: counts::reindexed(&self.responses, columns),
        }
    }

    pub fn is_valid(&self) -> bool {
        // A sum of products of residuals may be negative.
        let unsigned = |sums: &DecayedCounts| DecayedCounts { observed: sums.observed.abs(), ..*sums };
        self.smoothers.iter().flatten().all(DecayedCounts::is_valid)
            && self.responses.iter().all(|sums| unsigned(sums).is_valid())
    }

    /// The sums that bear on an hour: `[smoother][station]`.
    pub fn recall(&self, covariates: &Covariates) -> [&[DecayedCounts]; SMOOTHER_COUNT] {
        std::array::from_fn(|index| cells(&self.smoothers[index], SMOOTHERS[index].cycle.cell(covariates)))
    }

    /// How much more than the others a station follows the total's residual, within ±1.
    pub fn sensitivity(&self, station: usize) -> f32 {
        let sums = self.responses[[SENSITIVITY, station]];
        (sums.observed / (sums.expected + 40.0)).clamp(-1.0, 1.0)
    }

    /// How much more than a Poisson's a station's counts scatter, within ±2.
    pub fn overdispersion(&self, station: usize) -> f32 {
        self.responses[[OVERDISPERSION, station]].bounded_log_ratio(10.0)
    }

    /// `total_residual` is the log of the hour's total over its anchor.
    pub fn observe(&mut self, covariates: &Covariates, cleaned: &CleanedHour, total_residual: f32) {
        let rate = cleaned.rate();
        let hour: Vec<DecayedCounts> = (cleaned.counts.iter().zip(&cleaned.weights.in_slot))
            .map(|(&observed, weight)| {
                if observed.is_nan() {
                    DecayedCounts::default()
                } else {
                    DecayedCounts { observed, expected: rate * weight }
                }
            })
            .collect();
        for (table, smoother) in self.smoothers.iter_mut().zip(SMOOTHERS) {
            let kept = decay_factor(smoother.half_life);
            for (sums, new) in cells_mut(table, smoother.cycle.cell(covariates)).iter_mut().zip(&hour) {
                sums.record(kept, new.observed, new.expected);
            }
        }
        let kept = decay_factor(RESPONSE_HALF_LIFE);
        for (sums, new) in cells_mut(&mut self.responses, SENSITIVITY).iter_mut().zip(&hour) {
            sums.record(
                kept,
                total_residual * (new.observed - new.expected),
                total_residual * total_residual * new.expected,
            );
        }
        for (sums, new) in cells_mut(&mut self.responses, OVERDISPERSION).iter_mut().zip(&hour) {
            let scale = 1.0 / (1.0 + new.expected + 0.1 * new.expected.powi(2) + 0.3 * new.observed);
            let usual = 1.0 / (1.0 + 1.3 * new.expected + 0.1 * new.expected.powi(2));
            sums.record(kept, (new.observed - new.expected).powi(2) * scale, new.expected * usual);
        }
    }

    /// Fades each smoother over hours without counts.
    pub fn age(&mut self, hours: f32) {
        for (table, smoother) in self.smoothers.iter_mut().zip(SMOOTHERS) {
            let kept = (-hours / smoother.horizon).exp();
            if kept < 0.99 {
                table.mapv_inplace(|sums| sums.scaled(kept));
            }
        }
    }
}

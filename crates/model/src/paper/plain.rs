//! The plain forecast, `expm1(anchor + residual)`, at any lead.
//!
//! The next hour's lags are known. For a later hour, the forecast is a mean over scenarios, one for each day
//! of the last week that is of the same kind as the hour's own: five workdays, or two days of the weekend.

use ndarray::aview2;

use super::{
    features::{Lags, is_weekend},
    lags::LastWeek,
};
use crate::{Covariates, numerics::trees::Ensemble};

/// In `log(1 + trips)`: a bound on what is served, whatever a stored model holds.
const LARGEST_LOG: f32 = 12.0;
const WEEKDAYS: u8 = 7;

/// Undoes `log(1 + trips)`.
pub fn trips(log: f32) -> f32 {
    log.clamp(0.0, LARGEST_LOG).exp_m1()
}

/// Takes each lag that is not known from the week's mean or, failing that, from the anchor.
pub fn imputed(lags @ [.., week_mean]: Lags, anchor: f32) -> Lags {
    let usual = if week_mean.is_nan() { anchor } else { week_mean };
    lags.map(|lag| if lag.is_nan() { usual } else { lag })
}

/// What the plain forecast of one flow is made from.
pub struct PlainForecast<'a> {
    pub predictor: &'a Ensemble,
    pub last_week: &'a LastWeek,
    /// Consecutive hours.
    pub covariates: &'a [Covariates],
    pub stations: &'a [usize],
    /// `[hour][station]`, flat, in `log(1 + trips)`.
    pub anchors: &'a [f32],
}

/// Rows for one call of the predictor.
#[derive(Default)]
struct Batch {
    /// Each row's index in `[hour][station]`.
    cells: Vec<usize>,
    lags: Vec<Lags>,
}

impl PlainForecast<'_> {
    /// `[hour][station]`, flat, in trips.
    pub fn means(&self) -> Vec<f32> {
        let known = self.covariates.partition_point(|hour| hour.hour <= self.last_week.next_hour());
        let mut next = Batch::default();
        for hour in 0..known {
            self.add(&mut next, hour, self.stations.iter().map(|&station| self.last_week.lags(station)));
        }
        // By the weekday that the scenario takes the hour from.
        let mut later: [Batch; WEEKDAYS as usize] = Default::default();
        for days in 0..WEEKDAYS {
            let mut scenario = self.last_week.scenario(days, self.stations);
            for (hour, covariates) in self.covariates.iter().enumerate().skip(known) {
                let weekday = (covariates.weekday + WEEKDAYS - days) % WEEKDAYS;
                if is_weekend(weekday) == is_weekend(covariates.weekday) {
                    self.add(&mut later[usize::from(weekday)], hour, scenario.lags(covariates.hour));
                }
            }
        }

        let mut means = vec![0.0; self.anchors.len()];
        self.accumulate(&next, self.predictor.predict(aview2(&next.lags)), 1, &mut means);
        let (workdays, weekend) = later.split_at(5);
        for scenarios in [workdays, weekend] {
            for (part, batch) in scenarios.iter().enumerate() {
                // An hour's scenarios share out half of the trees, so that together they cost less than one
                // pass over the forest. More trees would hardly lessen the noise, which is the scenarios' own.
                let residuals =
                    self.predictor.predict_with_part(aview2(&batch.lags), part, 2 * scenarios.len());
                self.accumulate(batch, residuals, scenarios.len(), &mut means);
            }
        }
        means
    }

    fn add(&self, batch: &mut Batch, hour: usize, lags: impl Iterator<Item = Lags>) {
        for (cell, lags) in (hour * self.stations.len()..).zip(lags) {
            batch.cells.push(cell);
            batch.lags.push(imputed(lags, self.anchors[cell]));
        }
    }

    /// Adds one of an hour's `scenarios` to its mean.
    fn accumulate(&self, batch: &Batch, residuals: Vec<f32>, scenarios: usize, means: &mut [f32]) {
        for (&cell, residual) in batch.cells.iter().zip(residuals) {
            means[cell] += trips(self.anchors[cell] + residual) / scenarios as f32;
        }
    }
}

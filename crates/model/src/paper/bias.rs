//! Follows how far recent trips are from their forecasts one hour ahead.
//!
//! Forests cannot follow demand past what they were fitted on, so the served scale has to.

use dockcast_domain::time::Hour;
use ndarray::{ArrayView1, aview2};

use super::{
    features::{self, Lags, STABLE},
    lags::LastWeek,
    model::Predictor,
    plain::{imputed, trips},
};
use crate::{Covariates, numerics::trees::Ensemble};

/// An hour's stations err together, so a few stations in every hour tell more than all of them in a few hours.
const STATIONS_AN_HOUR: usize = 25;
/// Sampled rows wait this many hours, so that the forests get a whole block of them at once.
const HOURS_A_BATCH: Hour = 5;
/// What a batch keeps of its weight at each later one: half after about four days.
const DECAY: f32 = 0.965;
/// Trips that count as having come just as expected, which keeps a few rows from moving the scale far.
const PRIOR_TRIPS: f32 = 50.0;

/// One flow's recent trips against the calibrated forecast, on a sample of station-hours.
#[derive(Clone, Default)]
pub struct BiasCorrection {
    /// Decayed sums, in trips.
    actual: f32,
    expected: f32,
    /// Each sampled row's features and count, until its batch is forecast.
    waiting: Vec<([f32; STABLE], Lags, f32)>,
}

impl BiasCorrection {
    /// Recent trips, over what the fitted calibration expected.
    pub fn ratio(&self) -> f32 {
        (self.actual + PRIOR_TRIPS) / (self.expected + PRIOR_TRIPS)
    }

    /// Samples the hour that follows `last_week`. The stations take turns.
    pub fn sample(
        &mut self,
        covariates: &Covariates,
        counts: ArrayView1<f32>,
        last_week: &LastWeek,
        positions: &[[f32; 2]],
    ) {
        let stride = counts.len().div_ceil(STATIONS_AN_HOUR).max(1);
        // Adding the day keeps a station's turn from falling in the same hours of every day.
        let first = (covariates.hour + covariates.day).rem_euclid(stride as i32) as usize;
        let stable = features::stable(covariates);
        let known = (first..counts.len()).step_by(stride).filter(|&station| !counts[station].is_nan());
        self.waiting.extend(
            known.map(|station| (stable(positions[station]), last_week.lags(station), counts[station])),
        );
    }

    /// Forecasts the waiting rows and adds them to the sums, if `hour` ends a batch.
    pub fn update(&mut self, hour: Hour, anchor: &Ensemble, predictor: &Predictor) {
        if hour % HOURS_A_BATCH != 0 || self.waiting.is_empty() {
            return;
        }
        let (stable, lags, counts): (Vec<_>, Vec<_>, Vec<f32>) = self.waiting.drain(..).collect();
        let anchors = anchor.predict(aview2(&stable));
        let lags: Vec<_> =
            lags.into_iter().zip(&anchors).map(|(lags, &anchor)| imputed(lags, anchor)).collect();
        let residuals = predictor.forest.predict(aview2(&lags));
        let plain: f32 =
            anchors.iter().zip(residuals).map(|(anchor, residual)| trips(anchor + residual)).sum();
        self.actual = DECAY * self.actual + counts.iter().sum::<f32>();
        self.expected = DECAY * self.expected + predictor.calibration[0].scale * plain;
    }
}

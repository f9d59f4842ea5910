//! What the predictor learns from.

use super::features::{DispersionCovariates, Features};
use crate::evaluation::report::StationHour;

/// Above this many expected trips, overdispersion outweighs a count's Poisson noise, so its row weighs less.
const POISSON_UP_TO: f32 = 8.0;

/// One station-hour, as forecast from an earlier origin.
#[derive(Clone, Debug)]
pub struct TrainingRow {
    pub cell: StationHour,
    pub features: Features,
    /// The trips that came, with outliers damped.
    pub count: f32,
    /// The anchor's share of the hour's true total, in trips. With this as offset, only shares are learnt.
    pub offset: f32,
    /// The anchor's share of the forecast total, in trips.
    pub expected: f32,
    pub dispersion_covariates: DispersionCovariates,
    /// The relative variance of the forecast total.
    pub shared_variance: f32,
}

/// Weighted rows, column by column, as the learners take them.
#[derive(Clone, Default)]
pub struct Examples {
    pub features: Vec<Features>,
    pub counts: Vec<f32>,
    /// The trips expected without a correction.
    pub offsets: Vec<f32>,
    pub weights: Vec<f32>,
}

impl Examples {
    /// Adds a row with other features than its own, such as transported ones.
    pub fn push(&mut self, row: &TrainingRow, features: Features, weight: f32) {
        if row.offset > 0.0 {
            self.features.push(features);
            self.counts.push(row.count);
            self.offsets.push(row.offset);
            self.weights.push(weight / (1.0 + row.expected / POISSON_UP_TO));
        }
    }

    pub fn add(&mut self, rows: &[TrainingRow], weight: f32) {
        rows.iter().for_each(|row| self.push(row, row.features, weight));
    }
}

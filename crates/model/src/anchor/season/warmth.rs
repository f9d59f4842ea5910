//! The normal warmth of each time of year, against which a day is warm or cold.

use std::iter::zip;

use ndarray::{Array2, aview1};

use super::cycle::Climate;
use crate::anchor::total::kalman::Gaussian;

/// The mean, and two harmonics.
pub const TERMS: usize = 5;
/// The variance of one day about the normal, times the days for which a spell lasts.
const DAY_VARIANCE: f64 = 0.7;

/// A harmonic regression of warmth, on the scale of comfort, which is tens of degrees.
#[derive(Clone, Copy, Debug)]
pub struct NormalWarmth {
    pub coefficients: [f64; TERMS],
}

fn terms(climate: Climate, day: i32) -> [f64; TERMS] {
    let angle = climate.angle(day);
    [1.0, angle.cos(), angle.sin(), (2.0 * angle).cos(), (2.0 * angle).sin()]
}

impl NormalWarmth {
    /// Fits days, each with its warmth. The latitude stands in for the seasons that they lack. None without days.
    pub fn fit(climate: Climate, days: &[(i32, f64)]) -> Option<Self> {
        days.first()?;
        let mut fit = Gaussian {
            mean: aview1(&[1.2, -0.8 * climate.severity().min(1.2), 0.0, 0.0, 0.0]).to_owned(),
            covariance: Array2::from_diag(&aview1(&[1.0, 0.12, 0.02, 0.01, 0.01])),
        };
        for &(day, warmth) in days {
            let loadings = terms(climate, day).into_iter().enumerate().collect();
            let prior = fit.log_rate_covariance(&loadings, 0.0);
            let shift = (warmth - fit.log_rate(&loadings)) * prior.variance / (prior.variance + DAY_VARIANCE);
            fit.shift(prior, shift, DAY_VARIANCE.recip());
        }
        Some(Self { coefficients: std::array::from_fn(|term| fit.mean[term]) })
    }

    pub fn on(&self, climate: Climate, day: i32) -> f64 {
        zip(self.coefficients, terms(climate, day)).map(|(coefficient, term)| coefficient * term).sum()
    }
}

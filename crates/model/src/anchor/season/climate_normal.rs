//! What weather is normal at each time of year. It is part of the season, so only departures from it are news.

use std::iter::zip;

use ndarray::{Array2, aview1};

use super::cycle::Climate;
use crate::anchor::total::kalman::Gaussian;

/// The mean, and two harmonics.
const TERMS: usize = 5;

/// A harmonic regression of a daily figure.
#[derive(Clone, Copy, Debug)]
pub struct ClimateNormal {
    pub coefficients: [f64; TERMS],
}

fn terms(climate: Climate, day: i32) -> [f64; TERMS] {
    let angle = climate.angle(day);
    [1.0, angle.cos(), angle.sin(), (2.0 * angle).cos(), (2.0 * angle).sin()]
}

impl ClimateNormal {
    /// Of warmth, on the scale of comfort, which is tens of degrees. The latitude stands in for the seasons that
    /// `days` lack.
    pub fn of_warmth(climate: Climate, days: &[(i32, f64)]) -> Option<Self> {
        let mean = [1.2, -0.8 * climate.severity().min(1.2), 0.0, 0.0, 0.0];
        Self::fit(climate, days, (mean, [1.0, 0.12, 0.02, 0.01, 0.01]), 0.7)
    }

    /// Of the factor by which rain and snow change a day's trips. It is above 1 in a dry climate.
    pub fn of_weather_factor(climate: Climate, days: &[(i32, f64)]) -> Option<Self> {
        Self::fit(climate, days, ([1.0, 0.0, 0.0, 0.0, 0.0], [0.02, 0.006, 0.003, 0.001, 0.001]), 0.12)
    }

    /// `prior` is the terms' means and variances. `noise` is the variance of one day, times the days for which a
    /// spell lasts. None without days.
    fn fit(
        climate: Climate,
        days: &[(i32, f64)],
        prior: ([f64; TERMS], [f64; TERMS]),
        noise: f64,
    ) -> Option<Self> {
        days.first()?;
        let mut fit =
            Gaussian { mean: aview1(&prior.0).to_owned(), covariance: Array2::from_diag(&aview1(&prior.1)) };
        for &(day, value) in days {
            let loadings = terms(climate, day).into_iter().enumerate().collect();
            let prior = fit.log_rate_covariance(&loadings, 0.0);
            let shift = (value - fit.log_rate(&loadings)) * prior.variance / (prior.variance + noise);
            fit.shift(prior, shift, noise.recip());
        }
        Some(Self { coefficients: std::array::from_fn(|term| fit.mean[term]) })
    }

    pub fn is_valid(&self) -> bool {
        self.coefficients.iter().all(|term| term.abs() < 100.0)
    }

    pub fn on(&self, climate: Climate, day: i32) -> f64 {
        zip(self.coefficients, terms(climate, day)).map(|(coefficient, term)| coefficient * term).sum()
    }
}

/// The normals of a system that has weather. Each is none if the fit saw none of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct NormalWeather {
    pub warmth: Option<ClimateNormal>,
    pub factor: Option<ClimateNormal>,
}

impl NormalWeather {
    /// The part of an hour's weather factor that is normal. An hour of unknown weather has no such factor.
    pub fn factor_on(&self, climate: Climate, day: i32, is_known: bool) -> f64 {
        self.factor.filter(|_| is_known).map_or(1.0, |factor| factor.on(climate, day).clamp(0.25, 4.0))
    }
}

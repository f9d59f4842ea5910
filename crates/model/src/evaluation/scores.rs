//! How good forecasts were.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::NegativeBinomial;

const DECILES: [f32; 9] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];

/// Errors are in trips a station-hour. A figure that is not defined is null, and `note` says why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Scores {
    /// Station-hours scored.
    pub count: u64,
    /// Mean absolute error of the median.
    pub mae: Option<f64>,
    /// Root mean squared error of the mean.
    pub rmse: Option<f64>,
    /// The share of the counts' variance that the mean explains.
    pub r2: Option<f64>,
    /// Forecast over actual trips, less one.
    pub bias: Option<f64>,
    /// Twice the mean quantile loss over the deciles.
    pub pinball: Option<f64>,
    /// The share of counts from p10 to p90, ties shared fairly: 0.8 if the ranges are right.
    pub coverage: Option<f64>,
    /// The share of counts under p90, ties shared fairly: 0.9 if the ranges are right.
    pub under_p90: Option<f64>,
    /// Why a figure is null.
    pub note: Option<String>,
}

/// The sums behind [`Scores`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Scorer {
    count: u64,
    actual: f64,
    actual_squared: f64,
    forecast: f64,
    absolute_error: f64,
    squared_error: f64,
    pinball: f64,
    under_p10: f64,
    under_p90: f64,
}

/// The figure whose absolute error is taken.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PointForecast {
    Median,
    Mean,
}

impl Scorer {
    /// The sums of a single count.
    pub(crate) fn of(actual: f32, forecast: NegativeBinomial, point: PointForecast) -> Self {
        let mut deciles = [0; DECILES.len()];
        forecast.quantiles(&DECILES, &mut deciles);
        let [below, up_to] = forecast.probabilities_around(actual);
        // A count takes up a stretch of probability, and lies under a level with that stretch's share.
        let under = |level: f64| ((level - below) / (up_to - below).max(1e-12)).clamp(0.0, 1.0);
        let (actual, mean) = (f64::from(actual), f64::from(forecast.mean));
        let losses = DECILES.iter().zip(deciles).map(|(&level, quantile)| {
            let error = actual - f64::from(quantile);
            error * (f64::from(level) - f64::from(u8::from(error < 0.0)))
        });
        Self {
            count: 1,
            actual,
            actual_squared: actual * actual,
            forecast: mean,
            absolute_error: (actual - if point == PointForecast::Mean { mean } else { deciles[4].into() })
                .abs(),
            squared_error: (actual - mean).powi(2),
            pinball: 2.0 * losses.sum::<f64>() / DECILES.len() as f64,
            under_p10: under(0.1),
            under_p90: under(0.9),
        }
    }

    /// Scores one count against its forecast.
    pub fn add(&mut self, actual: f32, forecast: NegativeBinomial) {
        self.merge(&Self::of(actual, forecast, PointForecast::Median));
    }

    /// Adds the counts that `other` has scored.
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.actual += other.actual;
        self.actual_squared += other.actual_squared;
        self.forecast += other.forecast;
        self.absolute_error += other.absolute_error;
        self.squared_error += other.squared_error;
        self.pinball += other.pinball;
        self.under_p10 += other.under_p10;
        self.under_p90 += other.under_p90;
    }

    /// The sum of the pinball losses so far.
    pub fn pinball_sum(&self) -> f64 {
        self.pinball
    }

    /// The scores so far, rounded to six decimals.
    pub fn scores(&self) -> Scores {
        let ratio = |part: f64, whole: f64| (whole > 1e-9).then(|| part / whole);
        let mean = |sum| ratio(sum, self.count as f64);
        let variation = self.actual_squared - self.actual * mean(self.actual).unwrap_or(0.0);
        let (r2, bias) = (
            ratio(variation - self.squared_error, variation),
            ratio(self.forecast - self.actual, self.actual),
        );
        let note = match (self.count, bias, r2) {
            (0, ..) => Some("there are no counts to score"),
            (_, None, _) => Some("all actual counts are zero, so bias and R² are not defined"),
            (.., None) => Some("all actual counts are equal, so R² is not defined"),
            _ => None,
        };
        let short = |value: Option<f64>| value.map(|value| (value * 1e6).round() / 1e6);
        Scores {
            count: self.count,
            mae: short(mean(self.absolute_error)),
            rmse: short(mean(self.squared_error).map(f64::sqrt)),
            r2: short(r2),
            bias: short(bias),
            pinball: short(mean(self.pinball)),
            coverage: short(mean(self.under_p90 - self.under_p10)),
            under_p90: short(mean(self.under_p90)),
            note: note.map(Into::into),
        }
    }
}

impl std::iter::Sum for Scorer {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        parts.for_each(|part| all.merge(&part));
        all
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    fn scored(actuals: impl IntoIterator<Item = f32>, mean: f32) -> Scores {
        let mut scorer = Scorer::default();
        actuals.into_iter().for_each(|actual| scorer.add(actual, NegativeBinomial { mean, dispersion: 1e6 }));
        scorer.scores()
    }

    #[test]
    fn a_forecast_of_no_trips_has_known_scores() {
        let scores = scored([0.0, 4.0], 0.0);
        assert_eq!([scores.mae, scores.pinball, scores.bias, scores.r2], [2.0, 2.0, -1.0, -1.0].map(Some));
    }

    #[test]
    fn a_true_distribution_is_calibrated_even_where_most_counts_are_zero() {
        let (mut random, poisson) =
            (crate::numerics::random::stream(0, "counts"), rand_distr::Poisson::new(0.3).unwrap());
        let scores = scored((0..20_000).map(|_| random.sample(poisson)), 0.3);
        assert!(
            (scores.coverage.unwrap() - 0.8).abs() < 0.01 && (scores.under_p90.unwrap() - 0.9).abs() < 0.01
        );
    }

    #[test]
    fn ratios_of_all_zero_actuals_are_null_with_the_reason() {
        let scores = scored([0.0; 5], 1.0);
        assert_eq!((scores.bias, scores.r2, scores.mae), (None, None, Some(1.0)));
        assert!(scores.note.unwrap().contains("zero"));
        assert_eq!(scored([], 1.0).pinball, None);
    }
}

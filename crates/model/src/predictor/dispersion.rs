//! The negative binomial's dispersion: what all stations share, and what each has alone.

use super::{
    features::{DispersionCovariates, HourAhead},
    rows::TrainingRow,
};
use crate::numerics::glm;

/// The coefficients toward which a fit is shrunk.
const PRIOR_COEFFICIENTS: DispersionCovariates = [-2.0, 1.9, 0.9, 1.3, -0.25, -0.7];
/// The precision of each coefficient's normal prior.
const RIDGE_PENALTY: f64 = 10.0;
/// The relative variance of a station that is known only by its neighbours.
const UNSEEN_VARIANCE: f32 = 1.2;
/// The hours in which stations gain half of the variance that drifting apart gives them.
const DRIFT_HOURS: f32 = 2000.0;
const MOST_SHARED_VARIANCE: f32 = 2.0;

/// A log-linear model of a station's own relative variance.
#[derive(Clone, Debug)]
pub struct DispersionModel {
    /// One for each covariate.
    pub coefficients: DispersionCovariates,
}

/// The relative variance of the system's rate.
pub fn shared_variance(ahead: &HourAhead) -> f32 {
    (ahead.rate.log_variance as f32).clamp(0.0, MOST_SHARED_VARIANCE)
}

/// The relative variance that a station has gained by a lead, in hours.
/// The more is known of the season, the less is left: `has_earlier_year` is none for a model without seasons.
pub fn drift(lead: f32, has_earlier_year: Option<bool>) -> f32 {
    let most = match has_earlier_year {
        None => 0.25,
        Some(false) => 0.15,
        Some(true) => 0.05,
    };
    most * lead / (lead + DRIFT_HOURS)
}

fn with_mean(mut covariates: DispersionCovariates, mean: f32) -> DispersionCovariates {
    let [.., log_mean] = &mut covariates;
    *log_mean = (mean + 0.1).ln();
    covariates
}

fn own_variance(linear: f32) -> f32 {
    linear.clamp(-7.0, 3.0).exp()
}

impl Default for DispersionModel {
    fn default() -> Self {
        Self { coefficients: PRIOR_COEFFICIENTS }
    }
}

impl DispersionModel {
    /// Fits by penalised maximum likelihood. `means` are forecasts of `rows`.
    pub fn fit(rows: &[&TrainingRow], means: &[f32]) -> Self {
        let covariates: Vec<DispersionCovariates> =
            rows.iter().zip(means).map(|(row, &mean)| with_mean(row.dispersion_covariates, mean)).collect();
        let coefficients = glm::fit(&covariates, PRIOR_COEFFICIENTS, RIDGE_PENALTY, |index, linear| {
            let (row, own) = (rows[index], own_variance(linear));
            let (slope, curvature) = variance_score(row.count, means[index], own + row.shared_variance);
            (slope * own, curvature * own * own)
        });
        Self { coefficients }
    }

    /// The inverse of the dispersion, but for `drift`. A station without history has no `covariates`.
    pub fn relative_variance(
        &self,
        ahead: &HourAhead,
        covariates: Option<DispersionCovariates>,
        mean: f32,
    ) -> f32 {
        let usual = |covariates| own_variance(glm::dot(&self.coefficients, &with_mean(covariates, mean)));
        let own = covariates.map_or_else(|| UNSEEN_VARIANCE + usual([1.0, 0.0, 0.0, 0.0, 0.0, 0.0]), usual);
        shared_variance(ahead) + own
    }
}

/// The slope of a negative binomial's log likelihood in its relative variance, and the expected curvature.
pub fn variance_score(count: f32, mean: f32, variance: f32) -> (f32, f32) {
    const SUMMED_TERMS: f64 = 64.0;
    let [count, mean, variance] = [count.round(), mean, variance].map(f64::from);
    // The sum of j / (1 + j variance) below the count; for large counts, its tail as an integral.
    let head = count.min(SUMMED_TERMS);
    let mut sum: f64 = (1..head as u32).map(|j| 1.0 / (1.0 / f64::from(j) + variance)).sum();
    if count > head {
        let integral = |to: f64| to / variance - (to * variance).ln_1p() / variance.powi(2);
        sum += integral(count - 0.5) - integral(head - 0.5);
    }
    let damped = mean / (1.0 + variance * mean);
    let slope = sum + (variance * mean).ln_1p() / variance.powi(2) - (count + 1.0 / variance) * damped;
    (slope as f32, (0.5 * damped * damped) as f32)
}

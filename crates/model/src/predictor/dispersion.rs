//! The negative binomial's dispersion: what all stations share, and what each has alone.

use serde::{Deserialize, Serialize};

use crate::{full::replay::Row, numerics::glm, predictor::features::View};

const SIGNS: usize = 6;
/// What tells of a station's own noise, besides its mean, whose place is the last.
pub type Signs = [f32; SIGNS];

const DEFAULTS: Signs = [-2.0, 1.9, 0.9, 1.3, -0.25, -0.7];
const STIFFNESS: f64 = 10.0;
/// The relative variance of a station that is known only by its neighbours.
const UNSEEN_VARIANCE: f32 = 1.2;
/// Stations drift apart: by this relative variance at most, and by half of it in this many hours.
const DRIFT: (f32, f32) = (0.25, 2000.0);
const MOST_SHARED_VARIANCE: f32 = 2.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spread {
    /// Of the log of a station's own relative variance.
    pub coefficients: Signs,
}

pub fn signs(view: &View, station: usize) -> Signs {
    let evidence = view.flow.stations.anchor.level_evidence(station);
    let burstiness = view.flow.residuals.burstiness(station);
    [1.0, burstiness, view.novelty(station), (1.0 + evidence).sqrt().recip(), view.lead.sqrt().recip(), 0.0]
}

/// The relative variance of the system's rate.
pub fn shared_variance(view: &View) -> f32 {
    (view.rate.log_variance as f32).clamp(0.0, MOST_SHARED_VARIANCE)
}

fn with_mean(mut signs: Signs, mean: f32) -> Signs {
    signs[SIGNS - 1] = (mean + 0.1).ln();
    signs
}

fn own_variance(linear: f32) -> f32 {
    linear.clamp(-7.0, 3.0).exp()
}

impl Spread {
    /// By maximum likelihood. `means` are forecasts of `rows`.
    pub fn fit(rows: &[&Row], means: &[f32]) -> Self {
        let signs: Vec<Signs> =
            rows.iter().zip(means).map(|(row, &mean)| with_mean(row.signs, mean)).collect();
        let coefficients = glm::fit(&signs, DEFAULTS, STIFFNESS, |index, linear| {
            let (row, own) = (rows[index], own_variance(linear));
            let (slope, curvature) = variance_score(row.count, means[index], own + row.shared_variance);
            (slope * own, curvature * own * own)
        });
        Self { coefficients }
    }

    /// The inverse of the dispersion. A station without history has no `signs`.
    pub fn relative_variance(&self, view: &View, signs: Option<Signs>, mean: f32) -> f32 {
        let usual = |signs| own_variance(glm::dot(&self.coefficients, &with_mean(signs, mean)));
        let own = signs.map_or_else(|| UNSEEN_VARIANCE + usual([1.0, 0.0, 0.0, 0.0, 0.0, 0.0]), usual);
        shared_variance(view) + own + DRIFT.0 * view.lead / (view.lead + DRIFT.1)
    }
}

/// The slope of a negative binomial's log likelihood in its relative variance, and the expected curvature.
fn variance_score(count: f32, mean: f32, variance: f32) -> (f32, f32) {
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

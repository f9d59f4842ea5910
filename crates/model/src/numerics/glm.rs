//! Generalised linear models with a few coefficients and a ridge penalty, fitted by Fisher scoring.

use linfa_linalg::cholesky::SolveCInplace;
use ndarray::{Array2, Axis, arr1, arr2};

const NEWTON_STEPS: usize = 4;
/// No coefficient moves further in one step, which keeps exponentials in range.
const LONGEST_STEP: f64 = 1.0;

pub fn dot<const N: usize>(coefficients: &[f32; N], features: &[f32; N]) -> f32 {
    coefficients.iter().zip(features).map(|(coefficient, feature)| coefficient * feature).sum()
}

/// Maximises a log likelihood less `ridge_penalty / 2` times the squared distance from `defaults`. The
/// penalty is above 0. `score` gives, for a row's index and linear predictor, the likelihood's slope and its
/// expected curvature.
pub fn fit<const N: usize>(
    rows: &[[f32; N]],
    defaults: [f32; N],
    ridge_penalty: f64,
    score: impl Fn(usize, f32) -> (f32, f32),
) -> [f32; N] {
    let mut coefficients = defaults;
    for _ in 0..NEWTON_STEPS {
        let mut gradient: [f64; N] =
            std::array::from_fn(|i| ridge_penalty * f64::from(defaults[i] - coefficients[i]));
        let mut curvature = [[0.0; N]; N];
        for (index, features) in rows.iter().enumerate() {
            let (slope, weight) = score(index, dot(&coefficients, features));
            let features = features.map(f64::from);
            for ((gradient, row), feature) in gradient.iter_mut().zip(&mut curvature).zip(features) {
                *gradient += f64::from(slope) * feature;
                let weighted = f64::from(weight) * feature;
                row.iter_mut().zip(features).for_each(|(entry, other)| *entry += weighted * other);
            }
        }
        let mut penalised = arr2(&curvature) + Array2::<f64>::eye(N) * ridge_penalty;
        let step = penalised.solvec_into(arr1(&gradient).insert_axis(Axis(1)));
        // The ridge makes the system positive definite, unless a row's figures have overflowed.
        let Some(step) = step.ok().filter(|step| step.iter().all(|step| step.is_finite())) else { break };
        let longest = step.iter().fold(LONGEST_STEP, |longest, step| longest.max(step.abs()));
        for (coefficient, step) in coefficients.iter_mut().zip(step) {
            *coefficient += (step * LONGEST_STEP / longest) as f32;
        }
    }
    coefficients
}

/// Half the Poisson deviance.
pub fn half_deviance(observed: f64, expected: f64) -> f64 {
    (expected - observed + if observed > 0.0 { observed * (observed / expected).ln() } else { 0.0 }).max(0.0)
}

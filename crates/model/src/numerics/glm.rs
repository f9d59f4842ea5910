//! Generalised linear models with a few coefficients, drawn toward their defaults.

const NEWTON_STEPS: usize = 4;
const SWEEPS: usize = 200;
/// No coefficient moves further in one step, which keeps exponentials in range.
const LONGEST_STEP: f64 = 1.0;

pub fn dot<const N: usize>(coefficients: &[f32; N], features: &[f32; N]) -> f32 {
    coefficients.iter().zip(features).map(|(coefficient, feature)| coefficient * feature).sum()
}

/// Maximises a log likelihood less `stiffness / 2` times the squared distance from `defaults`.
/// `score` gives, for a row's index and linear predictor, the likelihood's slope and its expected curvature.
pub fn fit<const N: usize>(
    rows: &[[f32; N]],
    defaults: [f32; N],
    stiffness: f64,
    score: impl Fn(usize, f32) -> (f32, f32),
) -> [f32; N] {
    let mut coefficients = defaults;
    for _ in 0..NEWTON_STEPS {
        let mut gradient: [f64; N] =
            std::array::from_fn(|i| stiffness * f64::from(defaults[i] - coefficients[i]));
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
        // Gauss-Seidel: the ridge makes the system positive definite.
        let mut step = [0.0; N];
        for i in (0..N).cycle().take(SWEEPS * N) {
            let explained: f64 = curvature[i].iter().zip(step).map(|(entry, step)| entry * step).sum();
            step[i] += (gradient[i] - explained - stiffness * step[i]) / (curvature[i][i] + stiffness);
        }
        if !step.iter().all(|step| step.is_finite()) {
            break;
        }
        let longest = step.iter().fold(LONGEST_STEP, |longest, step| longest.max(step.abs()));
        for (coefficient, step) in coefficients.iter_mut().zip(step) {
            *coefficient += (step * LONGEST_STEP / longest) as f32;
        }
    }
    coefficients
}

/// Half the Poisson deviance.
pub fn half_deviance(seen: f64, expected: f64) -> f64 {
    (expected - seen + if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 }).max(0.0)
}

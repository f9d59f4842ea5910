//! A ridge Poisson regression of the counts on the features, with the anchor as offset.

use super::{
    features::{FEATURES, Features},
    rows::Examples,
};
use crate::numerics::glm;

/// The precision of each coefficient's normal prior around zero. A feature of size 1 needs about this many
/// trips to reach half of its unpenalised coefficient.
const RIDGE_PENALTY: f64 = 100.0;
/// No share is corrected by more than this, in log units.
const LARGEST_CORRECTION: f32 = 5.0;

/// The coefficients of the log correction.
pub fn fit(examples: &Examples) -> Features {
    glm::fit(&examples.features, [0.0; FEATURES], RIDGE_PENALTY, |row, linear| {
        let mean = examples.offsets[row] * inverse_link(linear);
        (examples.weights[row] * (examples.counts[row] - mean), examples.weights[row] * mean)
    })
}

/// The factor on the anchor that a log correction stands for.
pub fn inverse_link(log: f32) -> f32 {
    log.clamp(-LARGEST_CORRECTION, LARGEST_CORRECTION).exp()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::Poisson;

    use super::*;
    use crate::numerics::random::stream;

    const TRUTH: [f32; 3] = [0.6, -0.4, 0.2];

    /// Counts that follow `TRUTH` on the first features, two of which are correlated.
    fn simulated(rows: usize) -> Examples {
        let (mut random, mut examples) = (stream(0, "regression"), Examples::default());
        for _ in 0..rows {
            let mut features: Features = std::array::from_fn(|_| random.random_range(-1.0..1.0));
            features[1] += 0.5 * features[0];
            let offset = random.random_range(5.0..15.0);
            let log: f32 = TRUTH.iter().zip(features).map(|(truth, feature)| truth * feature).sum();
            examples.features.push(features);
            examples.counts.push(random.sample(Poisson::new(offset * log.exp()).unwrap()));
            examples.offsets.push(offset);
            examples.weights.push(1.0);
        }
        examples
    }

    #[test]
    fn known_coefficients_are_recovered() {
        let coefficients = fit(&simulated(10_000));
        for (found, truth) in coefficients.iter().zip(TRUTH.into_iter().chain(std::iter::repeat(0.0))) {
            assert!((found - truth).abs() < 0.02, "{coefficients:?}");
        }
    }

    #[test]
    fn the_ridge_penalty_shrinks_a_coefficient_that_rests_on_few_trips() {
        let mut features = [0.0; FEATURES];
        features[0] = 1.0;
        let one_row = |weight: f32| {
            fit(&Examples {
                features: vec![features],
                counts: vec![200.0],
                offsets: vec![100.0],
                weights: vec![weight],
            })[0]
        };
        // The penalised score, 200 - 100 exp(b) - 100 b, is zero at b = 2 - W(e²), with Lambert's W.
        assert!((one_row(1.0) - 0.442_854).abs() < 1e-4, "{}", one_row(1.0));
        assert!((one_row(1e4) - 2f32.ln()).abs() < 1e-3, "{}", one_row(1e4));
    }
}

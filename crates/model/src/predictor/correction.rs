//! Stage 4 for the stations: corrects their shares, by a regression and then by boosted trees.

use ndarray::{ArrayView2, aview2};
use serde::{Deserialize, Serialize};

use crate::{
    ModelError, Progress,
    full::replay::Row,
    numerics::{
        glm::{self, dot},
        trees::{Boosting, CountRows, Ensemble},
    },
    predictor::features::{FEATURES, Features},
};

const STIFFNESS: f64 = 100.0;
/// No share is corrected by more than this, in log units.
const LARGEST_CORRECTION: f32 = 5.0;
/// Above this many trips, a count's noise is more its own than a Poisson's.
const POISSON_UP_TO: f32 = 8.0;

const BOOSTING: Boosting = Boosting {
    trees: 64,
    learning_rate: 0.1,
    leaves: 8,
    bins: 32,
    least_leaf_rows: 400,
    ridge_penalty: 100.0,
};

/// Weighted rows, as the learners take them.
#[derive(Clone, Default)]
pub struct Examples {
    features: Vec<Features>,
    counts: Vec<f32>,
    offsets: Vec<f32>,
    weights: Vec<f32>,
}

impl Examples {
    pub fn push(&mut self, row: &Row, features: Features, weight: f32) {
        if row.allotted > 0.0 {
            self.features.push(features);
            self.counts.push(row.count);
            self.offsets.push(row.allotted);
            self.weights.push(weight / (1.0 + row.expected / POISSON_UP_TO));
        }
    }

    pub fn add(&mut self, rows: &[Row], weight: f32) {
        rows.iter().for_each(|row| self.push(row, row.features, weight));
    }

    /// The weighted mean Poisson deviance.
    pub fn loss(&self, predictor: &Predictor) -> f64 {
        let factors = predictor.factors(aview2(&self.features));
        let deviance = |row: usize| {
            let mean = self.offsets[row] * factors[row];
            f64::from(self.weights[row]) * 2.0 * glm::half_deviance(self.counts[row].into(), mean.into())
        };
        (0..factors.len()).map(deviance).sum::<f64>() / f64::from(self.weights.iter().sum::<f32>().max(1e-9))
    }
}

/// The default corrects nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Predictor {
    pub coefficients: Features,
    trees: Ensemble,
}

impl Predictor {
    /// Without trees.
    pub fn linear(examples: &Examples) -> Self {
        let coefficients = glm::fit(&examples.features, [0.0; FEATURES], STIFFNESS, |row, linear| {
            let mean = examples.offsets[row] * factor(linear);
            (examples.weights[row] * (examples.counts[row] - mean), examples.weights[row] * mean)
        });
        Self { coefficients, trees: Ensemble::default() }
    }

    /// Adds trees for what the regression has left.
    pub fn boosted(&self, examples: &Examples, progress: Progress) -> Result<Self, ModelError> {
        if examples.counts.len() < 2 * BOOSTING.least_leaf_rows {
            return Ok(self.clone());
        }
        let features = aview2(&examples.features);
        let expected: Vec<f32> =
            self.factors(features).iter().zip(&examples.offsets).map(|(a, b)| a * b).collect();
        let rows =
            CountRows { features, counts: &examples.counts, expected: &expected, weights: &examples.weights };
        Ok(Self { coefficients: self.coefficients, trees: BOOSTING.fit(rows, progress)? })
    }

    /// What each row's anchor is multiplied by.
    pub fn factors(&self, rows: ArrayView2<f32>) -> Vec<f32> {
        let mut factors = self.trees.predict(rows);
        for (sum, row) in factors.iter_mut().zip(rows.rows()) {
            *sum = factor(*sum + dot(&self.coefficients, &std::array::from_fn(|feature| row[feature])));
        }
        factors
    }

    pub fn is_well_formed(&self) -> bool {
        self.trees.is_valid(FEATURES) && self.coefficients.iter().all(|coefficient| coefficient.is_finite())
    }
}

fn factor(log: f32) -> f32 {
    log.clamp(-LARGEST_CORRECTION, LARGEST_CORRECTION).exp()
}

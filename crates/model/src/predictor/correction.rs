//! The factor on a station's anchor: the exponential of a regression plus boosted trees.

use ndarray::{ArrayView2, aview2};

use super::{
    features::{FEATURES, Features},
    regression::{self, inverse_link},
    rows::Examples,
    trees,
};
use crate::{
    error::{ModelError, Progress},
    numerics::{
        glm::{dot, half_deviance},
        trees::Ensemble,
    },
};

/// The default corrects nothing.
#[derive(Clone, Debug, Default)]
pub struct Correction {
    /// The regression's, one for each feature.
    pub coefficients: Features,
    pub trees: Ensemble,
}

impl Correction {
    /// The regression alone.
    pub fn linear(examples: &Examples) -> Self {
        Self { coefficients: regression::fit(examples), trees: Ensemble::default() }
    }

    /// Adds trees to a linear correction.
    pub fn boosted(&self, examples: &Examples, progress: Progress) -> Result<Self, ModelError> {
        let trees = trees::fit(examples, &self.factors(aview2(&examples.features)), progress)?;
        Ok(Self { coefficients: self.coefficients, trees })
    }

    /// What the anchor is multiplied by, for each row of `[row, feature]`.
    pub fn factors(&self, rows: ArrayView2<f32>) -> Vec<f32> {
        let mut factors = self.trees.predict(rows);
        for (sum, row) in factors.iter_mut().zip(rows.rows()) {
            *sum = inverse_link(*sum + dot(&self.coefficients, &std::array::from_fn(|feature| row[feature])));
        }
        factors
    }

    /// The weighted mean Poisson deviance.
    pub fn loss(&self, examples: &Examples) -> f64 {
        let Examples { features, counts, offsets, weights } = examples;
        let factors = self.factors(aview2(features));
        let deviance = |row: usize| {
            f64::from(weights[row])
                * 2.0
                * half_deviance(counts[row].into(), (offsets[row] * factors[row]).into())
        };
        (0..factors.len()).map(deviance).sum::<f64>() / f64::from(weights.iter().sum::<f32>().max(1e-9))
    }

    pub fn is_valid(&self) -> bool {
        self.trees.is_valid(FEATURES) && self.coefficients.iter().all(|coefficient| coefficient.is_finite())
    }
}

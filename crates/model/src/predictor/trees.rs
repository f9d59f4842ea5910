//! Boosted trees with Poisson loss, for what the regression has left.

use ndarray::aview2;

use super::rows::Examples;
use crate::{
    error::{ModelError, Progress},
    numerics::trees::{Boosting, CountRows, Ensemble},
};

const BOOSTING: Boosting = Boosting {
    trees: 64,
    learning_rate: 0.1,
    leaves: 8,
    bins: 32,
    least_leaf_rows: 400,
    ridge_penalty: 100.0,
};

/// Trees of the log correction that remains after `factors`, the regression's for each row. There are none if
/// the rows are too few to split.
pub fn fit(examples: &Examples, factors: &[f32], progress: Progress) -> Result<Ensemble, ModelError> {
    if examples.counts.len() < 2 * BOOSTING.least_leaf_rows {
        return Ok(Ensemble::default());
    }
    let expected: Vec<f32> =
        factors.iter().zip(&examples.offsets).map(|(factor, offset)| factor * offset).collect();
    let features = aview2(&examples.features);
    BOOSTING.fit(
        CountRows { features, counts: &examples.counts, expected: &expected, weights: &examples.weights },
        progress,
    )
}

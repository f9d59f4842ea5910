//! What the generator is trained on.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::RngExt;

use crate::numerics::random::Random;

/// Rows of each set in one step of training.
const BATCH: usize = 256;

/// Standardised rows, `[row, feature]`, with the residuals of those that have them. None is empty.
pub struct TrainingRows {
    pub source: Array2<f32>,
    pub source_residual: Array1<f32>,
    pub labelled: Array2<f32>,
    pub labelled_residual: Array1<f32>,
    /// The target's rows, both labelled and unlabelled.
    pub target: Array2<f32>,
}

impl TrainingRows {
    /// A minibatch, drawn with replacement.
    pub(super) fn batch(&self, random: &mut Random) -> TrainingRows {
        let [source, labelled, target] = [&self.source, &self.labelled, &self.target]
            .map(|rows| (0..BATCH).map(|_| random.random_range(0..rows.nrows())).collect::<Vec<_>>());
        TrainingRows {
            source: pick(self.source.view(), &source),
            source_residual: self.source_residual.select(Axis(0), &source),
            labelled: pick(self.labelled.view(), &labelled),
            labelled_residual: self.labelled_residual.select(Axis(0), &labelled),
            target: pick(self.target.view(), &target),
        }
    }
}

/// Some rows of a narrow matrix, several times faster than `select`.
fn pick(rows: ArrayView2<f32>, chosen: &[usize]) -> Array2<f32> {
    Array2::from_shape_fn((chosen.len(), rows.ncols()), |(row, feature)| rows[[chosen[row], feature]])
}

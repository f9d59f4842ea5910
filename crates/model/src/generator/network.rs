//! The generator's layers: one hidden layer of hyperbolic tangents, and a linear output that is added to the row.

use ndarray::{Array2, ArrayView2, Axis, s};

use crate::numerics::simd::{LANES, tanh};

const HIDDEN: usize = 2 * LANES;
/// Rows are moved in chunks, so that their activations stay in the cache.
const ROWS_AT_ONCE: usize = 1_024;

/// The network's weights. Each layer is `[input, output]`, with the biases as its last row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Generator {
    pub hidden: Array2<f32>,
    pub output: Array2<f32>,
    /// Predicts the residual from a row, in both domains. Only the loss's label and supervision terms use it.
    pub head: Array2<f32>,
}

impl Generator {
    /// Moves standardised rows, `[row, feature]`.
    pub fn apply(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let mut moved = rows.to_owned();
        for mut chunk in moved.axis_chunks_iter_mut(Axis(0), ROWS_AT_ONCE) {
            chunk += &forward(&self.output, self.activations(chunk.view()).view());
        }
        moved
    }

    /// Whether a stored generator is whole, and takes rows of `width` features.
    pub fn is_valid(&self, width: usize) -> bool {
        let units = self.hidden.ncols();
        [(&self.hidden, (width + 1, units)), (&self.output, (units + 1, width)), (&self.head, (width + 1, 1))]
            .iter()
            .all(|(layer, shape)| layer.dim() == *shape && layer.iter().all(|weight| weight.is_finite()))
    }

    pub(super) fn zeros(width: usize) -> Self {
        let layer = |inputs: usize, outputs| Array2::zeros((inputs + 1, outputs));
        Self { hidden: layer(width, HIDDEN), output: layer(HIDDEN, width), head: layer(width, 1) }
    }

    pub(super) fn layers(&mut self) -> [&mut Array2<f32>; 3] {
        [&mut self.hidden, &mut self.output, &mut self.head]
    }

    pub(super) fn activations(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let mut sums = forward(&self.hidden, rows);
        tanh(sums.as_slice_memory_order_mut().unwrap_or_default().as_chunks_mut().0);
        sums
    }
}

/// A layer's outputs, `[row, output]`, before any activation.
pub(super) fn forward(layer: &Array2<f32>, inputs: ArrayView2<f32>) -> Array2<f32> {
    inputs.dot(&layer.slice(s![..-1, ..])) + layer.slice(s![-1, ..])
}

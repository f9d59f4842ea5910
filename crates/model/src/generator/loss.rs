//! The generator's loss, and its gradient by backpropagation. A variable `by_x` is the loss's gradient by `x`.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, concatenate, s};

use super::{
    mmd::mean_kernel,
    network::{Generator, forward},
    rows::TrainingRows,
};

/// The weights of the loss's four terms.
#[derive(Clone, Copy)]
pub struct LossWeights {
    pub mmd: f32,
    pub identity: f32,
    pub label: f32,
    pub supervision: f32,
}

impl Generator {
    /// The loss, but for the MMD's constant part, and its gradient in the shape of the generator.
    pub(super) fn loss_and_gradient(&self, batch: &TrainingRows, terms: LossWeights) -> (f32, Generator) {
        let activations = self.activations(batch.source.view());
        let shift = forward(&self.output, activations.view());
        let moved = &batch.source + &shift;

        let (within, within_gradient) = mean_kernel(moved.view(), moved.view());
        let (across, across_gradient) = mean_kernel(moved.view(), batch.target.view());
        let mut loss = terms.mmd * (within - 2.0 * across);
        let mut by_moved = (within_gradient - across_gradient) * (2.0 * terms.mmd);

        let (identity, by_shift) = mean_square(shift, terms.identity);
        let (label, by_label) = self.head_error(moved.view(), batch.source_residual.view(), terms.label);
        let (supervision, by_supervision) =
            self.head_error(batch.labelled.view(), batch.labelled_residual.view(), terms.supervision);
        loss += identity + label + supervision;
        by_moved += &(by_shift + backward(&self.head, &by_label));

        let mut by_sums = backward(&self.output, &by_moved);
        by_sums.zip_mut_with(&activations, |derivative, activation| {
            *derivative *= 1.0 - activation * activation
        });
        let gradient = Generator {
            hidden: layer_gradient(&batch.source, &by_sums),
            output: layer_gradient(&activations, &by_moved),
            head: layer_gradient(&moved, &by_label) + layer_gradient(&batch.labelled, &by_supervision),
        };
        (loss, gradient)
    }

    fn head_error(
        &self,
        rows: ArrayView2<f32>,
        residual: ArrayView1<f32>,
        weight: f32,
    ) -> (f32, Array2<f32>) {
        mean_square(forward(&self.head, rows) - residual.insert_axis(Axis(1)), weight)
    }
}

/// The loss's gradient by a layer's inputs, from that by its outputs.
fn backward(layer: &Array2<f32>, by_outputs: &Array2<f32>) -> Array2<f32> {
    by_outputs.dot(&layer.slice(s![..-1, ..]).t())
}

fn layer_gradient(inputs: &Array2<f32>, by_outputs: &Array2<f32>) -> Array2<f32> {
    concatenate![Axis(0), inputs.t().dot(by_outputs), by_outputs.sum_axis(Axis(0)).insert_axis(Axis(0))]
}

/// `weight` times the mean square, and its derivative by each value.
fn mean_square(values: Array2<f32>, weight: f32) -> (f32, Array2<f32>) {
    let scale = weight / values.len() as f32;
    (scale * values.pow2().sum(), values * (2.0 * scale))
}

//! The generator `G(T) = T + h(T)`, a small network that moves source rows toward the target.

pub(crate) mod kernel;

use std::f32::consts::LOG2_E;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip, concatenate, s};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::{
    Method, ModelError, Progress, Settings,
    generator::kernel::{ABSENT, LANES, Packed, Quad, ROWS, Strip, grouped},
    numerics::random::{Random, stream},
};

const HIDDEN: usize = 2 * LANES;
const BATCH: usize = 256;
pub const STEPS: u32 = 200;
const LEARNING_RATE: f32 = 0.01;
/// How fast Adam forgets the gradient, and its square.
const DECAYS: (f32, f32) = (0.9, 0.999);

/// Standardised rows, `[row, feature]`, with the residuals of those that have them. None is empty.
pub struct Examples {
    pub source: Array2<f32>,
    pub source_residual: Array1<f32>,
    pub labelled: Array2<f32>,
    pub labelled_residual: Array1<f32>,
    /// Labelled and unlabelled.
    pub target: Array2<f32>,
}

impl Examples {
    fn batch(&self, random: &mut Random) -> Examples {
        let [source, labelled, target] = [&self.source, &self.labelled, &self.target]
            .map(|rows| (0..BATCH).map(|_| random.random_range(0..rows.nrows())).collect::<Vec<_>>());
        Examples {
            source: pick(self.source.view(), &source),
            source_residual: self.source_residual.select(Axis(0), &source),
            labelled: pick(self.labelled.view(), &labelled),
            labelled_residual: self.labelled_residual.select(Axis(0), &labelled),
            target: pick(self.target.view(), &target),
        }
    }
}

/// Some rows of a narrow matrix, several times faster than `select`.
pub fn pick(rows: ArrayView2<f32>, chosen: &[usize]) -> Array2<f32> {
    Array2::from_shape_fn((chosen.len(), rows.ncols()), |(row, feature)| rows[[chosen[row], feature]])
}

/// The weights of the loss's four terms.
#[derive(Clone, Copy)]
struct Terms {
    mmd: f32,
    identity: f32,
    label: f32,
    supervision: f32,
}

/// Each layer is `[input, output]`, with the biases as its last row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generator {
    hidden: Array2<f32>,
    output: Array2<f32>,
    /// Predicts the residual from a row, in both years. Only the two label terms use it.
    head: Array2<f32>,
}

impl Generator {
    pub fn train(examples: &Examples, settings: &Settings, progress: Progress) -> Result<Self, ModelError> {
        let labels = f32::from(settings.method != Method::Mmd);
        let terms = Terms {
            mmd: settings.mmd_weight,
            identity: settings.identity_weight,
            label: labels * settings.label_weight,
            supervision: labels * settings.supervision_weight,
        };
        let (mut random, width) = (stream(settings.seed, "generator"), examples.source.ncols());
        // The output layer starts at zero, so the generator starts as the identity.
        let [mut generator, mut momentum, mut energy] = [(); 3].map(|()| Self::zeros(width));
        let mut weights = generator.hidden.slice_mut(s![..width, ..]);
        weights.map_inplace(|weight| *weight = 0.3 * random.sample::<f32, _>(StandardNormal));

        for step in 1..=STEPS as i32 {
            if step % 50 == 1 {
                progress("generator", step as f32 / STEPS as f32)?;
            }
            let (_, mut gradient) = generator.loss_and_gradient(&examples.batch(&mut random), terms);
            let rate = LEARNING_RATE * (1.0 - DECAYS.1.powi(step)).sqrt() / (1.0 - DECAYS.0.powi(step));
            let state = momentum.layers().into_iter().zip(energy.layers());
            for ((weights, slopes), (momentum, energy)) in
                generator.layers().into_iter().zip(gradient.layers()).zip(state)
            {
                Zip::from(weights).and(&*slopes).and(momentum).and(energy).for_each(
                    |weight, slope, momentum, energy| {
                        *momentum += (1.0 - DECAYS.0) * (slope - *momentum);
                        *energy += (1.0 - DECAYS.1) * (slope * slope - *energy);
                        *weight -= rate * *momentum / (energy.sqrt() + 1e-8);
                    },
                );
            }
        }
        Ok(generator)
    }

    pub fn apply(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let mut moved = rows.to_owned();
        for mut chunk in moved.axis_chunks_iter_mut(Axis(0), 4 * BATCH) {
            chunk += &forward(&self.output, self.activations(chunk.view()).view());
        }
        moved
    }

    /// Whether a stored generator is whole, and takes rows of `width` features.
    pub fn is_valid(&self, width: usize) -> bool {
        let blank = Self::zeros(width);
        [(&self.hidden, blank.hidden), (&self.output, blank.output), (&self.head, blank.head)]
            .iter()
            .all(|(layer, blank)| layer.dim() == blank.dim() && layer.iter().all(|weight| weight.is_finite()))
    }

    fn zeros(width: usize) -> Self {
        let layer = |inputs: usize, outputs| Array2::zeros((inputs + 1, outputs));
        Self { hidden: layer(width, HIDDEN), output: layer(HIDDEN, width), head: layer(width, 1) }
    }

    fn layers(&mut self) -> [&mut Array2<f32>; 3] {
        [&mut self.hidden, &mut self.output, &mut self.head]
    }

    fn activations(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let mut sums = forward(&self.hidden, rows);
        kernel::tanh(sums.as_slice_memory_order_mut().unwrap_or_default().as_chunks_mut().0);
        sums
    }

    /// The loss, but for the MMD's constant part, and its gradient in the shape of the generator.
    fn loss_and_gradient(&self, batch: &Examples, terms: Terms) -> (f32, Generator) {
        let activations = self.activations(batch.source.view());
        let shift = forward(&self.output, activations.view());
        let moved = &batch.source + &shift;

        let (within, within_slope) = mean_kernel(moved.view(), moved.view());
        let (across, across_slope) = mean_kernel(moved.view(), batch.target.view());
        let mut loss = terms.mmd * (within - 2.0 * across);
        let mut by_moved = (within_slope - across_slope) * (2.0 * terms.mmd);

        let (identity, by_shift) = mean_square(shift, terms.identity);
        let (label, by_label) = self.head_error(moved.view(), batch.source_residual.view(), terms.label);
        let (supervision, by_supervision) =
            self.head_error(batch.labelled.view(), batch.labelled_residual.view(), terms.supervision);
        loss += identity + label + supervision;
        by_moved += &(by_shift + backward(&self.head, &by_label));

        let mut by_sums = backward(&self.output, &by_moved);
        by_sums.zip_mut_with(&activations, |slope, activation| *slope *= 1.0 - activation * activation);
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

fn forward(layer: &Array2<f32>, inputs: ArrayView2<f32>) -> Array2<f32> {
    inputs.dot(&layer.slice(s![..-1, ..])) + layer.slice(s![-1, ..])
}

/// The loss's slope by a layer's inputs, from that by its outputs.
fn backward(layer: &Array2<f32>, by_outputs: &Array2<f32>) -> Array2<f32> {
    by_outputs.dot(&layer.slice(s![..-1, ..]).t())
}

fn layer_gradient(inputs: &Array2<f32>, by_outputs: &Array2<f32>) -> Array2<f32> {
    concatenate![Axis(0), inputs.t().dot(by_outputs), by_outputs.sum_axis(Axis(0)).insert_axis(Axis(0))]
}

/// `weight` times the mean square, and its slope by each value.
fn mean_square(values: Array2<f32>, weight: f32) -> (f32, Array2<f32>) {
    let scale = weight / values.len() as f32;
    (scale * values.pow2().sum(), values * (2.0 * scale))
}

/// The mean of `exp(-|a - b|² / (2 · features))` over all pairs, and its slope by each value of `a`.
fn mean_kernel(a: ArrayView2<f32>, b: ArrayView2<f32>) -> (f32, Array2<f32>) {
    let (width, pairs) = (a.ncols() as f32, (a.nrows() * b.nrows()) as f32);
    let terms =
        |rows: ArrayView2<f32>| rows.pow2().dot(&Array1::from_elem(rows.ncols(), -0.5 * LOG2_E / width));
    let (rows, columns) = (Packed::<ROWS>::new(a, LOG2_E / width), Packed::new(b, 1.0));
    let (row_terms, column_terms): (Vec<Quad>, _) = (grouped(terms(a), ABSENT), grouped(terms(b), ABSENT));
    let mut strip = Strip::new(&columns, &column_terms);
    let (mut total, mut slope) = (0.0, Array2::zeros(a.dim()));
    for (group, row_terms) in row_terms.into_iter().enumerate() {
        let sums = strip.fill_powers(rows.group(group), row_terms);
        total += f64::from(sums.iter().sum::<f32>());
        for feature in 0..a.ncols() {
            let pulls = strip.weighted_feature(feature);
            for ((row, pull), sum) in (group * ROWS..a.nrows()).zip(pulls).zip(sums) {
                slope[[row, feature]] = (pull - sum * a[[row, feature]]) / (width * pairs);
            }
        }
    }
    (total as f32 / pairs, slope)
}

/// The squared maximum mean discrepancy between two sets of standardised rows, on up to 1,000 of each.
pub fn mmd(a: ArrayView2<f32>, b: ArrayView2<f32>) -> f32 {
    let stride = |rows: usize| rows.div_ceil(1_000).max(1);
    let (a, b) = (a.slice(s![..;stride(a.nrows()), ..]), b.slice(s![..;stride(b.nrows()), ..]));
    (mean_kernel(a, a).0 + mean_kernel(b, b).0 - 2.0 * mean_kernel(a, b).0).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Preset, Tuning, numerics::random::normal_rows, unwatched};

    fn examples(rows: usize) -> Examples {
        let (source, labelled) = (normal_rows(1, (rows, 3), 0.0), normal_rows(2, (rows / 2, 3), 1.0));
        Examples {
            source_residual: source.column(0).to_owned(),
            labelled_residual: &labelled.column(0) - 1.0,
            source,
            labelled,
            target: normal_rows(3, (rows + 3, 3), 1.0),
        }
    }

    #[test]
    fn each_terms_gradient_matches_finite_differences() {
        const NUDGE: f32 = 0.02;
        let (batch, mut generator) = (examples(18), Generator::zeros(3));
        for (seed, layer) in (4..).zip(generator.layers()) {
            *layer = normal_rows(seed, layer.dim(), 0.0) * 0.2;
        }
        for term in 0..4 {
            let [mmd, identity, label, supervision] = std::array::from_fn(|index| f32::from(index == term));
            let terms = Terms { mmd, identity, label, supervision };
            let (_, mut gradient) = generator.loss_and_gradient(&batch, terms);
            assert!(gradient.layers().iter().any(|layer| layer.iter().any(|slope| slope.abs() > 0.02)));
            for (layer, slopes) in gradient.layers().into_iter().enumerate() {
                for (index, slope) in slopes.indexed_iter() {
                    let [up, down] = [NUDGE, -NUDGE].map(|nudge| {
                        let mut nudged = generator.clone();
                        nudged.layers()[layer][index] += nudge;
                        nudged.loss_and_gradient(&batch, terms).0
                    });
                    let measured = (up - down) / (2.0 * NUDGE);
                    assert!(
                        (measured - slope).abs() < 3e-4,
                        "term {term}, layer {layer}: {slope} for {measured}"
                    );
                }
            }
        }
    }

    #[test]
    fn training_closes_most_of_the_gap() {
        let examples = examples(400);
        let settings = Settings::new(Method::GenRotda, Preset::Paper, 0, &Tuning::default()).unwrap();
        let generator = Generator::train(&examples, &settings, &unwatched).unwrap();
        let before = mmd(examples.source.view(), examples.target.view());
        let after = mmd(generator.apply(examples.source.view()).view(), examples.target.view());
        assert!(after < 0.3 * before, "{before} became {after}");
        assert!(generator.is_valid(3) && !generator.is_valid(4));
    }
}

//! Gradient boosting with Poisson loss.

use ndarray::ArrayView2;

use super::{
    Ensemble,
    bins::Bins,
    grow::Grower,
    split::{Rules, Sums},
};
use crate::{ModelError, Progress};

/// A Newton step overshoots where counts are far above their means, so a leaf's is capped at this.
const LARGEST_STEP: f32 = 2.0;

/// Counts to be explained as `expected × exp(prediction)`.
#[derive(Clone, Copy)]
pub struct CountRows<'a> {
    /// `[row, feature]`
    pub features: ArrayView2<'a, f32>,
    pub counts: &'a [f32],
    /// The exponential of the offset.
    pub expected: &'a [f32],
    pub weights: &'a [f32],
}

/// The sizes and penalties of a boosted ensemble.
#[derive(Clone, Copy, Debug)]
pub struct Boosting {
    pub trees: usize,
    pub learning_rate: f32,
    /// The most leaves in a tree, up to 256.
    pub leaves: usize,
    /// The most bins of a feature, up to 256.
    pub bins: usize,
    pub least_leaf_rows: usize,
    /// In expected counts: a leaf is shrunk as if it held this many more, and they had come as expected.
    pub ridge_penalty: f32,
}

impl Boosting {
    /// Fits the log of the ratio of counts to their expectation.
    pub fn fit(&self, rows: CountRows, progress: Progress) -> Result<Ensemble, ModelError> {
        let len = rows.features.nrows();
        let sound =
            |values: &[f32]| values.len() == len && values.iter().all(|value| (0.0..1e12).contains(value));
        if ![rows.counts, rows.expected, rows.weights].into_iter().all(sound) {
            return Err(ModelError::Numerical(
                "boosting needs a count, a mean and a weight for each row".into(),
            ));
        }
        let bins = Bins::new(rows.features, self.bins);
        let binned = bins.of_rows(rows.features);
        let rules = Rules {
            leaves: self.leaves,
            least_rows: self.least_leaf_rows.max(1),
            ridge_penalty: self.ridge_penalty.max(1e-6),
            largest_value: LARGEST_STEP,
        };
        let mut grower = Grower::new(binned.view(), rules);
        let weighted =
            |values: &[f32]| -> Vec<f32> { values.iter().zip(rows.weights).map(|(a, b)| a * b).collect() };
        let (counts, mut means) = (weighted(rows.counts), weighted(rows.expected));
        let (mut trees, mut sums, mut order) = (Vec::new(), Vec::new(), Vec::new());
        for round in 0..self.trees {
            if round % 16 == 0 {
                progress("predictor", round as f32 / self.trees as f32)?;
            }
            sums.clear();
            sums.extend(counts.iter().zip(&means).map(|(count, &mean)| Sums::row(count - mean, mean)));
            order.clear();
            order.extend(0..len as u32);
            let (mut tree, spans) = grower.grow(&sums, &mut order);
            for (value, span) in tree.values.iter_mut().zip(spans) {
                *value *= self.learning_rate;
                let factor = value.exp();
                order[span].iter().for_each(|&row| means[row as usize] *= factor);
            }
            trees.push(tree);
        }
        Ok(Ensemble { bins, trees })
    }
}

//! Gradient boosting with Poisson loss.

use ndarray::ArrayView2;

use super::{
    Ensemble, Trend,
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

#[derive(Clone, Copy, Debug)]
pub struct Boosting<'a> {
    pub trees: usize,
    pub learning_rate: f32,
    /// At most 256, as are the bins.
    pub leaves: usize,
    pub bins: usize,
    pub least_leaf_rows: usize,
    /// Shrinks a leaf as that many more trips would, had they come as expected.
    pub l2: f32,
    /// By feature; those beyond its end are free.
    pub trends: &'a [Trend],
}

impl Boosting<'_> {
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
            l2: self.l2.max(1e-6),
            largest_value: LARGEST_STEP,
            trends: self.trends,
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

//! The random forest: the mean of deep trees, each on a bootstrap sample, with every feature tried.

use ndarray::ArrayView2;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::{
    Ensemble,
    bins::{Bins, MOST_BINS},
    ensemble::MOST_LEAVES,
    grow::Grower,
    split::{Rules, Sums},
};
use crate::numerics::random::{Random, stream};

#[derive(Clone, Copy, Debug)]
pub struct Forest {
    pub trees: usize,
    pub least_leaf_rows: usize,
    pub seed: u64,
}

impl Forest {
    /// Weighted least squares on `[row, feature]`. Weights are positive. A tree stops at 256 leaves.
    pub fn fit(&self, features: ArrayView2<f32>, values: &[f32], weights: &[f32]) -> Ensemble {
        let len = features.nrows().min(values.len()).min(weights.len());
        let bins = Bins::new(features, MOST_BINS);
        let binned = bins.of_rows(features);
        let rules = Rules {
            leaves: MOST_LEAVES,
            least_rows: self.least_leaf_rows.max(1),
            ridge_penalty: 1e-9,
            largest_value: f32::MAX,
        };
        let seeds: Vec<u64> = stream(self.seed, "forest").random_iter().take(self.trees).collect();
        let grow = |grower: &mut Grower, seed| {
            let (mut random, mut drawn) = (Random::seed_from_u64(seed), vec![0.0; len]);
            for row in (0..len).map(|_| random.random_range(0..len)) {
                drawn[row] += weights[row];
            }
            let sums: Vec<Sums> =
                drawn.iter().zip(values).map(|(&weight, value)| Sums::row(weight * value, weight)).collect();
            let mut order: Vec<u32> = (0..len as u32).filter(|&row| drawn[row as usize] > 0.0).collect();
            let (mut tree, _) = grower.grow(&sums, &mut order);
            tree.values.iter_mut().for_each(|value| *value /= self.trees as f32);
            tree
        };
        let trees = seeds.into_par_iter().map_init(|| Grower::new(binned.view(), rules), grow).collect();
        Ensemble { bins, trees }
    }
}

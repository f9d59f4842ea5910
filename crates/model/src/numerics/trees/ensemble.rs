//! A sum of trees, and its prediction.
//!
//! A tree is kept as the list of splits that grew it. Replaying that list on the leaf numbers of a
//! block of rows takes a few byte-wide vector instructions for each split, and no branch.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use ndarray::{ArrayView2, s};
use rayon::prelude::*;

use super::bins::Bins;

/// A leaf's number fits in a byte.
pub const MOST_LEAVES: usize = 256;
const VECTOR: usize = 64;
const BLOCK: usize = 2 * VECTOR;

type Block = [[u8; VECTOR]; 2];

/// The `n`th split sends the rows of `leaf` that have `feature` in `first_bin` or above to leaf `n + 1`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    pub leaf: u8,
    pub feature: u8,
    pub first_bin: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub splits: Vec<Split>,
    /// One for each leaf.
    pub values: Vec<f32>,
}

/// The default has no trees, and predicts zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ensemble {
    pub bins: Bins,
    pub trees: Vec<Tree>,
}

impl Ensemble {
    /// The sum of the trees for each row of `[row, feature]`, which has the features of the fit.
    pub fn predict(&self, rows: ArrayView2<f32>) -> Vec<f32> {
        self.sum(&self.trees, rows)
    }

    /// Estimates a random forest's prediction from one of `parts` equal shares of its trees.
    pub fn predict_with_part(&self, rows: ArrayView2<f32>, part: usize, parts: usize) -> Vec<f32> {
        let all = self.trees.len();
        let trees = &self.trees[part * all / parts..(part + 1) * all / parts];
        let scale = all as f32 / trees.len().max(1) as f32;
        self.sum(trees, rows).into_iter().map(|sum| scale * sum).collect()
    }

    fn sum(&self, trees: &[Tree], rows: ArrayView2<f32>) -> Vec<f32> {
        let mut sums = vec![0.0; rows.nrows()];
        if trees.is_empty() {
            return sums;
        }
        let blocks = sums.par_chunks_mut(BLOCK).enumerate().with_min_len(4);
        let scratch = || vec![[[0; VECTOR]; 2]; self.bins.width()];
        blocks.for_each_init(scratch, |features, (block, sums)| {
            let rows = rows.slice(s![block * BLOCK..block * BLOCK + sums.len(), ..]);
            dispatch!(Level::new(), simd => self.predict_block(simd, trees, rows, features, sums));
        });
        sums
    }

    #[inline(always)]
    fn predict_block<S: Simd>(
        &self,
        simd: S,
        trees: &[Tree],
        rows: ArrayView2<f32>,
        features: &mut [Block],
        sums: &mut [f32],
    ) {
        let mut column = [0.0; BLOCK];
        for (feature, bins) in features.iter_mut().enumerate() {
            column.iter_mut().zip(rows.column(feature)).for_each(|(copy, &value)| *copy = value);
            for (bins, values) in bins.iter_mut().zip(column.as_chunks().0) {
                *bins = self.bins.of_many(feature, values);
            }
        }
        // A table that any byte can index needs no bounds check.
        let mut values = [0.0; MOST_LEAVES];
        for tree in trees {
            let mut leaves = [u8x64::splat(simd, 0); 2];
            let mut new_leaf = u8x64::splat(simd, 0);
            for split in &tree.splits {
                new_leaf += 1;
                for (leaves, bins) in leaves.iter_mut().zip(&features[usize::from(split.feature)]) {
                    let above = u8x64::load_array_ref(simd, bins).simd_ge(split.first_bin);
                    *leaves = (leaves.simd_eq(split.leaf) & above).select(new_leaf, *leaves);
                }
            }
            values[..tree.values.len()].copy_from_slice(&tree.values);
            for (sum, &leaf) in
                sums.iter_mut().zip([leaves[0].to_array(), leaves[1].to_array()].as_flattened())
            {
                *sum += values[usize::from(leaf)];
            }
        }
    }

    /// Whether a stored ensemble is safe to run on rows of `width` features.
    pub fn is_valid(&self, width: usize) -> bool {
        let sound = |tree: &Tree| {
            tree.values.len() == tree.splits.len() + 1
                && tree.values.len() <= MOST_LEAVES
                && tree.values.iter().all(|value| value.abs() < 1e6)
                && tree.splits.iter().all(|split| usize::from(split.feature) < width)
        };
        self.trees.is_empty()
            || (self.bins.width() == width && self.bins.is_valid() && self.trees.iter().all(sound))
    }
}

//! Finds a leaf's best split, from the sums of its rows in each bin.

use std::ops::{Add, Sub};

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fixedbitset::FixedBitSet;

use super::bins::MOST_BINS;

const LANES: usize = 8;
/// A feature's number fits in a byte.
const MOST_FEATURES: usize = 256;

/// The loss's negative gradient, its Hessian and the number of rows, of one row or summed over several. A
/// fourth float pads them, so that they add in one instruction.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct Sums([f32; 4]);

impl Sums {
    /// One row's sums.
    pub fn row(negative_gradient: f32, hessian: f32) -> Self {
        Self([negative_gradient, hessian, 1.0, 0.0])
    }

    fn rows(self) -> f32 {
        self.0[2]
    }
}

impl Add for Sums {
    type Output = Sums;

    #[inline(always)]
    fn add(self, Sums(b): Sums) -> Sums {
        let a = self.0;
        Sums([a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]])
    }
}

impl Sub for Sums {
    type Output = Sums;

    #[inline(always)]
    fn sub(self, Sums(b): Sums) -> Sums {
        self + Sums([-b[0], -b[1], -b[2], -b[3]])
    }
}

pub type Histogram = [Sums; MOST_BINS];

/// What limits a tree's growth.
#[derive(Clone, Copy)]
pub struct Rules {
    pub leaves: usize,
    pub least_rows: usize,
    /// Added to each leaf's Hessian.
    pub ridge_penalty: f32,
    /// No leaf's value is further from zero.
    pub largest_value: f32,
}

impl Rules {
    /// A leaf's best value: one Newton step.
    pub fn value(&self, Sums([negative_gradient, hessian, ..]): Sums) -> f32 {
        (negative_gradient / (hessian + self.ridge_penalty)).min(self.largest_value).max(-self.largest_value)
    }

    /// For several leaves at once: twice the loss that the best value saves.
    #[inline(always)]
    fn gains<S: Simd>(&self, negative_gradient: f32x8<S>, hessian: f32x8<S>) -> f32x8<S> {
        let hessian = hessian + self.ridge_penalty;
        let value = (negative_gradient / hessian).min(self.largest_value).max(-self.largest_value);
        value * (negative_gradient + negative_gradient - hessian * value)
    }
}

/// A leaf's best split. `lower` sums the rows under `first_bin`.
#[derive(Clone, Copy, Default)]
pub struct Candidate {
    pub gain: f32,
    pub feature: usize,
    pub first_bin: u8,
    pub lower: Sums,
}

/// A possible split: after one occupied bin of one feature.
#[derive(Clone, Copy, Default)]
struct Threshold {
    feature: u8,
    bin: u8,
}

/// Every feature's thresholds in one list, so that even a small leaf's fill the vector lanes.
struct Thresholds {
    len: usize,
    places: Vec<Threshold>,
    /// The negative gradient, the Hessian and the rows under each threshold.
    columns: [Vec<f32>; 3],
}

impl Thresholds {
    /// Returns a function that takes the feature's occupied bins, in ascending order.
    #[inline(always)]
    fn of_feature(&mut self, feature: usize) -> impl FnMut(u8, Sums) {
        let (len, mut lower) = (&mut self.len, Sums::default());
        let places = &mut self.places[..];
        let [negative_gradients, hessians, rows] =
            self.columns.each_mut().map(|column| &mut column[..places.len()]);
        move |bin, sums| {
            let at = *len;
            lower = lower + sums;
            places[at] = Threshold { feature: feature as u8, bin };
            (negative_gradients[at], hessians[at], rows[at]) = (lower.0[0], lower.0[1], lower.0[2]);
            *len = at + 1;
        }
    }
}

/// The working memory of the search for splits, which is kept from leaf to leaf.
pub struct Search {
    thresholds: Thresholds,
    /// By feature: a histogram, and a bit for each bin in use. All zero between uses.
    scratch: Vec<(Histogram, FixedBitSet)>,
}

impl Search {
    pub fn new(width: usize) -> Self {
        let (width, room) = (width.min(MOST_FEATURES), width * MOST_BINS + LANES);
        Self {
            thresholds: Thresholds {
                len: 0,
                places: vec![Threshold::default(); room],
                columns: [(); 3].map(|()| vec![0.0; room]),
            },
            scratch: vec![([Sums::default(); MOST_BINS], FixedBitSet::with_capacity(MOST_BINS)); width],
        }
    }

    /// Lists a leaf's thresholds from its histogram of each feature.
    pub fn list_histograms(&mut self, histograms: &[Histogram]) {
        self.thresholds.len = 0;
        for (feature, histogram) in histograms.iter().take(self.scratch.len()).enumerate() {
            let mut list = self.thresholds.of_feature(feature);
            (0..=u8::MAX)
                .zip(histogram)
                .filter(|(_, sums)| sums.rows() > 0.0)
                .for_each(|(bin, &sums)| list(bin, sums));
        }
    }

    /// Lists a small leaf's thresholds from its rows' sums and bins, visiting only the bins that they occupy.
    pub fn list_rows<'a>(&mut self, rows: impl Iterator<Item = (Sums, &'a [u8])>) {
        for (sums, bins) in rows {
            for ((histogram, in_use), &bin) in self.scratch.iter_mut().zip(bins) {
                histogram[usize::from(bin)] = histogram[usize::from(bin)] + sums;
                in_use.insert(bin.into());
            }
        }
        self.thresholds.len = 0;
        for (feature, (histogram, in_use)) in self.scratch.iter_mut().enumerate() {
            let mut list = self.thresholds.of_feature(feature);
            in_use.ones().for_each(|bin| list(bin as u8, std::mem::take(&mut histogram[bin])));
            in_use.clear();
        }
    }

    /// The best of the listed thresholds, for a leaf with these sums, if any is worth a split.
    pub fn best(&mut self, whole: Sums, rules: &Rules) -> Option<Candidate> {
        // A threshold with no rows under it is never chosen, so these pad the list to whole vectors.
        self.thresholds.columns[2][self.thresholds.len..][..LANES].fill(0.0);
        let (at, gain) = dispatch!(Level::new(), simd => self.best_threshold(simd, whole, rules))?;
        let [negative_gradient, hessian, rows] = self.thresholds.columns.each_ref().map(|column| column[at]);
        let (Threshold { feature, bin }, next) = (self.thresholds.places[at], self.thresholds.places[at + 1]);
        let lower = Sums([negative_gradient, hessian, rows, 0.0]);
        Some(Candidate { gain, feature: feature.into(), first_bin: bin.midpoint(next.bin) + 1, lower })
    }

    #[inline(always)]
    fn best_threshold<S: Simd>(&self, simd: S, whole: Sums, rules: &Rules) -> Option<(usize, f32)> {
        let (whole_negative_gradient, whole_hessian) =
            (f32x8::splat(simd, whole.0[0]), f32x8::splat(simd, whole.0[1]));
        let unsplit = rules.gains(whole_negative_gradient, whole_hessian)[0];
        // A split must save more than rounding could.
        let least_gain = unsplit + 1e-5 * unsplit.abs() + 1e-9;
        let least_rows = rules.least_rows as f32;

        let mut positions = f32x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        let (mut best_gains, mut best_positions) = (f32x8::splat(simd, least_gain), positions);
        let [negative_gradients, hessians, rows] = &self.thresholds.columns;
        for at in (0..self.thresholds.len).step_by(LANES) {
            let negative_gradient = f32x8::from_slice(simd, &negative_gradients[at..at + LANES]);
            let hessian = f32x8::from_slice(simd, &hessians[at..at + LANES]);
            let rows = f32x8::from_slice(simd, &rows[at..at + LANES]);
            let low_gain = rules.gains(negative_gradient, hessian);
            let high_gain = rules.gains(whole_negative_gradient - negative_gradient, whole_hessian - hessian);
            let better = (low_gain + high_gain).simd_gt(best_gains)
                & rows.simd_ge(least_rows)
                & rows.simd_le(whole.rows() - least_rows);
            best_gains = better.select(low_gain + high_gain, best_gains);
            best_positions = better.select(positions, best_positions);
            positions += LANES as f32;
        }
        let gain = best_gains.reduce_max();
        let first = best_gains.simd_eq(gain).select(best_positions, positions).reduce_min();
        (gain > least_gain).then_some((first as usize, gain - unsplit))
    }
}

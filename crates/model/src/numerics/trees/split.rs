//! Finds a leaf's best split, from the sums of its rows in each bin.

use std::ops::{Add, Sub};

use fearless_simd::{Level, dispatch, f32x8, prelude::*};

use super::bins::MOST_BINS;

const LANES: usize = 8;
/// A feature's number fits in a byte.
const MOST_FEATURES: usize = 256;

/// How a prediction may respond as a feature grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    Any,
    Rising,
    Falling,
}

/// Of one row, or summed over several. Four aligned floats add in one instruction.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct Sums([f32; 4]);

impl Sums {
    /// `pull` is the loss's negative gradient.
    pub fn row(pull: f32, curvature: f32) -> Self {
        Self([pull, curvature, 1.0, 0.0])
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

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub leaves: usize,
    pub least_rows: usize,
    /// Added to each leaf's curvature.
    pub l2: f32,
    pub largest_value: f32,
    /// By feature; those beyond its end are free.
    pub trends: &'a [Trend],
}

impl Rules<'_> {
    pub fn trend(&self, feature: usize) -> Trend {
        self.trends.get(feature).copied().unwrap_or(Trend::Any)
    }

    /// A leaf's best value within bounds.
    pub fn value(&self, Sums([pull, curvature, ..]): Sums, [low, high]: [f32; 2]) -> f32 {
        (pull / (curvature + self.l2)).min(high).max(low)
    }

    /// The same for several leaves, and twice the loss that each value saves.
    #[inline(always)]
    fn steps<S: Simd>(&self, pull: f32x8<S>, curvature: f32x8<S>, [low, high]: [f32; 2]) -> [f32x8<S>; 2] {
        let curvature = curvature + self.l2;
        let value = (pull / curvature).min(high).max(low);
        [value, value * (pull + pull - curvature * value)]
    }
}

#[derive(Clone, Copy, Default)]
pub struct Candidate {
    pub gain: f32,
    pub feature: usize,
    pub first_bin: u8,
    pub lower: Sums,
}

/// A possible split: after one occupied bin of one feature.
#[derive(Clone, Copy, Default)]
struct Gap {
    feature: u8,
    bin: u8,
}

/// Every feature's gaps in one list, so that even a small leaf's fill the vector lanes.
struct Gaps {
    len: usize,
    places: Vec<Gap>,
    /// The pull, the curvature and the rows up to each gap, and the sign of its feature's trend.
    columns: [Vec<f32>; 4],
}

impl Gaps {
    /// Returns a function that takes the feature's occupied bins, in ascending order.
    #[inline(always)]
    fn of_feature(&mut self, feature: usize, sign: f32) -> impl FnMut(u8, Sums) {
        let (len, mut lower) = (&mut self.len, Sums::default());
        let places = &mut self.places[..];
        let [pulls, curvatures, rows, signs] =
            self.columns.each_mut().map(|column| &mut column[..places.len()]);
        move |bin, sums| {
            let at = *len;
            lower = lower + sums;
            places[at] = Gap { feature: feature as u8, bin };
            (pulls[at], curvatures[at], rows[at], signs[at]) = (lower.0[0], lower.0[1], lower.0[2], sign);
            *len = at + 1;
        }
    }
}

pub struct Search {
    gaps: Gaps,
    /// By feature: 1 for a rising trend, -1 for a falling one, else 0.
    signs: Vec<f32>,
    /// By feature: a histogram, and a bit for each bin in use. All zero between uses.
    scratch: Vec<(Histogram, [u64; MOST_BINS / 64])>,
}

impl Search {
    pub fn new(width: usize, rules: &Rules) -> Self {
        let (width, room) = (width.min(MOST_FEATURES), width * MOST_BINS + LANES);
        let sign = |feature| match rules.trend(feature) {
            Trend::Any => 0.0,
            Trend::Rising => 1.0,
            Trend::Falling => -1.0,
        };
        Self {
            gaps: Gaps {
                len: 0,
                places: vec![Gap::default(); room],
                columns: [(); 4].map(|()| vec![0.0; room]),
            },
            signs: (0..width).map(sign).collect(),
            scratch: vec![([Sums::default(); MOST_BINS], [0; _]); width],
        }
    }

    pub fn list_histograms(&mut self, histograms: &[Histogram]) {
        self.gaps.len = 0;
        for (feature, (histogram, &sign)) in histograms.iter().zip(&self.signs).enumerate() {
            let mut list = self.gaps.of_feature(feature, sign);
            (0..=u8::MAX)
                .zip(histogram)
                .filter(|(_, sums)| sums.rows() > 0.0)
                .for_each(|(bin, &sums)| list(bin, sums));
        }
    }

    /// For a few rows, each with its bins: only the bins that they occupy are visited.
    pub fn list_rows<'a>(&mut self, rows: impl Iterator<Item = (Sums, &'a [u8])>) {
        for (sums, bins) in rows {
            for ((histogram, in_use), &bin) in self.scratch.iter_mut().zip(bins) {
                histogram[usize::from(bin)] = histogram[usize::from(bin)] + sums;
                in_use[usize::from(bin / 64)] |= 1 << (bin % 64);
            }
        }
        self.gaps.len = 0;
        for (feature, ((histogram, in_use), &sign)) in self.scratch.iter_mut().zip(&self.signs).enumerate() {
            let mut list = self.gaps.of_feature(feature, sign);
            for (word, mut bits) in std::mem::take(in_use).into_iter().enumerate() {
                while bits != 0 {
                    let bin = (word * 64) as u8 + bits.trailing_zeros() as u8;
                    list(bin, std::mem::take(&mut histogram[usize::from(bin)]));
                    bits &= bits - 1;
                }
            }
        }
    }

    /// The best of the listed gaps, for a leaf with these sums and bounds, if any is worth a split.
    pub fn best(&mut self, whole: Sums, bounds: [f32; 2], rules: &Rules) -> Option<Candidate> {
        // Gaps with no rows under them are never allowed, which ends the list.
        self.gaps.columns[2][self.gaps.len..][..LANES].fill(0.0);
        let (at, gain) = dispatch!(Level::new(), simd => self.best_gap(simd, whole, bounds, rules))?;
        let [pull, curvature, rows, _] = self.gaps.columns.each_ref().map(|column| column[at]);
        let (Gap { feature, bin }, next) = (self.gaps.places[at], self.gaps.places[at + 1]);
        let lower = Sums([pull, curvature, rows, 0.0]);
        Some(Candidate { gain, feature: feature.into(), first_bin: bin.midpoint(next.bin) + 1, lower })
    }

    #[inline(always)]
    fn best_gap<S: Simd>(
        &self,
        simd: S,
        whole: Sums,
        bounds: [f32; 2],
        rules: &Rules,
    ) -> Option<(usize, f32)> {
        let (all_pull, all_curvature) = (f32x8::splat(simd, whole.0[0]), f32x8::splat(simd, whole.0[1]));
        let unsplit = rules.steps(all_pull, all_curvature, bounds)[1][0];
        // A split must save more than rounding could.
        let least_gain = unsplit + 1e-5 * unsplit.abs() + 1e-9;
        let least_rows = rules.least_rows as f32;

        let mut positions = f32x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        let (mut best_gains, mut best_positions) = (f32x8::splat(simd, least_gain), positions);
        let [pulls, curvatures, rows, signs] = &self.gaps.columns;
        for at in (0..self.gaps.len).step_by(LANES) {
            let pull = f32x8::from_slice(simd, &pulls[at..at + LANES]);
            let curvature = f32x8::from_slice(simd, &curvatures[at..at + LANES]);
            let rows = f32x8::from_slice(simd, &rows[at..at + LANES]);
            let [low, low_gain] = rules.steps(pull, curvature, bounds);
            let [high, high_gain] = rules.steps(all_pull - pull, all_curvature - curvature, bounds);
            let better = (low_gain + high_gain).simd_gt(best_gains)
                & rows.simd_ge(least_rows)
                & rows.simd_le(whole.rows() - least_rows)
                & ((high - low) * f32x8::from_slice(simd, &signs[at..at + LANES])).simd_ge(0.0);
            best_gains = better.select(low_gain + high_gain, best_gains);
            best_positions = better.select(positions, best_positions);
            positions += LANES as f32;
        }
        let gain = best_gains.reduce_max();
        let first = best_gains.simd_eq(gain).select(best_positions, positions).reduce_min();
        (gain > least_gain).then_some((first as usize, gain - unsplit))
    }
}

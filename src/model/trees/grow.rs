//! Grows one tree, best split first, by a Newton step on each row's gradient and curvature.

use std::{
    collections::BinaryHeap,
    ops::{Add, Range, Sub},
};

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::{
    bins::MOST_BINS,
    ensemble::{MOST_LEAVES, Split, Tree},
};

/// From this many rows, a leaf keeps full histograms, and its larger child's come by subtraction.
/// Smaller leaves visit only the bins that they occupy.
const MANY_ROWS: usize = 2_048;
const ROWS_PER_TASK: usize = 16_384;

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

type Histogram = [Sums; MOST_BINS];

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

struct Leaf {
    /// Its part of the row order.
    span: Range<usize>,
    sums: Sums,
    /// The values that the trends of earlier splits leave open.
    bounds: [f32; 2],
    histograms: Option<Vec<Histogram>>,
    best: Candidate,
}

#[derive(Clone, Copy, Default)]
struct Candidate {
    gain: f32,
    feature: usize,
    first_bin: u8,
    lower: Sums,
}

pub struct Grower<'a> {
    /// `[row][feature]`
    bins: &'a [u8],
    width: usize,
    rules: Rules<'a>,
    /// All zero between uses.
    scratch: Box<Histogram>,
    spare_rows: Vec<u32>,
}

impl<'a> Grower<'a> {
    pub fn new(binned: ArrayView2<'a, u8>, rules: Rules<'a>) -> Self {
        let (bins, width) = (binned.to_slice().unwrap_or_default(), binned.ncols());
        Self { bins, width, rules, scratch: Box::new([Sums::default(); MOST_BINS]), spare_rows: Vec::new() }
    }

    /// Fits the rows listed in `order`, and regroups that list by leaf. Returns each leaf's part of it.
    pub fn grow(&mut self, rows: &[Sums], order: &mut [u32]) -> (Tree, Vec<Range<usize>>) {
        let histograms = (order.len() >= MANY_ROWS).then(|| self.histograms(rows, order));
        let sums = match histograms.as_ref().and_then(|all| all.first()) {
            Some(histogram) => histogram.iter().fold(Sums::default(), |sum, &bin| sum + bin),
            None => order.iter().fold(Sums::default(), |sum, &row| sum + rows[row as usize]),
        };
        let bounds = [-self.rules.largest_value, self.rules.largest_value];
        let mut leaves =
            vec![Leaf { span: 0..order.len(), sums, bounds, histograms, best: Candidate::default() }];
        let (mut splits, mut queue, mut fresh) = (Vec::new(), BinaryHeap::new(), 0..1);
        let mut parent = None;
        while leaves.len() < self.rules.leaves.min(MOST_LEAVES) {
            for index in parent.into_iter().chain(fresh) {
                let leaf: &mut Leaf = &mut leaves[index];
                leaf.best = self.best_split(leaf, rows, &order[leaf.span.clone()]);
                // Positive floats sort as their bits do.
                queue.extend((leaf.best.gain > 0.0).then(|| (leaf.best.gain.to_bits(), index)));
            }
            let Some((_, index)) = queue.pop() else { break };
            let Candidate { feature, first_bin, .. } = leaves[index].best;
            splits.push(Split { leaf: index as u8, feature: feature as u8, first_bin });
            let upper = self.divide(&mut leaves[index], rows, order);
            leaves.push(upper);
            (parent, fresh) = (Some(index), leaves.len() - 1..leaves.len());
        }
        let (values, spans) =
            leaves.into_iter().map(|leaf| (self.step(leaf.sums, leaf.bounds).0, leaf.span)).unzip();
        (Tree { splits, values }, spans)
    }

    /// The best value within bounds, and twice the loss that it saves.
    #[inline(always)]
    fn step(&self, Sums([pull, curvature, ..]): Sums, [low, high]: [f32; 2]) -> (f32, f32) {
        let curvature = curvature + self.rules.l2;
        let value = pull / curvature;
        let value = if value > high { high } else { value };
        let value = if value > low { value } else { low };
        (value, value * (2.0 * pull - curvature * value))
    }

    fn trend(&self, feature: usize) -> Trend {
        self.rules.trends.get(feature).copied().unwrap_or(Trend::Any)
    }

    /// Makes `leaf` its own lower side, and returns the upper.
    fn divide(&mut self, leaf: &mut Leaf, rows: &[Sums], order: &mut [u32]) -> Leaf {
        let Candidate { feature, first_bin, lower, .. } = leaf.best;
        let middle = leaf.span.start + self.partition(&mut order[leaf.span.clone()], feature, first_bin);
        let mut upper =
            Leaf { span: middle..leaf.span.end, sums: leaf.sums - lower, histograms: None, ..*leaf };
        (leaf.span.end, leaf.sums) = (middle, lower);
        let between = self.step(lower, leaf.bounds).0.midpoint(self.step(upper.sums, leaf.bounds).0);
        match self.trend(feature) {
            Trend::Any => {}
            Trend::Rising => (leaf.bounds[1], upper.bounds[0]) = (between, between),
            Trend::Falling => (leaf.bounds[0], upper.bounds[1]) = (between, between),
        }
        let whole = leaf.histograms.take();
        let (small, large) =
            if leaf.span.len() < upper.span.len() { (leaf, &mut upper) } else { (&mut upper, leaf) };
        if let Some(mut rest) = whole.filter(|_| large.span.len() >= MANY_ROWS) {
            let part = self.histograms(rows, &order[small.span.clone()]);
            combine(&mut rest, &part, Sums::sub);
            (small.histograms, large.histograms) = (Some(part), Some(rest));
        }
        upper
    }

    /// Moves the rows under `first_bin` to the front, keeping their order, and counts them.
    fn partition(&mut self, order: &mut [u32], feature: usize, first_bin: u8) -> usize {
        self.spare_rows.resize(self.spare_rows.len().max(order.len()), 0);
        let (spare, bins) = (&mut self.spare_rows[..], &self.bins[feature..]);
        let mut lower = 0;
        for index in 0..order.len() {
            // Writing to both sides avoids a branch that cannot be predicted.
            let row = order[index];
            (order[lower], spare[index - lower]) = (row, row);
            lower += usize::from(bins[row as usize * self.width] < first_bin);
        }
        let upper = &mut order[lower..];
        upper.copy_from_slice(&spare[..upper.len()]);
        lower
    }

    fn histograms(&self, rows: &[Sums], order: &[u32]) -> Vec<Histogram> {
        let count = |order: &[u32]| {
            let mut histograms = vec![[Sums::default(); MOST_BINS]; self.width];
            for &row in order {
                let (sums, bins) =
                    (rows[row as usize], &self.bins[row as usize * self.width..][..self.width]);
                for (histogram, &bin) in histograms.iter_mut().zip(bins) {
                    histogram[usize::from(bin)] = histogram[usize::from(bin)] + sums;
                }
            }
            histograms
        };
        // Adding the parts in order keeps the result the same on any number of threads.
        let parts: Vec<_> = order.par_chunks(ROWS_PER_TASK).map(count).collect();
        let add = |mut total: Vec<Histogram>, part: Vec<Histogram>| {
            combine(&mut total, &part, Sums::add);
            total
        };
        parts.into_iter().reduce(add).unwrap_or_else(|| count(&[]))
    }

    fn best_split(&mut self, leaf: &Leaf, rows: &[Sums], order: &[u32]) -> Candidate {
        if order.len() < 2 * self.rules.least_rows {
            return Candidate::default();
        }
        // A split must save more than rounding could.
        let unsplit = self.step(leaf.sums, leaf.bounds).1;
        let mut best = Candidate { gain: unsplit + 1e-5 * unsplit.abs() + 1e-9, ..Candidate::default() };
        let mut occupied = [(0, Sums::default()); MOST_BINS];
        for feature in 0..self.width.min(usize::from(u8::MAX)) {
            let count = match &leaf.histograms {
                Some(histograms) => {
                    let bins = (0..=u8::MAX).zip(histograms[feature]).filter(|(_, sums)| sums.rows() > 0.0);
                    occupied.iter_mut().zip(bins).map(|(slot, bin)| *slot = bin).count()
                }
                None => self.gather(feature, rows, order, &mut occupied),
            };
            self.scan(leaf, feature, &occupied[..count], &mut best);
        }
        if best.lower.rows() > 0.0 {
            Candidate { gain: best.gain - unsplit, ..best }
        } else {
            Candidate::default()
        }
    }

    /// Lists the bins that a few rows occupy, in ascending order, and counts them.
    fn gather(
        &mut self,
        feature: usize,
        rows: &[Sums],
        order: &[u32],
        out: &mut [(u8, Sums); MOST_BINS],
    ) -> usize {
        let (mut seen, scratch, bins) = ([0u64; MOST_BINS / 64], &mut *self.scratch, &self.bins[feature..]);
        for &row in order {
            let bin = usize::from(bins[row as usize * self.width]);
            scratch[bin] = scratch[bin] + rows[row as usize];
            seen[bin / 64] |= 1 << (bin % 64);
        }
        let mut count = 0;
        for (word, mut bits) in seen.into_iter().enumerate() {
            while bits != 0 {
                let bin = (word * 64) as u8 + bits.trailing_zeros() as u8;
                out[count] = (bin, std::mem::take(&mut scratch[usize::from(bin)]));
                count += 1;
                bits &= bits - 1;
            }
        }
        count
    }

    /// Tries a split in each gap between occupied bins.
    fn scan(&self, leaf: &Leaf, feature: usize, occupied: &[(u8, Sums)], best: &mut Candidate) {
        let (least_rows, trend) = (self.rules.least_rows as f32, self.trend(feature));
        let mut lower = Sums::default();
        for &[(bin, sums), (next_bin, _)] in occupied.array_windows() {
            lower = lower + sums;
            let upper = leaf.sums - lower;
            let ((low, low_gain), (high, high_gain)) =
                (self.step(lower, leaf.bounds), self.step(upper, leaf.bounds));
            let allowed = (lower.rows() >= least_rows)
                & (upper.rows() >= least_rows)
                & (trend == Trend::Any || (trend == Trend::Rising) == (low < high));
            if allowed & (low_gain + high_gain > best.gain) {
                *best = Candidate {
                    gain: low_gain + high_gain,
                    feature,
                    first_bin: bin.midpoint(next_bin) + 1,
                    lower,
                };
            }
        }
    }
}

fn combine(into: &mut [Histogram], other: &[Histogram], operation: impl Fn(Sums, Sums) -> Sums) {
    for (bin, &other) in into.as_flattened_mut().iter_mut().zip(other.as_flattened()) {
        *bin = operation(*bin, other);
    }
}

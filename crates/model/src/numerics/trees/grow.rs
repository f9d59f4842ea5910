//! Grows one tree, best split first, by a Newton step on each row's gradient and Hessian.

use std::{
    collections::BinaryHeap,
    ops::{Add, Range, Sub},
};

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::{
    bins::MOST_BINS,
    ensemble::{MOST_LEAVES, Split, Tree},
    split::{Candidate, Histogram, Rules, Search, Sums},
};

/// From this many rows, a leaf keeps full histograms, and its larger child's come by subtraction.
/// Smaller leaves visit only the bins that they occupy.
const MANY_ROWS: usize = 2_048;
const ROWS_PER_TASK: usize = 16_384;

struct Leaf {
    /// Its part of the row order.
    span: Range<usize>,
    sums: Sums,
    histograms: Option<Vec<Histogram>>,
    best: Candidate,
}

pub struct Grower<'a> {
    /// `[row][feature]`
    bins: &'a [u8],
    width: usize,
    rules: Rules,
    search: Search,
    spare_rows: Vec<u32>,
}

impl<'a> Grower<'a> {
    pub fn new(binned: ArrayView2<'a, u8>, rules: Rules) -> Self {
        let (bins, width) = (binned.to_slice().unwrap_or_default(), binned.ncols());
        Self { bins, width, rules, search: Search::new(width), spare_rows: Vec::new() }
    }

    /// Fits the rows listed in `order`, and regroups that list by leaf. Returns each leaf's part of it.
    pub fn grow(&mut self, rows: &[Sums], order: &mut [u32]) -> (Tree, Vec<Range<usize>>) {
        let histograms = (order.len() >= MANY_ROWS).then(|| self.histograms(rows, order));
        let sums = match histograms.as_ref().and_then(|all| all.first()) {
            Some(histogram) => histogram.iter().fold(Sums::default(), |sum, &bin| sum + bin),
            None => order.iter().fold(Sums::default(), |sum, &row| sum + rows[row as usize]),
        };
        let mut leaves = vec![Leaf { span: 0..order.len(), sums, histograms, best: Candidate::default() }];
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
        let (values, spans) = leaves.into_iter().map(|leaf| (self.rules.value(leaf.sums), leaf.span)).unzip();
        (Tree { splits, values }, spans)
    }

    /// Makes `leaf` its own lower side, and returns the upper.
    fn divide(&mut self, leaf: &mut Leaf, rows: &[Sums], order: &mut [u32]) -> Leaf {
        let Candidate { feature, first_bin, lower, .. } = leaf.best;
        let middle = leaf.span.start + self.partition(&mut order[leaf.span.clone()], feature, first_bin);
        let mut upper =
            Leaf { span: middle..leaf.span.end, sums: leaf.sums - lower, histograms: None, ..*leaf };
        (leaf.span.end, leaf.sums) = (middle, lower);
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
                let (sums, bins) = row_of(self.bins, self.width, rows, row);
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
        match &leaf.histograms {
            Some(histograms) => self.search.list_histograms(histograms),
            None => self.search.list_rows(order.iter().map(|&row| row_of(self.bins, self.width, rows, row))),
        }
        self.search.best(leaf.sums, &self.rules).unwrap_or_default()
    }
}

/// A row's sums and bins.
fn row_of<'a>(bins: &'a [u8], width: usize, rows: &[Sums], row: u32) -> (Sums, &'a [u8]) {
    (rows[row as usize], &bins[row as usize * width..][..width])
}

fn combine(into: &mut [Histogram], other: &[Histogram], operation: impl Fn(Sums, Sums) -> Sums) {
    for (bin, &other) in into.as_flattened_mut().iter_mut().zip(other.as_flattened()) {
        *bin = operation(*bin, other);
    }
}

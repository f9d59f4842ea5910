//! Turns each feature into a byte, by quantile.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

pub const MOST_BINS: usize = 256;
/// Quantiles are read from about this many rows.
const SAMPLE: usize = 8_192;

/// For each feature, the ascending edges between its bins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bins(pub Vec<Vec<f32>>);

impl Bins {
    pub fn new(rows: ArrayView2<f32>, bins: usize) -> Self {
        // An odd stride does not fall in step with the hours of a day.
        let sample = rows.slice(s![..;(rows.nrows() / SAMPLE) | 1, ..]);
        Self(sample.axis_iter(Axis(1)).map(|column| edges(column, bins.clamp(2, MOST_BINS))).collect())
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    pub fn is_valid(&self) -> bool {
        self.0.iter().all(|edges| edges.len() < MOST_BINS && edges.is_sorted())
    }

    /// NaN falls in the lowest bin.
    pub fn of(&self, feature: usize, value: f32) -> u8 {
        self.0[feature].partition_point(|&edge| edge < value) as u8
    }

    /// The bins of several values. Counting the edges below each value vectorises, where a search does not.
    #[inline(always)]
    pub fn of_many<const N: usize>(&self, feature: usize, values: &[f32; N]) -> [u8; N] {
        let (mut counts, mut bins) = ([0_u32; N], [0; N]);
        for &edge in &self.0[feature] {
            for lane in 0..N {
                counts[lane] += u32::from(edge < values[lane]);
            }
        }
        for lane in 0..N {
            bins[lane] = counts[lane] as u8;
        }
        bins
    }

    /// `[row, feature]`, in standard layout.
    pub fn of_rows(&self, rows: ArrayView2<f32>) -> Array2<u8> {
        let mut binned = Array2::zeros(rows.dim());
        let chunks: Vec<_> = binned
            .axis_chunks_iter_mut(Axis(0), SAMPLE)
            .zip(rows.axis_chunks_iter(Axis(0), SAMPLE))
            .collect();
        chunks.into_par_iter().for_each(|(mut binned, rows)| {
            for feature in 0..self.width() {
                binned
                    .column_mut(feature)
                    .zip_mut_with(&rows.column(feature), |bin, &value| *bin = self.of(feature, value));
            }
        });
        binned
    }
}

/// Edges halfway between values. Each bin takes an equal share of the rows still left, so that one
/// frequent value does not use up the bins of the others.
fn edges(column: ArrayView1<f32>, bins: usize) -> Vec<f32> {
    let mut values: Vec<f32> = column
        .iter()
        .map(|value| if value.is_nan() { f32::MIN } else { value.clamp(f32::MIN, f32::MAX) })
        .collect();
    values.sort_unstable_by(f32::total_cmp);
    let steps: Vec<usize> = (1..values.len()).filter(|&index| values[index - 1] < values[index]).collect();
    let (mut edges, mut start) = (Vec::new(), 0);
    for (passed, &step) in steps.iter().enumerate() {
        let bins_left = bins - edges.len();
        if steps.len() - passed < bins_left || (step - start) * bins_left >= values.len() - start {
            edges.push(values[step - 1].midpoint(values[step]));
            start = step;
        }
    }
    edges
}

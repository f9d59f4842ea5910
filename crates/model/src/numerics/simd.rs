//! Vectorised arithmetic on matrices of the form `2^(row term + column term + row · column)`, which
//! both a transport plan and a Gaussian kernel have. Only a strip of four rows ever exists.

use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};
use ndarray::ArrayView2;

/// Columns in one vector.
pub const LANES: usize = 16;
/// Rows in one strip.
pub const ROWS: usize = 4;
/// The term of a point that takes no part, such as padding: as an exponent, it gives next to nothing.
pub const ABSENT: f32 = -1e30;

/// A value for each column of a vector.
pub type Lanes = [f32; LANES];
/// A value for each row of a strip.
pub type Quad = [f32; ROWS];

/// Values in groups of `N`, the last one filled up with `padding`.
pub fn grouped<const N: usize>(values: impl IntoIterator<Item = f32>, padding: f32) -> Vec<[f32; N]> {
    let mut flat: Vec<f32> = values.into_iter().collect();
    flat.resize(flat.len().next_multiple_of(N), padding);
    flat.as_chunks().0.to_vec()
}

/// Points in groups of `N`, each group feature by feature.
pub struct Packed<const N: usize> {
    values: Vec<[f32; N]>,
    width: usize,
}

impl<const N: usize> Packed<N> {
    /// Packs `scale` times `points`, which is `[point, feature]` with at least one feature.
    pub fn new(points: ArrayView2<f32>, scale: f32) -> Self {
        let width = points.ncols();
        let mut values = vec![[0.0; N]; points.nrows().div_ceil(N) * width];
        for (feature, column) in points.columns().into_iter().enumerate() {
            for (point, value) in column.iter().enumerate() {
                values[point / N * width + feature][point % N] = scale * value;
            }
        }
        Self { values, width }
    }

    pub fn group(&self, index: usize) -> &[[f32; N]] {
        &self.values[index * self.width..][..self.width]
    }
}

/// `2^x` within 3 parts in a million, for `x` up to 127. Never under `2^-80`, so that sums of it are
/// safe to divide by, and products with it stay clear of slow subnormal numbers.
#[inline(always)]
fn exp2<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    // Adding this leaves the nearest integer in the mantissa's low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.max(-80.0);
    let rounded = x + ROUNDER;
    let fraction = x - (rounded - ROUNDER);
    let power = f32x16::splat(simd, 0.009_570_102)
        .mul_add(fraction, 0.055_917_86)
        .mul_add(fraction, 0.240_247_45)
        .mul_add(fraction, 0.693_121_8)
        .mul_add(fraction, 0.999_999_3);
    (power.bitcast::<u32x16<S>>() + (rounded.bitcast::<u32x16<S>>() << 23)).bitcast()
}

/// Replaces each value with its hyperbolic tangent.
pub fn tanh(values: &mut [Lanes]) {
    dispatch!(Level::new(), simd => for lanes in values {
        let doubled = f32x16::load_array_ref(simd, lanes) * (2.0 * std::f32::consts::LOG2_E);
        let power = exp2(simd, doubled.min(60.0));
        ((power - 1.0) / (power + 1.0)).store_array(lanes);
    });
}

/// Four rows of a matrix, against all its columns.
pub struct Strip<'a> {
    columns: &'a Packed<LANES>,
    column_terms: &'a [Lanes],
    tiles: Vec<[Lanes; ROWS]>,
}

impl<'a> Strip<'a> {
    pub fn new(columns: &'a Packed<LANES>, column_terms: &'a [Lanes]) -> Self {
        Self { columns, column_terms, tiles: vec![[[0.0; LANES]; ROWS]; column_terms.len()] }
    }

    /// Fills the strip with the exponents alone, and returns each row's largest.
    pub fn fill_exponents(&mut self, rows: &[Quad], row_terms: Quad) -> Quad {
        dispatch!(Level::new(), simd => self.fill::<_, false>(simd, rows, row_terms))
    }

    /// Fills the strip with the matrix's entries, and returns each row's sum.
    pub fn fill_powers(&mut self, rows: &[Quad], row_terms: Quad) -> Quad {
        dispatch!(Level::new(), simd => self.fill::<_, true>(simd, rows, row_terms))
    }

    #[inline(always)]
    fn fill<S: Simd, const POWERS: bool>(&mut self, simd: S, rows: &[Quad], row_terms: Quad) -> Quad {
        let mut totals = [f32x16::splat(simd, if POWERS { 0.0 } else { ABSENT }); ROWS];
        let blocks = self.columns.values.chunks_exact(self.columns.width).zip(self.column_terms);
        for ((block, terms), tile) in blocks.zip(&mut self.tiles) {
            let terms = f32x16::load_array_ref(simd, terms);
            let mut sums =
                [terms + row_terms[0], terms + row_terms[1], terms + row_terms[2], terms + row_terms[3]];
            for (lanes, quad) in block.iter().zip(rows) {
                let lanes = f32x16::load_array_ref(simd, lanes);
                for row in 0..ROWS {
                    sums[row] = lanes.mul_add(quad[row], sums[row]);
                }
            }
            for row in 0..ROWS {
                let entry = if POWERS { exp2(simd, sums[row]) } else { sums[row] };
                totals[row] = if POWERS { totals[row] + entry } else { totals[row].max(entry) };
                entry.store_array(&mut tile[row]);
            }
        }
        let mut reduced = [0.0; ROWS];
        for (out, total) in reduced.iter_mut().zip(totals) {
            *out = if POWERS { total.reduce_sum() } else { total.reduce_max() };
        }
        reduced
    }

    /// Adds the rows, each times its weight, to `sums`.
    pub fn add_to_columns(&self, weights: Quad, sums: &mut [Lanes]) {
        dispatch!(Level::new(), simd => for (tile, lanes) in self.tiles.iter().zip(sums) {
            let mut sum = f32x16::load_array_ref(simd, lanes);
            for (entries, weight) in tile.iter().zip(weights) {
                sum = f32x16::load_array_ref(simd, entries).mul_add(weight, sum);
            }
            sum.store_array(lanes);
        });
    }

    /// For each row, the sum of its entries times one feature of their columns.
    pub fn weighted_feature(&self, feature: usize) -> Quad {
        dispatch!(Level::new(), simd => {
            let mut sums = [f32x16::splat(simd, 0.0); ROWS];
            for (tile, block) in self.tiles.iter().zip(self.columns.values.chunks_exact(self.columns.width)) {
                let values = f32x16::load_array_ref(simd, &block[feature]);
                for (sum, entries) in sums.iter_mut().zip(tile) {
                    *sum = f32x16::load_array_ref(simd, entries).mul_add(values, *sum);
                }
            }
            [sums[0].reduce_sum(), sums[1].reduce_sum(), sums[2].reduce_sum(), sums[3].reduce_sum()]
        })
    }

    /// Keeps an entry whole where `scores` has more than `whole_above`, `part` of it where that has more
    /// than `part_above`, and nothing elsewhere. Returns each row's new sum.
    pub fn keep(&mut self, scores: &Strip, whole_above: f32, part_above: f32, part: f32) -> Quad {
        dispatch!(Level::new(), simd => {
            let zero = f32x16::splat(simd, 0.0);
            let mut sums = [zero; ROWS];
            for (tile, scores) in self.tiles.iter_mut().zip(&scores.tiles) {
                for ((entries, scores), sum) in tile.iter_mut().zip(scores).zip(&mut sums) {
                    let (whole, score) = (f32x16::load_array_ref(simd, entries), f32x16::load_array_ref(simd, scores));
                    let kept = score.simd_gt(whole_above).select(whole, score.simd_gt(part_above).select(whole * part, zero));
                    kept.store_array(entries);
                    *sum += kept;
                }
            }
            [sums[0].reduce_sum(), sums[1].reduce_sum(), sums[2].reduce_sum(), sums[3].reduce_sum()]
        })
    }

    /// One row's entries, padding included.
    pub fn row(&self, row: usize) -> impl Iterator<Item = &Lanes> {
        self.tiles.iter().map(move |tile| &tile[row])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_and_tangents_match_the_standard_library() {
        let inputs = ndarray::Array2::from_shape_fn((1_001, 1), |(index, _)| index as f32 * 0.123 - 60.0);
        let (columns, terms) = (Packed::new(inputs.view(), 1.0), grouped([0.0; 1_001], ABSENT));
        let mut strip = Strip::new(&columns, &terms);
        strip.fill_powers(&[[1.0; ROWS]], [0.0; ROWS]);
        let mut tangents = grouped(inputs.iter().copied(), 0.0);
        tanh(&mut tangents);
        for ((input, power), tangent) in
            inputs.iter().zip(strip.row(3).flatten()).zip(tangents.as_flattened())
        {
            assert!((power / input.exp2() - 1.0).abs() < 4e-6, "2^{input}");
            assert!((tangent - input.tanh()).abs() < 4e-6, "tanh {input}");
        }
    }
}

//! The maximum mean discrepancy (MMD) between two sets of rows, under a Gaussian kernel.

use std::f32::consts::LOG2_E;

use ndarray::{Array1, Array2, ArrayView2, s};

use crate::numerics::simd::{ABSENT, Packed, Quad, ROWS, Strip, grouped};

/// The mean of `exp(-|a - b|² / (2 · features))` over all pairs, and its derivative by each value of `a`.
pub fn mean_kernel(a: ArrayView2<f32>, b: ArrayView2<f32>) -> (f32, Array2<f32>) {
    let (width, pairs) = (a.ncols() as f32, (a.nrows() * b.nrows()) as f32);
    let terms =
        |rows: ArrayView2<f32>| rows.pow2().dot(&Array1::from_elem(rows.ncols(), -0.5 * LOG2_E / width));
    let (rows, columns) = (Packed::<ROWS>::new(a, LOG2_E / width), Packed::new(b, 1.0));
    let (row_terms, column_terms): (Vec<Quad>, _) = (grouped(terms(a), ABSENT), grouped(terms(b), ABSENT));
    let mut strip = Strip::new(&columns, &column_terms);
    let (mut total, mut derivative) = (0.0, Array2::zeros(a.dim()));
    for (group, row_terms) in row_terms.into_iter().enumerate() {
        let sums = strip.fill_powers(rows.group(group), row_terms);
        total += f64::from(sums.iter().sum::<f32>());
        for feature in 0..a.ncols() {
            let weighted_sums = strip.weighted_feature(feature);
            for ((row, weighted_sum), sum) in (group * ROWS..a.nrows()).zip(weighted_sums).zip(sums) {
                derivative[[row, feature]] = (weighted_sum - sum * a[[row, feature]]) / (width * pairs);
            }
        }
    }
    (total as f32 / pairs, derivative)
}

/// The squared maximum mean discrepancy between two sets of standardised rows, on up to 1,000 of each.
pub fn mmd(a: ArrayView2<f32>, b: ArrayView2<f32>) -> f32 {
    let stride = |rows: usize| rows.div_ceil(1_000).max(1);
    let (a, b) = (a.slice(s![..;stride(a.nrows()), ..]), b.slice(s![..;stride(b.nrows()), ..]));
    (mean_kernel(a, a).0 + mean_kernel(b, b).0 - 2.0 * mean_kernel(a, b).0).max(0.0)
}

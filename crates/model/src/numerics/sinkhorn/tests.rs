//! The expected plans come from POT's `ot.sinkhorn`, run to 1e-9 in double precision.

use ndarray::{Array2, Axis, array};

use super::*;
use crate::numerics::simd::{ROWS, Strip};

fn solver(regularisation: f32) -> Solver {
    Solver { regularisation, tolerance: 2e-5, most_iterations: 1_000 }
}

fn small_problem() -> (Cloud, Cloud) {
    let (source, target) =
        (array![[0., 0.], [1., 0.], [0., 2.]], array![[0.5, 0.5], [2., 1.], [-1., 1.], [3., 3.]]);
    (
        Cloud::new(source.view(), array![0.5, 0.3, 0.2].view()).unwrap(),
        Cloud::new(target.view(), array![0.1, 0.4, 0.3, 0.2].view()).unwrap(),
    )
}

/// The entries of a plan with up to four rows.
fn dense(plan: &Plan) -> Array2<f32> {
    let terms = plan.column_terms();
    let mut strip = Strip::new(&plan.columns, &terms);
    strip.fill_powers(plan.rows.group(0), plan.row_terms[0]);
    let entry =
        |(row, column): (usize, usize)| plan.row_mass[0][row] * strip.row(row).next().unwrap()[column];
    Array2::from_shape_fn((plan.source.mass.len().min(ROWS), plan.target.mass.len()), entry)
}

#[track_caller]
fn assert_close<'a>(ours: impl IntoIterator<Item = &'a f32>, expected: &[f32], tolerance: f32) {
    let ours: Vec<f32> = ours.into_iter().copied().collect();
    let close = ours.iter().zip(expected).all(|(ours, expected)| (ours - expected).abs() < tolerance);
    assert!(close && ours.len() == expected.len(), "{ours:?} is not {expected:?}");
}

#[test]
fn plans_match_pot() {
    let (source, target) = small_problem();
    let blunt = [
        [0.080_522, 0.149_023, 0.263_681, 0.006_773],
        [0.017_166, 0.234_75, 0.007_608, 0.040_475],
        [0.002_311, 0.016_226, 0.028_711, 0.152_752],
    ];
    let sharp = [[0.1, 0.1, 0.3, 0.0], [0.0, 0.3, 0.0, 0.0], [0.0, 0.0, 0.0, 0.2]];
    for (regularisation, expected) in [(1.5, blunt), (0.02, sharp)] {
        let plan = solver(regularisation).solve(&source, &target).unwrap();
        assert_close(&dense(&plan), expected.as_flattened(), 1e-4);
    }
}

#[test]
fn barycentres_match_pot_whole_and_trimmed() {
    let (source, target) = small_problem();
    let plan = solver(1.5).solve(&source, &target).unwrap();
    let whole = [0.189_891, 0.946_57, 1.973_009, 1.241_226, 2.315_76, 2.521_737];
    assert_close(&plan.project(1.0).barycentres, &whole, 3e-4);
    // The entries that cost up to 5 hold 0.8 of the mass; the rest all lead to the last column.
    let trimmed = plan.project(0.8);
    assert_close(
        &trimmed.barycentres,
        &[0.151_302, 0.918_372, 1.812_839, 0.966_927, 0.103_652, 0.975_543],
        1e-3,
    );
    assert_close(&trimmed.source_kept, &[0.986_454, 0.865_082, 0.236_242], 3e-4);
    assert_close(&trimmed.target_kept, &[1.0, 1.0, 1.0, 0.0], 3e-4);
}

#[test]
fn huge_costs_and_a_zero_weight_give_the_diagonal() {
    // The costs between the weighted points are [[1000, 1001], [1001, 1000]].
    let far = 1000f32.sqrt();
    let weights = array![1.0, 1.0, 0.0];
    let source = Cloud::new(array![[0., 0.], [1., 0.], [5., 5.]].view(), weights.view()).unwrap();
    let target = Cloud::new(array![[0., far], [1., far], [0., 0.]].view(), weights.view()).unwrap();
    let plan = solver(0.01).solve(&source, &target).unwrap();
    assert_close(&dense(&plan), &[0.5, 0., 0., 0., 0.5, 0., 0., 0., 0.], 1e-4);
    assert!(plan.marginal_error < 1e-4);
    let projection = plan.project(0.8);
    assert!(projection.barycentres.iter().chain(&projection.target_kept).all(|value| value.is_finite()));
}

#[test]
fn an_unfinished_solve_shows_in_the_marginal_error() {
    let (source, target) = small_problem();
    let plan = Solver { most_iterations: 1, ..solver(1.5) }.solve(&source, &target).unwrap();
    let misplaced = (dense(&plan).sum_axis(Axis(0)) - array![0.1, 0.4, 0.3, 0.2]).abs().sum();
    assert!(misplaced > 0.1 && (plan.marginal_error as f32 - misplaced).abs() < 1e-4);
}

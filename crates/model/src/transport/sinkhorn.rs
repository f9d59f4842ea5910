//! Sinkhorn's iteration on log potentials, with the plan recomputed in strips and never stored.
//!
//! Each sweep scales the rows exactly. Sinkhorn's own step for the columns is the preconditioner of an
//! L-BFGS ascent on the dual, which needs several times fewer sweeps than that step alone.

use std::{collections::VecDeque, f32::consts::LOG2_E, f64::consts::LN_2, ops::Range};

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip};
use rayon::prelude::*;

use crate::{
    ModelError,
    generator::kernel::{ABSENT, LANES, Lanes, Packed, Quad, ROWS, Strip, grouped},
};

/// The most that a potential moves between sweeps, in bits. Rows that summed to 1 before therefore
/// neither overflow nor vanish.
const LONGEST_STEP: f64 = 30.0;
const MOST_STRETCH: f64 = 4.0;
const REMEMBERED_STEPS: usize = 12;
/// The dual's rounding noise, in bits: a step that loses less is not a bad one.
const DUAL_NOISE: f64 = 2e-5;
/// A sharp problem is approached through blunter ones, each this many times the next.
const COOLING: f32 = 4.0;
const ROUGH_TOLERANCE: f64 = 0.05;

/// Weighted points.
#[derive(Clone, Debug)]
pub struct Cloud {
    /// `[point, feature]`, less the centre. Moving a cloud changes no plan, and this keeps exponents small.
    pub(super) points: Array2<f32>,
    pub(super) centre: Array1<f32>,
    /// Sums to 1.
    pub(super) mass: Array1<f64>,
}

impl Cloud {
    pub fn new(points: ArrayView2<f32>, weights: ArrayView1<f32>) -> Result<Self, ModelError> {
        let mass = weights.mapv(f64::from);
        let weighted =
            mass.len() == points.nrows() && mass.iter().all(|&mass| mass >= 0.0) && mass.sum().is_normal();
        if points.is_empty() || !weighted || !points.iter().all(|value| value.abs() < 1e12) {
            return Err(ModelError::Numerical("transport needs finite points with some weight".into()));
        }
        let mass = &mass / mass.sum();
        let centre = mass.mapv(|mass| mass as f32).dot(&points);
        Ok(Self { points: &points - &centre, centre, mass })
    }

    pub fn uniform(points: ArrayView2<f32>) -> Result<Self, ModelError> {
        Self::new(points, Array1::ones(points.nrows()).view())
    }

    fn squared_norms(&self) -> Array1<f64> {
        self.points.map_axis(Axis(1), |point| f64::from(point.dot(&point)))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Solver {
    /// In the units of the cost, which is the squared distance.
    pub regularisation: f32,
    /// The L1 error of the marginals at which to stop.
    pub tolerance: f64,
    pub most_iterations: u32,
}

/// A coupling: the share of row `i` that goes to column `j` is `2^(row term + column term + row · column)`.
pub struct Plan<'a> {
    pub iterations: u32,
    /// The L1 error of the target's marginal; the source's is exact. Over the tolerance if iterations ran out.
    pub marginal_error: f64,
    pub(super) source: &'a Cloud,
    pub(super) target: &'a Cloud,
    /// Bits of exponent for each unit of cost.
    pub(super) sharpness: f32,
    pub(super) rows: Packed<ROWS>,
    pub(super) columns: Packed<LANES>,
    pub(super) row_mass: Vec<Quad>,
    pub(super) row_terms: Vec<Quad>,
    potentials: Array1<f64>,
}

/// What the target's potentials lead to, once the rows are scaled.
struct Sweep {
    row_terms: Vec<Quad>,
    column_mass: Array1<f64>,
    dual: f64,
}

impl Solver {
    pub fn solve<'a>(&self, source: &'a Cloud, target: &'a Cloud) -> Result<Plan<'a>, ModelError> {
        if source.centre.len() != target.centre.len() || !(1e-12..1e30).contains(&self.regularisation) {
            return Err(ModelError::Invalid(
                "transport needs like points and a positive regularisation".into(),
            ));
        }
        let (source_norms, target_norms) = (source.squared_norms(), target.squared_norms());
        let mean_cost = source_norms.dot(&source.mass) + target_norms.dot(&target.mass);
        let farthest = target_norms.fold(0.0, |most, &norm| norm.max(most));
        // Up to this sharpness, a cold start is only a few steps from the answer.
        let easy = (48.0 / mean_cost).min(512.0 / farthest) as f32;
        let wanted = LOG2_E / self.regularisation;
        let coolings = (wanted / easy).log(COOLING).ceil().max(0.0) as i32;

        let sharpness = wanted / COOLING.powi(coolings);
        let log_mass = target.mass.mapv(|mass| mass.log2().max(ABSENT.into()));
        let mut plan = Plan {
            iterations: 0,
            marginal_error: f64::INFINITY,
            source,
            target,
            sharpness,
            rows: Packed::new(source.points.view(), 2.0 * sharpness),
            columns: Packed::new(target.points.view(), 1.0),
            row_mass: grouped(source.mass.iter().map(|&mass| mass as f32), 0.0),
            row_terms: Vec::new(),
            potentials: &log_mass - target_norms * f64::from(sharpness),
        };
        for _ in 0..coolings {
            plan.ascend(ROUGH_TOLERANCE, self.most_iterations / 2);
            plan.sharpness *= COOLING;
            plan.rows = Packed::new(source.points.view(), 2.0 * plan.sharpness);
            plan.potentials = (&plan.potentials - &log_mass) * f64::from(COOLING) + &log_mass;
        }
        plan.ascend(self.tolerance, self.most_iterations);
        if plan.marginal_error.is_finite() {
            Ok(plan)
        } else {
            Err(ModelError::Numerical("the transport costs are too large for the regularisation".into()))
        }
    }
}

impl Plan<'_> {
    /// Runs `work` on ranges of row groups, in parallel. The ranges do not depend on the number of threads,
    /// so neither do sums over the results.
    pub(super) fn in_parts<T: Send>(&self, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
        let groups = self.row_mass.len();
        let size = groups.div_ceil(32).max(64);
        (0..groups.div_ceil(size))
            .into_par_iter()
            .map(|part| work(part * size..groups.min((part + 1) * size)))
            .collect()
    }

    pub(super) fn column_terms(&self) -> Vec<Lanes> {
        as_terms(&self.potentials)
    }

    fn ascend(&mut self, tolerance: f64, most_iterations: u32) {
        self.row_terms = self.terms_that_cap_rows();
        let mut current = self.sweep(&self.potentials);
        self.iterations += 1;
        let mut memory = VecDeque::new();
        let mut length = 1.0;
        loop {
            self.row_terms.clone_from(&current.row_terms);
            self.marginal_error = (&self.target.mass - &current.column_mass).abs().sum();
            if self.marginal_error <= tolerance
                || self.marginal_error.is_nan()
                || self.iterations >= most_iterations
            {
                return;
            }
            let mut step = direction(&self.target.mass, &current.column_mass, &memory);
            step *= length * (LONGEST_STEP / step.fold(LONGEST_STEP, |most, value| value.abs().max(most)));
            let potentials = &self.potentials + &step;
            let trial = self.sweep(&potentials);
            self.iterations += 1;
            if trial.dual >= current.dual - DUAL_NOISE {
                let change = &trial.column_mass - &current.column_mass;
                let curvature = step.dot(&change);
                if curvature > 0.0 {
                    memory.truncate(REMEMBERED_STEPS - 1);
                    memory.push_front(Remembered { step, change, curvature });
                }
                (self.potentials, current, length) = (potentials, trial, 1.0);
            } else {
                length /= 4.0;
            }
        }
    }

    /// Row terms under which each row's largest entry is 1.
    fn terms_that_cap_rows(&self) -> Vec<Quad> {
        let terms = self.column_terms();
        let parts = self.in_parts(|groups| {
            let mut strip = Strip::new(&self.columns, &terms);
            let cap =
                |group| strip.fill_exponents(self.rows.group(group), [0.0; ROWS]).map(|largest| -largest);
            groups.map(cap).collect::<Vec<_>>()
        });
        parts.concat()
    }

    fn sweep(&self, potentials: &Array1<f64>) -> Sweep {
        let terms = as_terms(potentials);
        let parts = self.in_parts(|groups| {
            let mut strip = Strip::new(&self.columns, &terms);
            let (mut row_terms, mut columns, mut dual) = (Vec::new(), vec![[0.0; LANES]; terms.len()], 0.0);
            for group in groups {
                let (mut scaled, mut weights) = (self.row_terms[group], self.row_mass[group]);
                let sums = strip.fill_powers(self.rows.group(group), scaled);
                for ((term, weight), sum) in scaled.iter_mut().zip(&mut weights).zip(sums) {
                    let exact = f64::from(*term) - f64::from(sum.log2());
                    dual += f64::from(*weight) * exact;
                    (*term, *weight) = (exact as f32, *weight / sum);
                }
                strip.add_to_columns(weights, &mut columns);
                row_terms.push(scaled);
            }
            (row_terms, columns, dual)
        });
        let dual = self.target.mass.dot(&potentials.mapv(|potential| f64::from(potential as f32)));
        let mut sweep = Sweep { row_terms: Vec::new(), column_mass: Array1::zeros(potentials.len()), dual };
        for (row_terms, columns, dual) in parts {
            sweep.row_terms.extend(row_terms);
            add_lanes(&mut sweep.column_mass, &columns);
            sweep.dual += dual;
        }
        sweep
    }
}

fn as_terms(potentials: &Array1<f64>) -> Vec<Lanes> {
    grouped(potentials.iter().map(|&potential| potential as f32), ABSENT)
}

pub(super) fn add_lanes(sums: &mut Array1<f64>, lanes: &[Lanes]) {
    sums.iter_mut().zip(lanes.as_flattened()).for_each(|(sum, &value)| *sum += f64::from(value));
}

/// An earlier step, and the change in the columns' mass that it caused.
struct Remembered {
    step: Array1<f64>,
    change: Array1<f64>,
    curvature: f64,
}

/// L-BFGS's two loops, newest step first. With no memory, this is Sinkhorn's `log2(wanted / actual)`.
fn direction(wanted: &Array1<f64>, actual: &Array1<f64>, memory: &VecDeque<Remembered>) -> Array1<f64> {
    let mut direction = wanted - actual;
    let mut shares = Vec::with_capacity(memory.len());
    for past in memory {
        let share = past.step.dot(&direction) / past.curvature;
        direction.scaled_add(-share, &past.change);
        shares.push(share);
    }
    let response = Zip::from(wanted).and(actual).map_collect(|&wanted, &actual| {
        if wanted == 0.0 {
            0.0
        } else if (wanted - actual).abs() < 0.01 * wanted {
            1.0 / (wanted.midpoint(actual) * LN_2)
        } else {
            (wanted / actual).log2().clamp(-LONGEST_STEP, LONGEST_STEP) / (wanted - actual)
        }
    });
    // Sinkhorn's step falls short, since the rows push back. The last step shows by how much.
    let shortfall =
        memory.front().map_or(1.0, |last| last.curvature / last.change.dot(&(&response * &last.change)));
    direction *= &(response * shortfall.clamp(1.0, MOST_STRETCH));
    for (past, share) in memory.iter().zip(shares).rev() {
        let correction = share - past.change.dot(&direction) / past.curvature;
        direction.scaled_add(correction, &past.step);
    }
    direction
}

//! Sinkhorn's iteration on log potentials, with the plan recomputed in strips and never stored.
//!
//! Each sweep scales the rows exactly. Sinkhorn's own step for the columns is the preconditioner of an
//! L-BFGS ascent on the dual, which needs several times fewer sweeps than that step alone.

use std::{collections::VecDeque, f32::consts::LOG2_E, ops::Range};

use ndarray::Array1;
use rayon::prelude::*;

use super::{
    cloud::Cloud,
    lbfgs::{LONGEST_STEP, Remembered, direction},
};
use crate::{
    ModelError,
    numerics::simd::{ABSENT, LANES, Lanes, Packed, Quad, ROWS, Strip, grouped},
};

/// The length of L-BFGS's memory.
const REMEMBERED_STEPS: usize = 12;
/// The dual's rounding noise, in bits: a step that loses less is not a bad one.
const DUAL_NOISE: f64 = 2e-5;
/// Epsilon scaling: a weakly regularised problem is approached through others, each with this many times the
/// next one's regularisation.
const COOLING: f32 = 4.0;
/// The marginal error at which one of those earlier problems is left.
const ROUGH_TOLERANCE: f64 = 0.05;

/// The regularisation of a transport problem, and when to stop solving it.
#[derive(Clone, Copy, Debug)]
pub struct Solver {
    /// In the units of the cost, which is the squared distance.
    pub regularisation: f32,
    /// The L1 error of the marginals at which to stop.
    pub tolerance: f64,
    /// The number of sweeps after which to stop, whatever the error.
    pub most_iterations: u32,
}

/// A coupling: the share of row `i` that goes to column `j` is `2^(row term + column term + row · column)`.
pub struct Plan<'a> {
    /// The sweeps over the plan that solving took.
    pub iterations: u32,
    /// The L1 error of the target's marginal; the source's is exact. Over the tolerance if iterations ran out.
    pub marginal_error: f64,
    pub(super) source: &'a Cloud,
    pub(super) target: &'a Cloud,
    /// Bits of exponent for each unit of cost.
    pub(super) inverse_temperature: f32,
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
    /// Couples two clouds with the same features. Running out of iterations is no error, but shows in
    /// [`Plan::marginal_error`].
    pub fn solve<'a>(&self, source: &'a Cloud, target: &'a Cloud) -> Result<Plan<'a>, ModelError> {
        if source.centre.len() != target.centre.len() || !(1e-12..1e30).contains(&self.regularisation) {
            return Err(ModelError::Invalid(
                "transport needs like points and a positive regularisation".into(),
            ));
        }
        let (source_norms, target_norms) = (source.squared_norms(), target.squared_norms());
        let mean_cost = source_norms.dot(&source.mass) + target_norms.dot(&target.mass);
        let farthest = target_norms.fold(0.0, |most, &norm| norm.max(most));
        // Up to this inverse temperature, a cold start is only a few steps from the answer.
        let easy = (48.0 / mean_cost).min(512.0 / farthest) as f32;
        let wanted = LOG2_E / self.regularisation;
        let coolings = (wanted / easy).log(COOLING).ceil().max(0.0) as i32;

        let inverse_temperature = wanted / COOLING.powi(coolings);
        let log_mass = target.mass.mapv(|mass| mass.log2().max(ABSENT.into()));
        let mut plan = Plan {
            iterations: 0,
            marginal_error: f64::INFINITY,
            source,
            target,
            inverse_temperature,
            rows: Packed::new(source.points.view(), 2.0 * inverse_temperature),
            columns: Packed::new(target.points.view(), 1.0),
            row_mass: grouped(source.mass.iter().map(|&mass| mass as f32), 0.0),
            row_terms: Vec::new(),
            potentials: &log_mass - target_norms * f64::from(inverse_temperature),
        };
        for _ in 0..coolings {
            plan.ascend(ROUGH_TOLERANCE, self.most_iterations / 2);
            plan.inverse_temperature *= COOLING;
            plan.rows = Packed::new(source.points.view(), 2.0 * plan.inverse_temperature);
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

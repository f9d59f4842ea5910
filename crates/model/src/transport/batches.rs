//! Moves any number of source rows, by solving one bounded problem for each batch.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::RngExt;
use rayon::prelude::*;

use crate::{
    ModelError, Progress, Settings,
    numerics::{
        random::{Random, sample, stream},
        sinkhorn::{Cloud, Projection, Solver},
    },
};

/// The L1 error of the marginals at which a solve stops.
const TOLERANCE: f64 = 1e-3;
const MOST_ITERATIONS: u32 = 1_000;
/// A solve that ends with more of its mass misplaced has failed.
const WORST_ERROR: f64 = 0.01;
/// A row that keeps less of its mass has lost it all.
const EMPTY: f32 = 1e-9;
const BATCHES_BETWEEN_REPORTS: usize = 16;

/// Where transport sent the source's rows, and what trimming left of both sides.
#[derive(Clone, Debug)]
pub struct Transported {
    /// `[source row, feature]`: the barycentre, or the row itself if trimming emptied it.
    pub moved: Array2<f32>,
    /// The share of each source row's own mass that trimming kept.
    pub source_kept: Vec<f32>,
    /// The share of each target row's own mass that trimming kept.
    pub target_kept: Vec<f32>,
    /// How many source rows lost all their mass.
    pub emptied_rows: usize,
    /// Sinkhorn's iterations, in the batch that needed most.
    pub iterations: u32,
    /// The L1 error of the marginals, in the worst batch.
    pub marginal_error: f64,
}

/// Couples random batches of at most `batch_rows` a side. Every row is in at least one; the side with
/// fewer batches repeats them.
pub fn transport(
    source: ArrayView2<f32>,
    target: ArrayView2<f32>,
    settings: &Settings,
    batch_rows: usize,
    progress: Progress,
) -> Result<Transported, ModelError> {
    if source.is_empty() || target.is_empty() {
        return Err(ModelError::TooLittleData("transport needs rows from both years".into()));
    }
    let mut random = stream(settings.seed, "transport");
    let regularisation = settings.regularisation * median_cost(source, target, &mut random);
    let solver = Solver { regularisation, tolerance: TOLERANCE, most_iterations: MOST_ITERATIONS };
    let kept_mass = if settings.method.trims() { settings.kept_mass } else { 1.0 };
    let [sources, targets] =
        [source, target].map(|rows| random_batches(rows.nrows(), batch_rows, &mut random));
    let count = sources.len().max(targets.len());
    let pairs: Vec<_> = sources.iter().cycle().zip(targets.iter().cycle()).take(count).collect();

    let mut totals = Totals::new(source, target.nrows());
    for (round, pairs) in pairs.chunks(BATCHES_BETWEEN_REPORTS).enumerate() {
        progress("transport", (round * BATCHES_BETWEEN_REPORTS) as f32 / count as f32)?;
        let solve = |&(rows, columns): &(&Vec<usize>, &Vec<usize>)| {
            let from = Cloud::uniform(source.select(Axis(0), rows).view())?;
            let to = Cloud::uniform(target.select(Axis(0), columns).view())?;
            let plan = solver.solve(&from, &to)?;
            if plan.marginal_error > WORST_ERROR {
                return Err(ModelError::Numerical(format!(
                    "Sinkhorn's marginal error is {:.3} after {} iterations; raise the regularisation",
                    plan.marginal_error, plan.iterations
                )));
            }
            Ok((plan.project(kept_mass), plan.iterations, plan.marginal_error))
        };
        for ((rows, columns), solved) in pairs.iter().zip(pairs.par_iter().map(solve).collect::<Vec<_>>()) {
            let (projection, iterations, marginal_error) = solved?;
            totals.add(rows, columns, &projection);
            totals.iterations = totals.iterations.max(iterations);
            totals.marginal_error = totals.marginal_error.max(marginal_error);
        }
    }
    Ok(totals.finish(source))
}

/// The median cost of a sample of pairs. Pairs that coincide are left out, or quiet data would give zero.
fn median_cost(source: ArrayView2<f32>, target: ArrayView2<f32>, random: &mut Random) -> f32 {
    let cost = |_| {
        let from = source.row(random.random_range(0..source.nrows()));
        let to = target.row(random.random_range(0..target.nrows()));
        from.iter().zip(to).map(|(from, to)| (from - to).powi(2)).sum::<f32>()
    };
    let mut costs: Vec<f32> = (0..4_096).map(cost).filter(|&cost| cost > 1e-6).collect();
    let middle = costs.len() / 2;
    if costs.is_empty() { 1.0 } else { *costs.select_nth_unstable_by(middle, f32::total_cmp).1 }
}

/// Shuffles `0..rows` into the fewest batches of at most `most`, equal in size to within one.
fn random_batches(rows: usize, most: usize, random: &mut Random) -> Vec<Vec<usize>> {
    let (order, count) = (sample(random, rows, rows), rows.div_ceil(most.max(1)));
    (0..count).map(|batch| order[batch * rows / count..(batch + 1) * rows / count].to_vec()).collect()
}

/// Sums over the batches that each row was in.
struct Totals {
    /// Barycentres, each times the mass behind it.
    destinations: Array2<f32>,
    source: KeptMass,
    target: KeptMass,
    iterations: u32,
    marginal_error: f64,
}

struct KeptMass {
    sum: Array1<f32>,
    batches: Array1<f32>,
}

impl KeptMass {
    fn new(rows: usize) -> Self {
        Self { sum: Array1::zeros(rows), batches: Array1::zeros(rows) }
    }

    fn add(&mut self, rows: &[usize], kept: &[f32]) {
        for (&row, kept) in rows.iter().zip(kept) {
            self.sum[row] += kept;
            self.batches[row] += 1.0;
        }
    }

    fn shares(self) -> Vec<f32> {
        (self.sum / self.batches).iter().map(|share| share.min(1.0)).collect()
    }
}

impl Totals {
    fn new(source: ArrayView2<f32>, target_rows: usize) -> Self {
        Self {
            destinations: Array2::zeros(source.dim()),
            source: KeptMass::new(source.nrows()),
            target: KeptMass::new(target_rows),
            iterations: 0,
            marginal_error: 0.0,
        }
    }

    fn add(&mut self, rows: &[usize], columns: &[usize], projection: &Projection) {
        self.source.add(rows, &projection.source_kept);
        self.target.add(columns, &projection.target_kept);
        for ((&row, &kept), barycentre) in
            rows.iter().zip(&projection.source_kept).zip(projection.barycentres.rows())
        {
            self.destinations.row_mut(row).scaled_add(kept, &barycentre);
        }
    }

    fn finish(self, source: ArrayView2<f32>) -> Transported {
        let (mut moved, mut emptied_rows) = (self.destinations, 0);
        for ((mut row, original), &kept) in
            moved.rows_mut().into_iter().zip(source.rows()).zip(&self.source.sum)
        {
            if kept > EMPTY {
                row /= kept;
            } else {
                row.assign(&original);
                emptied_rows += 1;
            }
        }
        Transported {
            moved,
            source_kept: self.source.shares(),
            target_kept: self.target.shares(),
            emptied_rows,
            iterations: self.iterations,
            marginal_error: self.marginal_error,
        }
    }
}

//! Backtests of several methods, shares of abnormal rows and seeds, beside two baselines.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering},
};

use rayon::prelude::*;

use super::{
    baseline::WeekAverage, forecaster::Uncalibrated, results::Evaluation, scores::PointForecast,
    test_window::TestWindow,
};
use crate::{Dataset, Method, ModelError, ModelState, Panel, Preset, Progress, Settings, Tuning, adapt};

/// The fits to compare: every method, with every share of abnormal rows and every seed.
pub struct Experiment {
    /// The preset of every fit.
    pub preset: Preset,
    /// What every fit changes in the preset's defaults.
    pub tuning: Tuning,
    /// The methods to compare.
    pub methods: Vec<Method>,
    /// How many seeds to pool, counted from 0.
    pub seeds: u32,
    /// The shares of the unlabelled target rows to corrupt, each from 0 to 1.
    pub abnormal: Vec<f32>,
    /// Hours ahead, each at least 1. The overall scores are those of the first.
    pub horizons: Vec<u32>,
}

/// One method with one share of abnormal rows: a row of the result.
struct Case {
    method: Method,
    abnormal: f32,
    /// Its indices among the planned fits, one for each seed.
    fits: Range<usize>,
}

impl Experiment {
    /// Each distinct fit once. A method that never looks at unlabelled rows has the same fits for all shares.
    fn plan(&self) -> Result<(Vec<Settings>, Vec<Case>), ModelError> {
        let (mut fits, mut cases) = (Vec::new(), Vec::new());
        let seeds = self.seeds.max(1) as usize;
        for &method in &self.methods {
            for &abnormal in &self.abnormal {
                let effective = if method.generates() || method.transports() { abnormal } else { 0.0 };
                let first = Settings::new(method, self.preset, 0, &self.tuning)?.with_abnormal(effective)?;
                let start = fits.iter().position(|fit| *fit == first).unwrap_or(fits.len());
                if start == fits.len() {
                    fits.extend((0..seeds as u64).map(|seed| Settings { seed, ..first.clone() }));
                }
                cases.push(Case { method, abnormal, fits: start..start + seeds });
            }
        }
        Ok((fits, cases))
    }
}

/// Fits and backtests an experiment, on the `active` stations. `after` runs from the target's end to the
/// test's end, and the test begins at its row `first_test_row`.
pub fn evaluate(
    dataset: &Dataset,
    after: &Panel,
    first_test_row: usize,
    active: &[bool],
    experiment: &Experiment,
    progress: Progress,
) -> Result<Evaluation, ModelError> {
    let test = TestWindow { panel: after, first_row: first_test_row, active, horizons: &experiment.horizons };
    let (fits, cases) = experiment.plan()?;
    let finished = AtomicUsize::new(0);
    let overall =
        |stage, _| progress(stage, finished.load(Ordering::Relaxed) as f32 / fits.len().max(1) as f32);

    let run = |settings: &Settings| {
        let run = match adapt(dataset, settings, &overall)?.0.prior_state(&dataset.stations) {
            ModelState::Paper(state) => {
                test.run(Uncalibrated::new(state), &[&dataset.target], PointForecast::Mean, &overall)
            }
            state => test.run(state, &[&dataset.target], PointForecast::Median, &overall),
        };
        finished.fetch_add(1, Ordering::Relaxed);
        run
    };
    // A thread that waits inside a fit takes up another, so only batches bound how many are in memory.
    let run_all = || {
        let mut runs = Vec::new();
        for batch in fits.chunks(2 * rayon::current_num_threads()) {
            runs.extend(batch.par_iter().map(run).collect::<Result<Vec<_>, ModelError>>()?);
        }
        let summarise = |case: Case| {
            test.summarise(case.method.to_string(), case.abnormal, &runs[case.fits], &dataset.stations)
        };
        Ok(cases.into_iter().map(summarise).collect())
    };
    let baselines = [
        ("hour-of-week-average", WeekAverage::new(active.len()), PointForecast::Median),
        ("seasonal-naive", WeekAverage::seasonal_naive(active.len()), PointForecast::Mean),
    ];
    let history: Vec<_> = dataset.source.iter().chain([&dataset.target]).collect();
    let baselines = baselines.into_par_iter().map(|(name, baseline, point)| {
        let run = test.run(baseline, &history, point, &overall)?;
        Ok(test.summarise(name.into(), 0.0, &[run], &dataset.stations))
    });
    let (scores, baselines) = rayon::join(run_all, || baselines.collect::<Result<_, ModelError>>());
    Ok(Evaluation { scores: scores?, baselines: baselines? })
}

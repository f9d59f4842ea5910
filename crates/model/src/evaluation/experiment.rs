//! Backtests of several methods, shares of abnormal rows and seeds, beside two baselines.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering},
};

use dockcast_domain::{stations::Station, time::date_of_day};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Dataset, Method, ModelError, ModelState, Panel, Preset, Progress, Scorer, Scores, Settings, Tuning,
    WeekAverage, adapt,
    evaluation::{
        backtest::score_hour,
        forecaster::{Forecaster, Uncalibrated},
        scores::Point,
    },
};

pub struct Experiment {
    pub preset: Preset,
    pub tuning: Tuning,
    pub methods: Vec<Method>,
    pub seeds: u32,
    pub abnormal: Vec<f32>,
    /// Hours ahead, each at least 1. The overall scores are those of the first.
    pub horizons: Vec<u32>,
}

/// A row of the result.
struct Case {
    method: Method,
    abnormal: f32,
    /// One for each seed.
    fits: Range<usize>,
}

impl Experiment {
    /// Each distinct fit once. A method that never looks at unlabelled rows has the same fits for all shares.
    fn plan(&self) -> Result<(Vec<Settings>, Vec<Case>), ModelError> {
        let (mut fits, mut cases) = (Vec::new(), Vec::new());
        let seeds = self.seeds.max(1) as usize;
        for &method in &self.methods {
            for &abnormal in &self.abnormal {
                let felt = if method.generates() || method.transports() { abnormal } else { 0.0 };
                let first = Settings::new(method, self.preset, 0, &self.tuning)?.with_abnormal(felt)?;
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

pub struct Evaluation {
    pub scores: Vec<MethodScores>,
    pub baselines: Vec<MethodScores>,
}

/// Scores of departures at the first horizon, over all seeds. In preset `paper` they are of the plain `expm1` forecast.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct MethodScores {
    pub method: String,
    /// The share of the unlabelled target rows that was corrupted.
    pub abnormal: f64,
    #[serde(flatten)]
    pub scores: Scores,
    /// The standard deviation over seeds; null for one seed.
    pub mae_spread: Option<f64>,
    pub pinball_spread: Option<f64>,
    pub arrivals: Option<Scores>,
    pub by_horizon: Vec<HorizonScores>,
    pub by_month: Vec<MonthScores>,
    pub by_station: Vec<StationScores>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct HorizonScores {
    pub horizon: u32,
    #[serde(flatten)]
    pub scores: Scores,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct MonthScores {
    /// As YYYY-MM.
    pub month: String,
    pub horizon: u32,
    #[serde(flatten)]
    pub scores: Scores,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StationScores {
    pub station_id: String,
    #[serde(flatten)]
    pub scores: Scores,
}

/// One forecaster's results.
struct Run {
    /// By year, month and index of the horizon.
    months: BTreeMap<(i16, i8, usize), Scorer>,
    stations: Vec<Scorer>,
    arrivals: Scorer,
}

/// The hours from the target's end to the test's end.
struct Test<'a> {
    panel: &'a Panel,
    /// Earlier rows are seen, but not scored.
    first_row: usize,
    active: &'a [bool],
    horizons: &'a [u32],
}

impl Test<'_> {
    fn run(
        &self,
        mut forecaster: impl Forecaster,
        history: &[&Panel],
        point: Point,
        progress: Progress,
    ) -> Result<Run, ModelError> {
        history.iter().for_each(|panel| forecaster.see_all(panel));
        let (panel, active) = (self.panel, self.active);
        let mut run = Run {
            months: BTreeMap::new(),
            stations: vec![Scorer::default(); active.len()],
            arrivals: Scorer::default(),
        };
        for origin in 0..panel.covariates.len() {
            progress("scoring", 0.0)?;
            let rows = self.horizons.iter().map(|&horizon| origin + horizon as usize - 1).enumerate();
            for (horizon, row) in
                rows.filter(|(_, row)| (self.first_row..panel.covariates.len()).contains(row))
            {
                if panel.departures.row(row).iter().all(|count| count.is_nan()) {
                    continue;
                }
                let forecast = forecaster.last(&panel.covariates[origin..=row], active);
                let (last, date) =
                    (forecast.departures.mean.ncols() - 1, date_of_day(panel.covariates[row].day));
                let month = run.months.entry((date.year(), date.month(), horizon)).or_default();
                for (station, one) in
                    score_hour((&forecast.departures, last), panel.departures.row(row), active, point)
                {
                    month.merge(&one);
                    if horizon == 0 {
                        run.stations[station].merge(&one);
                    }
                }
                if let (0, Some(forecast), Some(actual)) = (horizon, &forecast.arrivals, &panel.arrivals) {
                    score_hour((forecast, last), actual.row(row), active, point)
                        .for_each(|(_, one)| run.arrivals.merge(&one));
                }
            }
            forecaster.see(panel, origin);
        }
        Ok(run)
    }

    /// Pools the runs, which differ in their seed.
    fn summarise(&self, method: String, abnormal: f32, runs: &[Run], stations: &[Station]) -> MethodScores {
        let pooled = |part: &dyn Fn(&Run) -> Scorer| {
            let scores = merged(runs.iter().map(part)).scores();
            Scores { count: scores.count / runs.len() as u64, ..scores }
        };
        let at_horizon = |run: &Run, horizon| {
            merged(run.months.iter().filter(|(key, _)| key.2 == horizon).map(|(_, month)| *month))
        };
        let spread = |figure: fn(Scores) -> Option<f64>| {
            let figures: ndarray::Array1<f64> =
                runs.iter().filter_map(|run| figure(at_horizon(run, 0).scores())).collect();
            (figures.len() > 1).then(|| (figures.std(0.0) * 1e6).round() / 1e6)
        };
        let horizons = self.horizons.iter().enumerate();
        let months = runs[0].months.keys().map(|key @ (year, month, horizon)| MonthScores {
            month: format!("{year}-{month:02}"),
            horizon: self.horizons[*horizon],
            scores: pooled(&|run| run.months[key]),
        });
        let stations = stations.iter().enumerate().filter(|(station, _)| self.active[*station]);
        MethodScores {
            method,
            abnormal: (f64::from(abnormal) * 1e6).round() / 1e6,
            scores: pooled(&|run| at_horizon(run, 0)),
            mae_spread: spread(|scores| scores.mae),
            pinball_spread: spread(|scores| scores.pinball),
            arrivals: Some(pooled(&|run| run.arrivals)).filter(|scores| scores.count > 0),
            by_horizon: horizons
                .map(|(index, &horizon)| HorizonScores {
                    horizon,
                    scores: pooled(&|run| at_horizon(run, index)),
                })
                .collect(),
            by_month: months.collect(),
            by_station: stations
                .map(|(index, station)| StationScores {
                    station_id: station.id().to_owned(),
                    scores: pooled(&|run| run.stations[index]),
                })
                .collect(),
        }
    }
}

fn merged(parts: impl Iterator<Item = Scorer>) -> Scorer {
    let mut all = Scorer::default();
    parts.for_each(|part| all.merge(&part));
    all
}

/// `after` runs from the target's end to the test's end; the test begins at `first_test_row`.
pub fn evaluate(
    dataset: &Dataset,
    after: &Panel,
    first_test_row: usize,
    active: &[bool],
    experiment: &Experiment,
    progress: Progress,
) -> Result<Evaluation, ModelError> {
    let test = Test { panel: after, first_row: first_test_row, active, horizons: &experiment.horizons };
    let (fits, cases) = experiment.plan()?;
    let finished = AtomicUsize::new(0);
    let overall =
        |stage, _| progress(stage, finished.load(Ordering::Relaxed) as f32 / fits.len().max(1) as f32);

    let run = |settings: &Settings| {
        let run = match adapt(dataset, settings, &overall)?.0.prior_state(&dataset.stations) {
            ModelState::Paper(state) => {
                test.run(Uncalibrated::new(state), &[&dataset.target], Point::Mean, &overall)
            }
            state => test.run(state, &[&dataset.target], Point::Median, &overall),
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
        ("hour-of-week-average", WeekAverage::new(active.len()), Point::Median),
        ("seasonal-naive", WeekAverage::seasonal_naive(active.len()), Point::Mean),
    ];
    let history: Vec<_> = dataset.source.iter().chain([&dataset.target]).collect();
    let baselines = baselines.into_par_iter().map(|(name, baseline, point)| {
        let run = test.run(baseline, &history, point, &overall)?;
        Ok(test.summarise(name.into(), 0.0, &[run], &dataset.stations))
    });
    let (scores, baselines) = rayon::join(run_all, || baselines.collect::<Result<_, ModelError>>());
    Ok(Evaluation { scores: scores?, baselines: baselines? })
}

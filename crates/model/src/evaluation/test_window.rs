//! Runs forecasters through an experiment's test window, and pools their scores.

use std::collections::BTreeMap;

use dockcast_domain::{stations::Station, time::date_of_day};

use super::{
    backtest::score_hour,
    forecaster::Forecaster,
    results::{HorizonScores, MethodScores, MonthScores, StationScores},
    scores::{PointForecast, Scorer, Scores},
};
use crate::{ModelError, Panel, Progress};

/// One forecaster's results.
pub struct Run {
    /// By year, month and index of the horizon.
    months: BTreeMap<(i16, i8, usize), Scorer>,
    stations: Vec<Scorer>,
    arrivals: Scorer,
}

/// The hours from the target's end to the test's end.
pub struct TestWindow<'a> {
    pub panel: &'a Panel,
    /// Earlier rows are seen, but not scored.
    pub first_row: usize,
    pub active: &'a [bool],
    pub horizons: &'a [u32],
}

impl TestWindow<'_> {
    /// Shows the forecaster `history`, and then scores it from every origin at every horizon.
    pub fn run(
        &self,
        mut forecaster: impl Forecaster,
        history: &[&Panel],
        point: PointForecast,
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
    pub fn summarise(
        &self,
        method: String,
        abnormal: f32,
        runs: &[Run],
        stations: &[Station],
    ) -> MethodScores {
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

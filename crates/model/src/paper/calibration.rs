//! Fits the scale and the ranges of served forecasts, on the target's last days.

use std::sync::Arc;

use dockcast_domain::time::DAY;
use ndarray::s;

use super::{
    model::{Calibration, PaperModel},
    rows::flow_counts,
    state::PaperState,
};
use crate::{Dataset, numerics::distribution::fit_dispersion};

const DAYS: usize = 7;
/// Hours between forecasts of the next hour. Five is prime to 24, so each hour of the day has its turn.
const NEXT_HOUR_EVERY: usize = 5;
const MOST_STATIONS: usize = 256;

/// One hour's actual and plainly forecast trips, for each station.
type Pairs = Vec<(f32, f32)>;

/// Replays the target, forecasting its last days both an hour and a day ahead. Returns the two calibrations
/// of each flow.
pub fn calibrate(model: &Arc<PaperModel>, dataset: &Dataset) -> Vec<[Calibration; 2]> {
    let (panel, day) = (&dataset.target, DAY as usize);
    let stride = dataset.stations.len().div_ceil(MOST_STATIONS);
    let active: Vec<_> = (0..dataset.stations.len()).map(|station| station % stride == 0).collect();
    let first = panel.covariates.len().saturating_sub(DAYS * day).max(day);
    let counts = [0, 1].map(|flow| flow_counts(panel, flow));
    // `[flow][horizon][hour]`
    let mut pairs = vec![[Vec::<Pairs>::new(), Vec::new()]; model.predictor.len()];
    let mut state = PaperState::new(model.clone(), &dataset.stations).uncalibrated();
    for (origin, covariates) in panel.covariates.iter().enumerate() {
        for (horizon, (hours, every)) in [(1, NEXT_HOUR_EVERY), (day, day)].into_iter().enumerate() {
            if origin < first || (origin - first) % every != 0 {
                continue;
            }
            let end = panel.covariates.len().min(origin + hours);
            let forecast = state.forecast(&panel.covariates[origin..end], &active);
            let flows = [Some(forecast.departures), forecast.arrivals].into_iter().flatten();
            for ((forecast, counts), pairs) in flows.zip(counts.iter().flatten()).zip(&mut pairs) {
                for (means, counts) in
                    forecast.mean.columns().into_iter().zip(counts.slice(s![origin..end, ..]).rows())
                {
                    let known = counts.iter().zip(means).step_by(stride).filter(|(count, _)| !count.is_nan());
                    pairs[horizon].push(known.map(|(&count, &mean)| (count, mean)).collect());
                }
            }
        }
        state.observe(covariates, counts.map(|counts| counts.map(|counts| counts.row(origin))));
    }
    let both = |[next, later]: &[Vec<Pairs>; 2]| {
        let (actual, forecast) = sum(&totals(next));
        let scale = ((actual + 1.0) / (forecast + 1.0)).min(100.0);
        [next, later].map(|hours| fit_ranges(hours, scale))
    };
    pairs.iter().map(both).collect()
}

fn fit_ranges(hours: &[Pairs], scale: f32) -> Calibration {
    let scaled = |&(actual, forecast): &(f32, f32)| (actual, scale * forecast);
    Calibration {
        scale,
        dispersion: fit_dispersion(hours.iter().flatten().map(scaled)),
        shared_variance: fit_dispersion(totals(hours).iter().map(scaled)).recip(),
    }
}

/// Each hour's sums over the stations.
fn totals(hours: &[Pairs]) -> Pairs {
    hours.iter().map(|pairs| sum(pairs)).collect()
}

fn sum(pairs: &[(f32, f32)]) -> (f32, f32) {
    pairs.iter().fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1))
}

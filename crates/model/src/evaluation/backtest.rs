//! Backtests with a rolling origin: forecast, then see the hour, then forecast again.

use dockcast_domain::time::DAY;
use ndarray::ArrayView1;

use super::{
    baseline::WeekAverage,
    forecaster::Forecaster,
    scores::{PointForecast, Scorer, Scores},
};
use crate::{FlowForecast, ModelState, Panel};

/// Scores one hour of a forecast, for each active station whose count is known.
pub(crate) fn score_hour<'a>(
    (forecast, hour): (&'a FlowForecast, usize),
    actual: ArrayView1<'a, f32>,
    active: &'a [bool],
    point: PointForecast,
) -> impl Iterator<Item = (usize, Scorer)> + 'a {
    let known = actual.into_iter().enumerate().filter(|&(station, count)| active[station] && !count.is_nan());
    known.map(move |(station, &count)| (station, Scorer::of(count, forecast.at(station, hour), point)))
}

/// Each hour's departures are forecast twice: one hour ahead, and from the start of its 24 hours of the test.
fn held_out(mut forecaster: impl Forecaster, test: &Panel, active: &[bool]) -> Scores {
    let (mut all, hours) = (Scorer::default(), test.covariates.len());
    for origin in 0..hours {
        let day = (origin % DAY as usize == 0).then_some(hours.min(origin + DAY as usize));
        for end in day.into_iter().chain([origin + 1]) {
            let forecast = forecaster.ahead(&test.covariates[origin..end], active).departures;
            for row in origin..end {
                let scored = score_hour(
                    (&forecast, row - origin),
                    test.departures.row(row),
                    active,
                    PointForecast::Median,
                );
                scored.for_each(|(_, one)| all.merge(&one));
            }
        }
        forecaster.see(test, origin);
    }
    all.scores()
}

/// Scores a model's departures on `test`, both an hour and up to a day ahead. `state` has seen everything
/// before `test`.
pub fn held_out_scores(state: ModelState, test: &Panel, active: &[bool]) -> Scores {
    held_out(state, test, active)
}

/// Scores the hour-of-week average as [`held_out_scores`] scores a model. It first sees `history`, oldest
/// first.
pub fn held_out_baseline(history: &[&Panel], test: &Panel, active: &[bool]) -> Scores {
    let mut average = WeekAverage::new(active.len());
    history.iter().for_each(|panel| average.see_all(panel));
    held_out(average, test, active)
}

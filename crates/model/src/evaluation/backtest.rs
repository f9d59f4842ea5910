//! Backtests with a rolling origin: forecast, then see the hour, then forecast again.

use ndarray::ArrayView1;

use super::{
    forecaster::Forecaster,
    scores::{PointForecast, Scorer},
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

/// Each local day of `test` that has counts, by its number, with the scores of its departures. Each hour is
/// forecast twice: one hour ahead, and from the start of its day.
pub(crate) fn held_out(mut forecaster: impl Forecaster, test: &Panel, active: &[bool]) -> Vec<(i32, Scorer)> {
    let (mut days, mut start) = (Vec::new(), 0);
    for hours in test.covariates.chunk_by(|a, b| a.day == b.day) {
        let (day, mut scorer) = (start..start + hours.len(), Scorer::default());
        for origin in day.clone() {
            for end in (origin == day.start).then_some(day.end).into_iter().chain([origin + 1]) {
                let forecast = forecaster.ahead(&test.covariates[origin..end], active).departures;
                for row in origin..end {
                    let scored = score_hour(
                        (&forecast, row - origin),
                        test.departures.row(row),
                        active,
                        PointForecast::Median,
                    );
                    scored.for_each(|(_, one)| scorer.merge(&one));
                }
            }
            forecaster.see(test, origin);
        }
        days.extend((scorer.scores().count > 0).then_some((hours[0].day, scorer)));
        start = day.end;
    }
    days
}

/// Scores a model's departures on each local day of `test` that has counts, both an hour ahead and from the start
/// of the day. `state` has seen everything before `test`. Days are numbered as in [`Covariates`](crate::Covariates).
pub fn held_out_days(state: ModelState, test: &Panel, active: &[bool]) -> Vec<(i32, Scorer)> {
    held_out(state, test, active)
}

//! Reads the years from which the seasons are learnt. Every hour's total is in memory already. The stations' counts
//! are read for a sample of days, so that more years cost no more.

use dockcast_domain::time::{ACCEPTED, Clock, DAY, Hour, Span};
use dockcast_model::{Covariates, SystemHour, Years};

use super::{FOUR_WEEKS, History, covariates, panels, screening};
use crate::error::Result;

/// The fewest and the most days in the sample. With all days, forecasts had under 0.1% less pinball loss than with
/// the most.
const SAMPLED_DAYS: [usize; 2] = [140, 280];
/// Between those, the sample has this many station-hours.
const SAMPLED_CELLS: usize = 7_000_000;
/// Stations have changed too much for days before the last three years to tell of their seasons.
const SAMPLED_SPAN: Hour = 1096 * DAY;
/// A day is in the sample by the fraction of its number times this, which spreads the sample evenly over the
/// weekdays and the year, and keeps it much the same from one adaptation to the next.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
/// The latitude, north or south, that is assumed where clocks change for the summer.
const TEMPERATE_LATITUDE: f64 = 42.0;

/// The usable hours before `end`. The sample has a column for each of the system's stations.
pub async fn read(history: &History, end: Hour) -> Result<Years> {
    let runs: Vec<Span> = history.screening.usable(Span::new(ACCEPTED.from, end)).collect();
    let usable = covariates::read_runs(history, &runs).await?;
    let (mut opened, mut closed): (Vec<Hour>, Vec<Hour>) = history
        .stations
        .iter()
        .filter_map(|station| station.departed)
        .map(|used| (used.from, used.to + FOUR_WEEKS))
        .unzip();
    opened.sort_unstable();
    closed.sort_unstable();
    let in_use =
        |hour: Hour| opened.partition_point(|&from| from <= hour) - closed.partition_point(|&to| to <= hour);

    let summaries = history.hours.iter().filter(|summary| history.screening.is_usable(summary.hour));
    let hours = usable.iter().zip(summaries).map(|(&covariates, summary)| {
        // A trip file names only the stations that had trips, while records name all that reported.
        let covered = if summary.trips_cover { in_use(summary.hour) } else { 0 };
        let stations = covered.max(summary.recorded_stations as usize) as f32;
        SystemHour { covariates, departures: screening::departures(summary) as f32, stations }
    });
    let hours = hours.filter(|hour| hour.stations > 0.0).collect();
    let sample = panels::of_days(history, sampled(&usable, history.stations.len())).await?;
    Ok(Years { latitude: latitude_of_zone(&history.clock, end), hours, sample: Some(sample) })
}

/// The hours of some whole days among the last of `usable`.
fn sampled(usable: &[Covariates], stations: usize) -> Vec<Covariates> {
    let since = usable.last().map_or(0, |last| last.hour - SAMPLED_SPAN);
    let recent = &usable[usable.partition_point(|covariates| covariates.hour <= since)..];
    let hours_within = |cells: usize| cells / stations.max(1);
    let [fewest, most] = SAMPLED_DAYS.map(|days| days * DAY as usize);
    let wanted = hours_within(SAMPLED_CELLS).clamp(fewest, most).min(hours_within(panels::MAX_PANEL_CELLS));
    let share = wanted as f64 / recent.len() as f64;
    recent
        .iter()
        .filter(|covariates| (f64::from(covariates.day) * GOLDEN_RATIO).fract() < share)
        .copied()
        .collect()
}

/// What a zone's summer time says of its hemisphere. None for a zone that keeps one time all year.
fn latitude_of_zone(clock: &Clock, at: Hour) -> Option<f64> {
    let offset = |month| {
        let date = jiff::civil::date(clock.date(at).year(), month, 15);
        clock.zone().to_offset(clock.start(clock.midnight(date)))
    };
    Some(offset(7).cmp(&offset(1)))
        .filter(|order| order.is_ne())
        .map(|order| f64::from(order as i8) * TEMPERATE_LATITUDE)
}

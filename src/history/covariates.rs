//! What is known about hours beforehand: the clock, the calendar and the weather.

use std::collections::BTreeMap;

use dockcast_domain::{
    calendar::{CalendarDay, DayKind, us_holidays},
    time::{Span, day_number, hull},
};
use dockcast_model::Covariates;
use jiff::civil::Date;

use super::History;
use crate::{error::Result, store};

/// The holidays and events within `span`. An uploaded day replaces a built-in one.
pub async fn calendar(history: &History, span: Span) -> Result<BTreeMap<Date, CalendarDay>> {
    let (first, last) = (history.clock.date(span.from), history.clock.date(span.to - 1));
    // New Year's Day may be observed on the last day of the year before.
    let years = (first.year()..=last.year() + 1).filter(|_| history.system.us_holidays);
    let built_in = years.flat_map(us_holidays).filter(|day| (first..=last).contains(&day.date));
    let uploaded = store::calendar::list(&history.pool, history.system.id, first, last).await?;
    Ok(built_in.chain(uploaded).map(|day| (day.date, day)).collect())
}

/// An entry for each hour of `span`.
pub async fn read(history: &History, span: Span) -> Result<Vec<Covariates>> {
    read_runs(history, &[span]).await
}

/// An entry for each hour of `runs`, which ascend.
pub async fn read_runs(history: &History, runs: &[Span]) -> Result<Vec<Covariates>> {
    let Some(span) = hull(runs.first().copied(), runs.last().copied()) else { return Ok(Vec::new()) };
    let calendar = calendar(history, span).await?;
    let mut weather = vec![[f32::NAN; 2]; span.len() + 1];
    for row in
        store::weather::list(&history.pool, history.system.id, Span::new(span.from, span.to + 1)).await?
    {
        weather[(row.hour - span.from) as usize] =
            [row.temperature_c, row.precipitation_mm].map(|value| value.unwrap_or(f32::NAN));
    }
    let covariates = runs.iter().flat_map(|run| run.hours()).map(|hour| {
        let (local, weather) = (history.clock.local(hour), &weather[(hour - span.from) as usize..]);
        let kind = calendar.get(&local.date()).map(|day| day.kind);
        Covariates {
            hour,
            day: day_number(local.date()),
            hour_of_day: local.hour() as u8,
            weekday: local.weekday().to_monday_zero_offset() as u8,
            holiday: matches!(kind, Some(DayKind::Holiday)),
            event: matches!(kind, Some(DayKind::Event)),
            temperature_c: weather[0][0],
            precipitation_mm: weather[0][1],
            next_precipitation_mm: weather[1][1],
        }
    });
    Ok(covariates.collect())
}

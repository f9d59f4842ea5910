//! Past demand as the model sees it, summed over stations.

use axum::{Json, extract::State, response::Response};
use dockcast_domain::time::{LocalTime, Span, WEEK, Window};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    extract::{AppState, Bounds, Path, Query, Selection, SystemPath},
    listing::{Page, Paging, rounded},
};
use crate::{
    error::Result,
    history::{History, aggregates, season},
};

#[derive(Serialize, ToSchema)]
pub struct PastHour {
    hour: LocalTime,
    /// Null where the hour is not covered or is implausible, or the stations were closed.
    departures: Option<u64>,
    arrivals: Option<u64>,
}

/// List past hours, for the system or some stations
///
/// Every hour of the window, with zeros told from unknowns. By default, the last week of data.
#[utoipa::path(get, path = "/v1/systems/{system}/history", tag = "data", params(SystemPath, Bounds, Selection, Paging),
    responses((status = OK, description = "Oldest first", content((Page<PastHour> = "application/json"), (String = "text/csv")))))]
pub async fn list_history(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(bounds): Query<Bounds>,
    Query(selection): Query<Selection>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.history(&path.system).await?;
    let _memory = app.large_reads.wait().await;
    let span =
        bounds.short_span(&history.clock, Span::new(history.recent().to - WEEK, history.recent().to))?;
    let hours = aggregates::hourly_sums(&history, span, selection.find(&history.stations)?.as_deref())
        .await?
        .into_iter();
    let hours = hours.map(|(at, [departures, arrivals])| PastHour {
        hour: history.clock.show(at.hour),
        departures,
        arrivals,
    });
    paging.answer(hours.collect(), "hour,departures,arrivals")
}

/// Mean trips in each of the week's 168 hours, from Monday 00:00; null where there is no data.
#[derive(Serialize, ToSchema)]
pub struct WeekProfile {
    window: Window,
    departures: Vec<Option<f32>>,
    arrivals: Vec<Option<f32>>,
}

#[derive(Serialize, ToSchema)]
pub struct Pattern {
    /// The last four weeks of data.
    recent: Option<WeekProfile>,
    /// The same season in the latest earlier year that has it.
    earlier: Option<WeekProfile>,
}

async fn profile(
    history: &History,
    span: Option<Span>,
    stations: Option<&[usize]>,
) -> Result<Option<WeekProfile>> {
    let Some(span) = span else { return Ok(None) };
    let means = aggregates::weekly_means(history, span, stations).await?;
    let [departures, arrivals] = means.map(|means| means.into_iter().map(|mean| mean.map(rounded)).collect());
    Ok(Some(WeekProfile { window: history.clock.window(span), departures, arrivals }))
}

/// Get the weekly pattern, this year and last
#[utoipa::path(get, path = "/v1/systems/{system}/pattern", tag = "data", params(SystemPath, Selection),
    responses((status = OK, description = "The pattern", body = Pattern)))]
pub async fn get_pattern(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(selection): Query<Selection>,
) -> Result<Json<Pattern>> {
    let history = app.systems.history(&path.system).await?;
    let _memory = app.large_reads.wait().await;
    let (stations, recent) = (selection.find(&history.stations)?, history.extent(history.recent()));
    let earlier = recent.and_then(|recent| season::earlier(&history, recent));
    let stations = stations.as_deref();
    let (recent, earlier) =
        tokio::try_join!(profile(&history, recent, stations), profile(&history, earlier, stations))?;
    Ok(Json(Pattern { recent, earlier }))
}

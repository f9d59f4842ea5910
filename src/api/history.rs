//! Past demand as the model sees it, summed over stations.

use axum::{Json, extract::State, response::Response};
use dockcast_domain::time::{LocalTime, Span, WEEK, Window};
use dockcast_model::Covariates;
use ndarray::Array2;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    AppState,
    extract::{Bounds, Path, Query, Selection, SystemPath},
    listing::{Page, Paging, rounded},
};
use crate::{
    error::{Error, Result},
    forecast::View,
    jobs::windows,
};

#[derive(Serialize, ToSchema)]
pub struct PastHour {
    hour: LocalTime,
    /// Null where the hour is not covered, or the stations were closed.
    departures: Option<u64>,
    arrivals: Option<u64>,
}

/// By hour: its moment, and the sums of the departures and arrivals that are known.
async fn sums(
    view: &View,
    span: Span,
    stations: Option<&[usize]>,
) -> Result<Vec<(Covariates, [Option<u64>; 2])>> {
    let panel = view.period(span).await?.panel;
    let all: Vec<_> = (0..view.roster.size()).collect();
    let sum = |counts: &Array2<f32>, row: usize| {
        let counts = stations.unwrap_or(&all).iter().map(|&station| counts[[row, station]]);
        counts.filter(|count| !count.is_nan()).map(|count| count as u64).reduce(|a, b| a + b)
    };
    let flows = [Some(&panel.departures), panel.arrivals.as_ref()];
    let rows = panel.covariates.iter().enumerate();
    Ok(rows.map(|(row, &moment)| (moment, flows.map(|counts| sum(counts?, row)))).collect())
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
    let view = app.live.view(&path.system).await?;
    let _memory = app.large_reads.acquire().await.map_err(Error::internal)?;
    let span = bounds.short_span(&view.clock, Span::new(view.recent().to - WEEK, view.recent().to))?;
    let hours = sums(&view, span, selection.find(&view.roster)?.as_deref()).await?.into_iter();
    let hours = hours.map(|(at, [departures, arrivals])| PastHour {
        hour: view.clock.show(at.hour),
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

async fn profile(view: &View, span: Option<Span>, stations: Option<&[usize]>) -> Result<Option<WeekProfile>> {
    let Some(span) = span else { return Ok(None) };
    let hours = sums(view, span, stations).await?;
    let [departures, arrivals] = [0, 1].map(|flow| {
        let mut slots = [(0, 0); WEEK as usize];
        for (moment, count) in hours.iter().filter_map(|(moment, counts)| Some((moment, counts[flow]?))) {
            let (trips, hours) =
                &mut slots[usize::from(moment.weekday) * 24 + usize::from(moment.hour_of_day)];
            (*trips, *hours) = (*trips + count, *hours + 1);
        }
        slots.map(|(trips, hours)| (hours > 0).then(|| rounded(trips as f32 / hours as f32))).to_vec()
    });
    Ok(Some(WeekProfile { window: view.clock.window(span), departures, arrivals }))
}

/// Get the weekly pattern, this year and last
#[utoipa::path(get, path = "/v1/systems/{system}/pattern", tag = "data", params(SystemPath, Selection),
    responses((status = OK, description = "The pattern", body = Pattern)))]
pub async fn get_pattern(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(selection): Query<Selection>,
) -> Result<Json<Pattern>> {
    let view = app.live.view(&path.system).await?;
    let _memory = app.large_reads.acquire().await.map_err(Error::internal)?;
    let (stations, recent) = (selection.find(&view.roster)?, view.extent(view.recent()).await?);
    let earlier = match recent {
        Some(recent) => windows::source(&view, None, recent).await?,
        None => None,
    };
    let stations = stations.as_deref();
    let (recent, earlier) =
        tokio::try_join!(profile(&view, recent, stations), profile(&view, earlier, stations))?;
    Ok(Json(Pattern { recent, earlier }))
}

//! Which days and stations have data, and which days are special.

use axum::{extract::State, response::Response};
use dockcast_domain::{
    calendar::DayKind,
    time::{ACCEPTED, DAY, Span},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    AppState,
    extract::{Bounds, Path, Query, SystemPath},
    listing::{Page, Paging},
};
use crate::{
    error::{Error, Result},
    store,
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DayCoverage {
    #[schema(format = Date)]
    pub date: String,
    /// 23, 24 or 25.
    pub hours: usize,
    pub covered_hours: usize,
    /// Each hour's total from records or, where that is more, from trips.
    pub departures: i64,
}

/// List the days, and how much of each is covered
///
/// From the first day with a stored count to the last, gaps included.
#[utoipa::path(get, path = "/v1/systems/{system}/coverage", tag = "data", params(SystemPath, Bounds, Paging),
    responses((status = OK, description = "Oldest first", content((Page<DayCoverage> = "application/json"), (String = "text/csv")))))]
pub async fn list_days(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(bounds): Query<Bounds>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let view = app.live.view(&path.system).await?;
    let hours =
        store::counts::summaries(&app.pool, view.system.id, bounds.span(&view.clock, ACCEPTED)?).await?;
    let (mut rest, mut days) = (&hours[..], Vec::new());
    let mut start = hours.first().map_or(0, |first| first.hour);
    while !rest.is_empty() {
        let day = view.clock.day_around(start);
        start = day.to.max(start + 1);
        let within;
        (within, rest) = rest.split_at(rest.partition_point(|hour| hour.hour < start));
        days.push(DayCoverage {
            date: view.clock.date(day.from).to_string(),
            hours: day.len(),
            covered_hours: within.iter().filter(|hour| hour.covered).count(),
            departures: within.iter().map(|hour| hour.trips.max(hour.recorded)).sum(),
        });
    }
    paging.answer(days, "date,hours,covered_hours,departures")
}

#[derive(Serialize, ToSchema)]
pub struct StationCoverage {
    station_id: String,
    name: Option<String>,
    /// Hours in which it was open and its count is known, zeros included.
    known_hours: usize,
    departures: u64,
    /// By local day from the window's first; null where nothing is known.
    daily_departures: Vec<Option<u32>>,
}

/// List the stations that have data in a window
///
/// By default, the last four weeks of data.
#[utoipa::path(get, path = "/v1/systems/{system}/coverage/stations", tag = "data", params(SystemPath, Bounds, Paging),
    responses((status = OK, description = "The stations", content((Page<StationCoverage> = "application/json"), (String = "text/csv")))))]
pub async fn list_station_coverage(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(bounds): Query<Bounds>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let view = app.live.view(&path.system).await?;
    let _memory = app.large_reads.acquire().await.map_err(Error::internal)?;
    let panel = view.period(bounds.short_span(&view.clock, view.recent())?).await?.panel;
    let (first_day, last_day) = (panel.covariates[0].day, panel.covariates[panel.covariates.len() - 1].day);
    let blank = |(index, station): (usize, &dockcast_domain::stations::Station)| StationCoverage {
        station_id: view.roster.id(index).into(),
        name: station.name.clone(),
        known_hours: 0,
        departures: 0,
        daily_departures: vec![None; (last_day - first_day + 1) as usize],
    };
    let mut stations: Vec<_> = view.roster.stations.iter().enumerate().map(blank).collect();
    for (moment, counts) in panel.covariates.iter().zip(panel.departures.outer_iter()) {
        for (station, &count) in stations.iter_mut().zip(counts).filter(|(_, count)| !count.is_nan()) {
            (station.known_hours, station.departures) =
                (station.known_hours + 1, station.departures + count as u64);
            let day = &mut station.daily_departures[(moment.day - first_day) as usize];
            *day = Some(day.unwrap_or(0).saturating_add(count as u32));
        }
    }
    stations.retain(|station| station.known_hours > 0);
    paging.answer(stations, "station_id,name,known_hours,departures")
}

#[derive(Serialize, ToSchema)]
pub struct SpecialDay {
    #[schema(format = Date)]
    date: String,
    kind: DayKind,
    name: String,
}

/// List holidays and events
///
/// Uploaded and built in. By default, from the start of the data to a year after its end.
#[utoipa::path(get, path = "/v1/systems/{system}/calendar", tag = "data", params(SystemPath, Bounds, Paging),
    responses((status = OK, description = "Oldest first", content((Page<SpecialDay> = "application/json"), (String = "text/csv")))))]
pub async fn list_calendar(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(bounds): Query<Bounds>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let view = app.live.view(&path.system).await?;
    let data = view.data.unwrap_or(view.recent());
    let days = view.calendar(bounds.span(&view.clock, Span::new(data.from, data.to + 366 * DAY))?).await?;
    let days = days.into_values().map(|day| SpecialDay {
        date: day.date.to_string(),
        kind: day.kind,
        name: day.name,
    });
    paging.answer(days.collect(), "date,kind,name")
}

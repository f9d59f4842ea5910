//! Which days and stations have data.

use axum::{extract::State, response::Response};
use dockcast_domain::time::ACCEPTED;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    extract::{AppState, Bounds, Path, Query, SystemPath},
    listing::{Page, Paging},
};
use crate::{error::Result, history::aggregates};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DayCoverage {
    #[schema(format = Date)]
    pub date: String,
    /// 23, 24 or 25.
    pub hours: usize,
    pub covered_hours: usize,
    /// Covered hours that are held back as implausible.
    pub implausible_hours: usize,
    /// Hours in a declared closure of the whole system.
    pub closed_hours: usize,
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
    let history = app.systems.history(&path.system).await?;
    let days = aggregates::daily_sums(&history, bounds.span(&history.clock, ACCEPTED)?);
    let days = days.into_iter().map(|sum| DayCoverage {
        date: history.clock.date(sum.day.from).to_string(),
        hours: sum.day.len(),
        covered_hours: sum.covered_hours,
        implausible_hours: sum.implausible_hours,
        closed_hours: sum.closed_hours,
        departures: sum.departures,
    });
    paging.answer(days.collect(), "date,hours,covered_hours,departures,implausible_hours,closed_hours")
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
    let history = app.systems.history(&path.system).await?;
    let _memory = app.large_reads.wait().await;
    let sums =
        aggregates::station_sums(&history, bounds.short_span(&history.clock, history.recent())?).await?;
    let known = history.stations.iter().zip(sums).filter(|(_, sum)| sum.known_hours > 0);
    let stations = known.map(|(station, sum)| StationCoverage {
        station_id: station.id().into(),
        name: station.name.clone(),
        known_hours: sum.known_hours,
        departures: sum.departures,
        daily_departures: sum.daily_departures,
    });
    paging.answer(stations.collect(), "station_id,name,known_hours,departures")
}

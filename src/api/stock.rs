//! Stock risk.

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use dockcast_domain::time::{LocalTime, Span, WEEK};
use dockcast_model::stock::{Risk, StockLevel};
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    extract::{AppState, Path, Query, StationPath, SystemPath},
    forecasts::Horizon,
    listing,
    listing::{Paging, rounded},
};
use crate::{
    compute,
    error::Result,
    history::History,
    serving::{ServedForecast, basis::Basis, stock},
    store,
};

/// `closed`: the feed says that it is not installed, or not renting. `unreported`: no feed has given its stock.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum StockStatus {
    Open,
    Closed,
    Unreported,
}

/// The risks need a reported stock and a forecast of arrivals. The target range needs only a capacity and that forecast.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct StockRisk {
    pub station_id: String,
    pub name: Option<String>,
    pub status: StockStatus,
    pub capacity: Option<u32>,
    pub bikes: Option<i32>,
    pub reported_at: Option<LocalTime>,
    /// How old the stock figure is now.
    pub age_minutes: Option<i64>,
    /// The chance that it is empty at some time within the hours.
    pub p_empty: Option<f32>,
    pub p_full: Option<f32>,
    /// The median time at which it runs empty, if it does.
    pub empty_at: Option<LocalTime>,
    pub full_at: Option<LocalTime>,
    /// Expected riders who find no bike.
    pub lost_rentals: Option<f32>,
    /// Expected riders who find no dock.
    pub lost_returns: Option<f32>,
    /// The range of stock that keeps those losses near their minimum.
    pub target_low: Option<u32>,
    pub target_high: Option<u32>,
    /// To reach that range; negative to take bikes away.
    pub bikes_to_add: Option<i32>,
}

/// Bikes at the end of an hour.
#[derive(Serialize, ToSchema)]
pub struct ProjectedStock {
    at: LocalTime,
    mean: f32,
    p10: u32,
    p90: u32,
}

fn assess(
    history: &History,
    forecast: &ServedForecast,
    station: usize,
    hours: usize,
) -> (StockRisk, Vec<StockLevel>) {
    let (report, assessed) = (
        history.stations.stock[station].as_ref(),
        stock::assess(&history.stations, forecast, station, hours),
    );
    let (target, risk) = assessed.assessment.map(|assessment| (assessment.target, assessment.risk)).unzip();
    let risk = risk.flatten();
    let time = |hours: f32| {
        history.clock.show_instant(
            history.clock.start(forecast.from) + SignedDuration::from_mins((hours * 60.0) as i64),
        )
    };
    let of_risk = |field: fn(&Risk) -> f32| risk.as_ref().map(|risk| rounded(field(risk)));
    let answer = StockRisk {
        station_id: history.stations.id(station).into(),
        name: history.stations[station].name.clone(),
        status: match report {
            None => StockStatus::Unreported,
            Some(report) if report.installed && report.renting => StockStatus::Open,
            Some(_) => StockStatus::Closed,
        },
        capacity: assessed.capacity,
        bikes: report.map(|report| report.bikes),
        reported_at: report.map(|report| history.clock.show_instant(report.reported_at)),
        age_minutes: report
            .map(|report| Timestamp::now().duration_since(report.reported_at.0).as_mins().max(0)),
        p_empty: of_risk(|risk| risk.p_empty),
        p_full: of_risk(|risk| risk.p_full),
        empty_at: risk.as_ref().and_then(|risk| risk.empty_in_hours).map(time),
        full_at: risk.as_ref().and_then(|risk| risk.full_in_hours).map(time),
        lost_rentals: of_risk(|risk| risk.lost_rentals),
        lost_returns: of_risk(|risk| risk.lost_returns),
        target_low: target.map(|[low, _]| low),
        target_high: target.map(|[_, high]| high),
        bikes_to_add: risk.as_ref().map(|risk| risk.bikes_to_add),
    };
    (answer, risk.map(|risk| risk.projected).unwrap_or_default())
}

/// The chance of either fate, to the nearest percent, and then the riders who would be lost.
fn urgency(station: &StockRisk) -> (f32, f32) {
    let chance =
        station.p_empty.zip(station.p_full).map_or(-1.0, |(empty, full)| (100.0 * empty.max(full)).round());
    (chance, station.lost_rentals.unwrap_or(0.0) + station.lost_returns.unwrap_or(0.0))
}

#[derive(Serialize, ToSchema)]
pub struct StockPage<'a> {
    #[serde(flatten)]
    basis: &'a Basis,
    /// False for a system with departures only, whose stock cannot be projected.
    has_arrivals: bool,
    items: Vec<StockRisk>,
    next: Option<i64>,
}

/// Rank the active stations by their risk of running empty or full
///
/// Each station's latest reported stock is taken as its stock at `from`.
#[utoipa::path(get, path = "/v1/systems/{system}/stock", tag = "forecasts", params(SystemPath, Horizon, Paging),
    responses((status = OK, description = "Most at risk first", content((StockPage = "application/json"), (String = "text/csv")))))]
pub async fn list_stock(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(horizon): Query<Horizon>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let history = forecaster.history.clone();
    let query = horizon.query(&history)?;
    let forecast = forecaster.forecast(query).await?;
    let _turn = app.large_reads.wait().await;
    let respond = move || {
        let stations = forecast.active_stations().into_par_iter();
        let mut stations: Vec<_> =
            stations.map(|station| assess(&history, &forecast, station, query.hours).0).collect();
        stations.sort_by(|a, b| {
            let (a, b) = (urgency(a), urgency(b));
            b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1))
        });
        if paging.is_csv() {
            let columns = "station_id,name,status,capacity,bikes,reported_at,age_minutes,p_empty,p_full,empty_at,full_at,\
                           lost_rentals,lost_returns,target_low,target_high,bikes_to_add";
            return listing::table(&stations, columns);
        }
        let (page, has_arrivals) = (paging.cut(stations)?, forecast.flows.arrivals.is_some());
        Ok(Json(StockPage { basis: &forecast.basis, has_arrivals, items: page.items, next: page.next })
            .into_response())
    };
    compute::in_background(respond).await?
}

/// The last report of an hour.
#[derive(Serialize, ToSchema)]
pub struct PastStock {
    hour: LocalTime,
    bikes: i32,
    docks: Option<i32>,
}

#[derive(Serialize, ToSchema)]
pub struct StationStock<'a> {
    #[serde(flatten)]
    basis: &'a Basis,
    #[serde(flatten)]
    risk: StockRisk,
    projected: Vec<ProjectedStock>,
    /// The week up to `from`.
    history: Vec<PastStock>,
}

/// Project one station's stock
#[utoipa::path(get, path = "/v1/systems/{system}/stations/{station}/stock", tag = "forecasts", params(StationPath, Horizon),
    responses((status = OK, description = "Its risk, its projected stock and its recent stock", body = StationStock)))]
pub async fn get_station_stock(
    State(app): AppState,
    Path(path): Path<StationPath>,
    Query(horizon): Query<Horizon>,
) -> Result<Response> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let history = forecaster.history.clone();
    let (query, station) = (horizon.query(&history)?, history.stations.find(&path.station)?);
    let (forecast, _) = forecaster.forecast_with(query, station).await?;
    let (ids, week) = (&history.stations[station].ids, Span::new(query.from - WEEK, query.from + 1));
    let past = store::stock::history(&app.pool, history.system.id, ids, week).await?;
    let respond = move || {
        let past = past.into_iter().map(|(hour, bikes, docks)| PastStock {
            hour: history.clock.show(hour),
            bikes,
            docks,
        });
        let (risk, levels) = assess(&history, &forecast, station, query.hours);
        let projected = (query.from + 1..).zip(levels).map(|(hour, level)| ProjectedStock {
            at: history.clock.show(hour),
            mean: rounded(level.mean),
            p10: level.p10,
            p90: level.p90,
        });
        let (projected, history) = (projected.collect(), past.collect());
        Json(StationStock { basis: &forecast.basis, risk, projected, history }).into_response()
    };
    compute::briefly(respond).await
}

//! Stock risk.

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use dockcast_domain::time::LocalTime;
use dockcast_model::stock::{Risk, Room};
use jiff::SignedDuration;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    basis,
    extract::{AppState, Path, Query, StationPath, SystemPath},
    forecasts::checked_hours,
    listing::{Paging, rounded},
};
use crate::{
    compute,
    error::Result,
    history::History,
    serving::{
        basis::Basis,
        stock::{Outlook, StationState, StockQuery, StockStatus},
    },
};

const COLUMNS: &str = "station_id,name,status,capacity,bikes,reported_at,age_minutes,p_empty,p_full,empty_at,full_at,\
                       lost_rentals,lost_returns,target_low,target_high,bikes_to_add,\
                       projected_bikes,unlimited,returning,why_no_risk,riders_saved";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct StockHorizon {
    /// Any minute, past or future. By default this one or, where counts and stock are both over 45 days old, the end of the counts.
    #[param(example = "2025-03-08")]
    from: Option<String>,
    /// How many hours from then; 24 by default.
    #[param(minimum = 1, maximum = 168)]
    hours: Option<usize>,
    /// The model to ask; by default, the champion.
    model: Option<i64>,
}

impl StockHorizon {
    fn query(&self, history: &History, station: Option<usize>) -> Result<StockQuery> {
        let from = self.from.as_deref().map(|from| history.clock.parse_instant("from", from)).transpose()?;
        Ok(StockQuery { model: self.model, from, hours: checked_hours(self.hours)?, station })
    }
}

/// The risks need a usable report and a forecast of arrivals. The target range needs only a capacity and that forecast.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct StockRisk {
    pub station_id: String,
    pub name: Option<String>,
    pub status: StockStatus,
    pub capacity: Option<u32>,
    /// In its last report at or before `from`.
    pub bikes: Option<u32>,
    pub reported_at: Option<LocalTime>,
    /// From that report to `from`.
    pub age_minutes: Option<i64>,
    /// The chance that it is empty at some time within the hours.
    pub p_empty: Option<f32>,
    pub p_full: Option<f32>,
    /// The median time at which it runs empty, if it does. It is `from` if it is likely to be empty already.
    pub empty_at: Option<LocalTime>,
    pub full_at: Option<LocalTime>,
    /// Expected riders who find no bike.
    pub lost_rentals: Option<f32>,
    /// Expected riders who find no dock.
    pub lost_returns: Option<f32>,
    /// Of those, the riders who would be served if a van set the best stock at `from`.
    pub riders_saved: Option<f32>,
    /// The range of stock that keeps those losses near their minimum.
    pub target_low: Option<u32>,
    /// Null where the room is unlimited.
    pub target_high: Option<u32>,
    /// To bring `projected_bikes` into that range; negative to take bikes away.
    pub bikes_to_add: Option<i32>,
    /// The median stock at `from`, as projected from the report.
    pub projected_bikes: Option<u32>,
    /// It is never full: it is virtual, has valet service, or has no count of docks.
    pub unlimited: bool,
    /// False where the feed says that it takes no bikes back. It then receives none.
    pub returning: bool,
    /// For people. Null where there is a risk.
    pub why_no_risk: Option<String>,
}

impl StockRisk {
    fn new(outlook: &Outlook, station: &StationState) -> Self {
        let History { clock, stations, .. } = &*outlook.history;
        let assessment = outlook.assess(station);
        let risk = assessment.as_ref().and_then(|assessment| assessment.risk.as_ref());
        let time =
            |hours: f32| clock.show_instant(outlook.from + SignedDuration::from_mins((hours * 60.0) as i64));
        let of_risk = |field: fn(&Risk) -> f32| risk.map(|risk| rounded(field(risk)));
        Self {
            station_id: stations.id(station.index).into(),
            name: stations[station.index].name.clone(),
            status: station.status,
            capacity: station.capacity,
            bikes: station.bikes,
            reported_at: station.reported_at.map(|at| clock.show_instant(at)),
            age_minutes: station.age.map(|age| age.as_mins()),
            p_empty: of_risk(|risk| risk.p_empty),
            p_full: of_risk(|risk| risk.p_full),
            empty_at: risk.and_then(|risk| risk.empty_in_hours).map(time),
            full_at: risk.and_then(|risk| risk.full_in_hours).map(time),
            lost_rentals: of_risk(|risk| risk.lost_rentals),
            lost_returns: of_risk(|risk| risk.lost_returns),
            riders_saved: of_risk(|risk| risk.riders_saved),
            target_low: assessment.as_ref().map(|assessment| assessment.target_low),
            target_high: assessment.as_ref().and_then(|assessment| assessment.target_high),
            bikes_to_add: risk.map(|risk| risk.bikes_to_add),
            projected_bikes: risk.map(|risk| risk.bikes),
            unlimited: station.room == Some(Room::Unlimited),
            returning: station.is_returning(),
            why_no_risk: outlook.why_no_risk(station),
        }
    }

    /// The riders whom a visit would save, to the nearest tenth, and then the chance of either fate.
    fn urgency(&self) -> (f32, f32) {
        let chance = self.p_empty.zip(self.p_full).map_or(0.0, |(empty, full)| empty.max(full));
        (self.riders_saved.map_or(-1.0, |riders| (10.0 * riders).round()), chance)
    }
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

/// Rank the active stations by the riders whom a visit would save
///
/// Each has its risk of running empty or full, under the demand that is forecast.
/// Its last report at or before `from` is projected from its own time to `from`. With `format=csv`, the last
/// columns and the `Dockcast-` headers say what the answer rests on, as they do for forecasts.
#[utoipa::path(get, path = "/v1/systems/{system}/stock", tag = "forecasts", params(SystemPath, StockHorizon, Paging),
    responses((status = OK, description = "Most worth a visit first", content((StockPage = "application/json"), (String = "text/csv")))))]
pub async fn list_stock(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(horizon): Query<StockHorizon>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let outlook = Outlook::load(&forecaster, horizon.query(&forecaster.history, None)?).await?;
    let _turn = app.large_reads.wait().await;
    let respond = move || {
        let mut stations: Vec<_> =
            outlook.stations.par_iter().map(|station| StockRisk::new(&outlook, station)).collect();
        stations.sort_by(|a, b| {
            let (a, b) = (a.urgency(), b.urgency());
            b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1))
        });
        if paging.is_csv() {
            return basis::table(&outlook.basis, &stations, COLUMNS);
        }
        let (page, has_arrivals) = (paging.cut(stations)?, outlook.has_arrivals());
        Ok(Json(StockPage { basis: &outlook.basis, has_arrivals, items: page.items, next: page.next })
            .into_response())
    };
    compute::in_background(respond).await?
}

/// Bikes at one time.
#[derive(Serialize, ToSchema)]
pub struct ProjectedStock {
    at: LocalTime,
    mean: f32,
    p10: u32,
    p90: u32,
}

/// The last report of an hour.
#[derive(Serialize, ToSchema)]
pub struct PastStock {
    hour: LocalTime,
    reported_at: LocalTime,
    bikes: i32,
    docks: Option<i32>,
}

#[derive(Serialize, ToSchema)]
pub struct StationStock<'a> {
    #[serde(flatten)]
    basis: &'a Basis,
    #[serde(flatten)]
    risk: StockRisk,
    /// The stock at `from`. The older the report, the wider its range.
    start: Option<ProjectedStock>,
    /// One hour after `from`, two hours after, and so on.
    projected: Vec<ProjectedStock>,
    /// The week up to `from`, without the hours in which it was not reporting.
    history: Vec<PastStock>,
}

/// Project one station's stock
#[utoipa::path(get, path = "/v1/systems/{system}/stations/{station}/stock", tag = "forecasts", params(StationPath, StockHorizon),
    responses((status = OK, description = "Its risk, its projected stock and its recent stock", body = StationStock)))]
pub async fn get_station_stock(
    State(app): AppState,
    Path(path): Path<StationPath>,
    Query(horizon): Query<StockHorizon>,
) -> Result<Response> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let station = forecaster.history.stations.find(&path.station)?;
    let outlook = Outlook::load(&forecaster, horizon.query(&forecaster.history, Some(station))?).await?;
    let past = outlook.past(&outlook.stations[0]).await?;
    let respond = move || {
        let (clock, station) = (&outlook.history.clock, &outlook.stations[0]);
        let history = past.into_iter().map(|past| PastStock {
            hour: clock.show(past.hour),
            reported_at: clock.show_instant(past.reported_at),
            bikes: past.bikes,
            docks: past.docks,
        });
        let mut levels = outlook.project(station).into_iter().map(|(at, level)| ProjectedStock {
            at: clock.show_instant(at),
            mean: rounded(level.mean),
            p10: level.p10,
            p90: level.p90,
        });
        let (risk, start) = (StockRisk::new(&outlook, station), levels.next());
        let (projected, history) = (levels.collect(), history.collect());
        Json(StationStock { basis: &outlook.basis, risk, start, projected, history }).into_response()
    };
    compute::briefly(respond).await
}

//! Stations, and the merges that keep their identity.

use axum::{Json, extract::State, http::StatusCode, response::Response};
use dockcast_domain::{stations::Decision, time::Window};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    body::JsonBody,
    extract::{AppState, Caller, ItemPath, Path, Query, StationPath, SystemPath},
    listing::{Page, Paging},
};
use crate::{
    error::{Error, Result},
    history::{History, districts},
    imports,
    store::Change,
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Station {
    pub station_id: String,
    /// The other ids that it answers to.
    pub aliases: Vec<String>,
    pub name: Option<String>,
    pub lat: Option<f64>,
    pub lon: Option<f64>,
    pub capacity: Option<u32>,
    /// From a station list's `district` column, or else a feed's `region_id`.
    pub district: Option<String>,
    /// In use in the last four weeks of data, or installed according to a feed.
    pub active: bool,
    /// From its first to its last departure or record.
    pub used: Option<Window>,
}

impl Station {
    fn new(history: &History, index: usize, active: &[bool], districts: &[Option<String>]) -> Self {
        let station = &history.stations[index];
        Self {
            station_id: station.ids[0].clone(),
            aliases: station.ids[1..].to_vec(),
            name: station.name.clone(),
            lat: station.position.map(|[lat, _]| lat),
            lon: station.position.map(|[_, lon]| lon),
            capacity: station.capacity,
            district: districts[index].clone(),
            active: active[index],
            used: station.departed.map(|span| history.clock.window(span)),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Scope {
    /// Also list stations that are not active: closed ones, and other networks' that trips end at.
    all: Option<bool>,
}

/// List the active stations
#[utoipa::path(get, path = "/v1/systems/{system}/stations", tag = "stations", params(SystemPath, Scope, Paging),
    responses((status = OK, description = "The stations", content((Page<Station> = "application/json"), (String = "text/csv")))))]
pub async fn list_stations(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(scope): Query<Scope>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let history = forecaster.history.clone();
    let (active, districts) = (forecaster.active().await?, districts::by_station(&history).await?);
    let listed = (0..active.len()).filter(|&index| active[index] || scope.all == Some(true));
    paging.answer(
        listed.map(|index| Station::new(&history, index, active, &districts)).collect(),
        "station_id,name,lat,lon,capacity,active,district",
    )
}

/// Get a station
#[utoipa::path(get, path = "/v1/systems/{system}/stations/{station}", tag = "stations", params(StationPath),
    responses((status = OK, description = "The station", body = Station)))]
pub async fn get_station(State(app): AppState, Path(path): Path<StationPath>) -> Result<Json<Station>> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let history = forecaster.history.clone();
    let (station, districts) =
        (history.stations.find(&path.station)?, districts::by_station(&history).await?);
    Ok(Json(Station::new(&history, station, forecaster.active().await?, &districts)))
}

/// A link that makes two ids one station.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Merge {
    pub id: usize,
    pub station_id: String,
    pub name: Option<String>,
    pub into: String,
    pub into_name: Option<String>,
    /// The id that the merged station is listed under.
    pub listed_as: String,
    pub reason: Option<String>,
}

/// Each with the key of the row that it leads into.
fn merges(history: &History) -> impl Iterator<Item = (Merge, u32)> {
    history.stations.rows.iter().zip(&history.stations.keys).filter_map(|(row, &key)| {
        let index = row.merged_into? as usize;
        let into = &history.stations.rows[index];
        let merge = Merge {
            id: key as usize,
            station_id: row.id.clone(),
            name: row.name.clone(),
            into: into.id.clone(),
            into_name: into.name.clone(),
            listed_as: history.stations.id(history.stations.index_of_key(key as i32)?).into(),
            reason: row.merge_reason.clone(),
        };
        Some((merge, history.stations.keys[index]))
    })
}

/// List the merges, with their reasons
#[utoipa::path(get, path = "/v1/systems/{system}/merges", tag = "stations", params(SystemPath, Paging),
    responses((status = OK, description = "The merges", content((Page<Merge> = "application/json"), (String = "text/csv")))))]
pub async fn list_merges(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.history(&path.system).await?;
    paging.answer(
        merges(&history).map(|(merge, _)| merge).collect(),
        "id,station_id,name,into,into_name,listed_as,reason",
    )
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeRequest {
    pub station_id: String,
    pub into: String,
}

/// Merge two stations
///
/// They are listed as `into` was. Their counts add up from now on, and stay stored apart, so the merge can be undone.
#[utoipa::path(post, path = "/v1/systems/{system}/merges", tag = "stations", params(SystemPath), request_body = MergeRequest,
    responses((status = CREATED, description = "The merge", body = Merge)))]
pub async fn merge_stations(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<SystemPath>,
    JsonBody(request): JsonBody<MergeRequest>,
) -> Result<(StatusCode, Json<Merge>)> {
    let history = app.systems.history(&path.system).await?;
    let (station, into) =
        (history.stations.key_of(&request.station_id)?, history.stations.key_of(&request.into)?);
    let mut change = Change::begin(&app.pool, &path.system, &caller.name).await?;
    imports::decide(&mut change, Decision::Merge([station, into])).await?;
    change.audit(&format!("merged station {:?} into {:?}", request.station_id, request.into)).await?;
    app.commit(change).await?;
    let merge = merges(&*app.systems.history(&path.system).await?)
        .map(|(merge, _)| merge)
        .find(|merge| merge.id == station as usize);
    Ok((StatusCode::CREATED, Json(merge.ok_or(Error::Conflict("the merge has been undone already".into()))?)))
}

/// Undo a merge
///
/// Each station gets its own counts back, and they are not merged again unasked.
#[utoipa::path(delete, path = "/v1/systems/{system}/merges/{id}", tag = "stations", params(ItemPath),
    responses((status = NO_CONTENT, description = "Undone")))]
pub async fn undo_merge(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<StatusCode> {
    let history = app.systems.history(&path.system).await?;
    let merge = merges(&history).find(|(merge, _)| merge.id as i64 == path.id);
    let (merge, into) = merge.ok_or_else(|| Error::NotFound(format!("there is no merge {}", path.id)))?;
    let mut change = Change::begin(&app.pool, &path.system, &caller.name).await?;
    imports::decide(&mut change, Decision::Part([merge.id as u32, into])).await?;
    change.audit(&format!("parted station {:?} from {:?}", merge.station_id, merge.into)).await?;
    app.commit(change).await?;
    Ok(StatusCode::NO_CONTENT)
}

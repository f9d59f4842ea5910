//! Closures of the system, and of stations.

use axum::{Json, extract::State, http::StatusCode, response::Response};
use dockcast_domain::time::{ACCEPTED, Hour, LocalTime};
use dockcast_model::Implausibility;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    body::JsonBody,
    extract::{AppState, Bounds, Caller, ItemPath, Path, Query, SystemPath},
    listing::{Page, Paging},
};
use crate::{
    error::{Error, Result},
    history::{History, screening::FOUND_CLOSURE_HOURS},
    store,
    store::{
        Change,
        closures::{ClosureRow, NewClosure},
        feed_closures::Flow,
    },
};

/// `declared`: by a call or in a calendar. `feed`: a feed said so. `found`: next to no trips were recorded for three days or more.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClosureSource {
    Declared,
    Feed,
    Found,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Closure {
    /// Only a declared closure has one.
    pub id: Option<i64>,
    pub source: ClosureSource,
    pub from: LocalTime,
    /// Null until further notice.
    pub to: Option<LocalTime>,
    /// Null for the whole system.
    pub stations: Option<Vec<String>>,
    /// The one flow that a feed said was stopped; null for both.
    pub flow: Option<Flow>,
    pub reason: Option<String>,
    /// The calendar import that declared it.
    pub import: Option<i64>,
    pub created_by: Option<String>,
}

impl Closure {
    fn new(history: &History, source: ClosureSource, from: Hour, to: Option<Hour>) -> Self {
        let (from, to) = (history.clock.show(from), to.map(|hour| history.clock.show(hour)));
        Self {
            id: None,
            source,
            from,
            to,
            stations: None,
            flow: None,
            reason: None,
            import: None,
            created_by: None,
        }
    }

    fn declared(history: &History, row: ClosureRow) -> Self {
        let id = |key: &i32| Some(history.stations.id(history.stations.index_of_key(*key)?).to_owned());
        Self {
            id: Some(row.id),
            stations: row.stations.map(|keys| keys.iter().filter_map(id).collect()),
            reason: row.reason,
            import: row.import_id,
            created_by: Some(row.created_by),
            ..Self::new(history, ClosureSource::Declared, row.from_hour, row.to_hour)
        }
    }
}

/// List closures: declared, shown by a feed, and found
///
/// Nothing is learnt from closed hours. Forecasts are zero in a declared closure and while a feed shows one. A found
/// closure may end at any time, so forecasts are for an open system.
#[utoipa::path(get, path = "/v1/systems/{system}/closures", tag = "data", params(SystemPath, Bounds, Paging),
    responses((status = OK, description = "Earliest first", content((Page<Closure> = "application/json"), (String = "text/csv")))))]
pub async fn list_closures(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(bounds): Query<Bounds>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.latest_history(&path.system).await?;
    let declared =
        history.closures.declared.iter().map(|row| (row.span(), Closure::declared(&history, row.clone())));
    let reported = history.closures.reported.iter().filter(|row| !row.is_daily()).filter_map(|row| {
        let station = history.stations.id(history.stations.index_of_id(&row.feed_id)?);
        let closure =
            Closure::new(&history, ClosureSource::Feed, row.from_hour, (!row.ongoing).then_some(row.to_hour));
        Some((row.span(), Closure { stations: Some(vec![station.into()]), flow: Some(row.flow), ..closure }))
    });
    let silences =
        history.screening.implausible.iter().filter(|hours| hours.reason == Implausibility::Silence);
    let found = silences.map(|hours| hours.span).filter(|span| span.len() >= FOUND_CLOSURE_HOURS);
    let found =
        found.map(|span| (span, Closure::new(&history, ClosureSource::Found, span.from, Some(span.to))));
    let within = bounds.span(&history.clock, ACCEPTED)?;
    let mut closures: Vec<_> = declared
        .chain(reported)
        .chain(found)
        .filter(|(span, _)| !span.intersect(within).is_empty())
        .collect();
    closures.sort_by_key(|(span, _)| span.from);
    paging.answer(
        closures.into_iter().map(|(_, closure)| closure).collect(),
        "id,source,from,to,stations,flow,reason,import,created_by",
    )
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClosureRequest {
    /// An RFC 3339 instant, or a date for local midnight. An hour is closed if it starts within the closure.
    #[schema(examples("2025-12-01"))]
    pub from: String,
    /// When it opens again. By default, until further notice.
    #[schema(examples("2026-04-01"))]
    pub to: Option<String>,
    /// Station ids. By default, the whole system.
    #[schema(min_items = 1)]
    pub stations: Option<Vec<String>>,
    #[schema(min_length = 1, max_length = 200)]
    pub reason: Option<String>,
}

/// Declare a closure, past or coming
#[utoipa::path(post, path = "/v1/systems/{system}/closures", tag = "data", params(SystemPath), request_body = ClosureRequest,
    responses((status = CREATED, description = "Declared", body = Closure)))]
pub async fn declare_closure(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<SystemPath>,
    JsonBody(request): JsonBody<ClosureRequest>,
) -> Result<(StatusCode, Json<Closure>)> {
    let history = app.systems.latest_history(&path.system).await?;
    let span = history.clock.parse_span(Some(&request.from), request.to.as_deref(), ACCEPTED)?;
    history.closures.check_room(1)?;
    request.reason.as_deref().map(super::systems::check_name).transpose()?;
    if request.stations.as_ref().is_some_and(Vec::is_empty) {
        return Err(Error::Invalid("`stations` is empty; leave it out to close the whole system".into()));
    }
    let stations = request
        .stations
        .map(|ids| ids.iter().map(|id| Ok(history.stations.key_of(id)?.cast_signed())).collect::<Result<_>>())
        .transpose()?;
    let closure =
        NewClosure { from: span.from, to: request.to.map(|_| span.to), stations, reason: request.reason };
    let mut change = Change::begin(&app.pool, &path.system, &caller.name).await?;
    let row = store::closures::add(&mut change, closure, None).await?;
    change.audit(&format!("declared closure {}", row.id)).await?;
    app.commit(change).await?;
    Ok((StatusCode::CREATED, Json(Closure::declared(&history, row))))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClosureEnd {
    /// When it opens again: an RFC 3339 instant, or a date for local midnight.
    #[schema(examples("2026-03-15"))]
    pub to: String,
}

/// Set when a declared closure ends
#[utoipa::path(put, path = "/v1/systems/{system}/closures/{id}", tag = "data", params(ItemPath), request_body = ClosureEnd,
    responses((status = OK, description = "The closure", body = Closure)))]
pub async fn end_closure(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<ItemPath>,
    JsonBody(request): JsonBody<ClosureEnd>,
) -> Result<Json<Closure>> {
    let history = app.systems.history(&path.system).await?;
    let to = history.clock.parse_span(None, Some(&request.to), ACCEPTED)?.to;
    let mut change = Change::begin(&app.pool, &path.system, &caller.name).await?;
    let row = store::closures::set_end(&mut change, path.id, to).await?;
    change.audit(&format!("set the end of closure {}", row.id)).await?;
    app.commit(change).await?;
    Ok(Json(Closure::declared(&history, row)))
}

/// Delete a declared closure, as if it had never been
#[utoipa::path(delete, path = "/v1/systems/{system}/closures/{id}", tag = "data", params(ItemPath),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_closure(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<StatusCode> {
    let mut change = Change::begin(&app.pool, &path.system, &caller.name).await?;
    store::closures::delete(&mut change, path.id).await?;
    change.audit(&format!("deleted closure {}", path.id)).await?;
    app.commit(change).await?;
    Ok(StatusCode::NO_CONTENT)
}

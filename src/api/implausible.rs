//! Hours that are held back as implausible, and confirming them as real.

use axum::{Json, extract::State, http::StatusCode, response::Response};
use dockcast_domain::time::{ACCEPTED, Clock, LocalTime, Span, WindowRequest};
use dockcast_model::Implausibility;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    body::JsonBody,
    extract::{AppState, Bounds, Caller, ItemPath, Path, Query, SystemPath},
    listing::{Page, Paging},
};
use crate::{
    error::Result,
    store,
    store::{Change, confirmations::ConfirmationRow},
};

/// Hours whose counts are stored, but not learnt from.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ImplausibleHours {
    pub from: LocalTime,
    pub to: LocalTime,
    pub reason: Implausibility,
}

impl ImplausibleHours {
    pub fn new(span: Span, reason: Implausibility, clock: &Clock) -> Self {
        Self { from: clock.show(span.from), to: clock.show(span.to), reason }
    }
}

/// List the hours that are held back as implausible
///
/// Their counts stay stored. Later counts can clear them, and so can a confirmation.
#[utoipa::path(get, path = "/v1/systems/{system}/implausible", tag = "data", params(SystemPath, Bounds, Paging),
    responses((status = OK, description = "Earliest first", content((Page<ImplausibleHours> = "application/json"), (String = "text/csv")))))]
pub async fn list_implausible(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(bounds): Query<Bounds>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.history(&path.system).await?;
    let found = history.screening.implausible_within(bounds.span(&history.clock, ACCEPTED)?);
    paging.answer(
        found.map(|hours| ImplausibleHours::new(hours.span, hours.reason, &history.clock)).collect(),
        "from,to,reason",
    )
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Confirmation {
    pub id: i64,
    pub from: LocalTime,
    pub to: LocalTime,
    pub created_by: String,
    pub created_at: LocalTime,
}

impl Confirmation {
    fn new(row: ConfirmationRow, clock: &Clock) -> Self {
        let (from, to, created_at) =
            (clock.show(row.from_hour), clock.show(row.to_hour), clock.show_instant(row.created_at));
        Self { id: row.id, from, to, created_by: row.created_by, created_at }
    }
}

/// List the hours that were confirmed as real
#[utoipa::path(get, path = "/v1/systems/{system}/confirmations", tag = "data", params(SystemPath, Paging),
    responses((status = OK, description = "Earliest first", content((Page<Confirmation> = "application/json"), (String = "text/csv")))))]
pub async fn list_confirmations(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.latest_history(&path.system).await?;
    let confirmations =
        history.confirmations.iter().map(|row| Confirmation::new(row.clone(), &history.clock));
    paging.answer(confirmations.collect(), "id,from,to,created_by,created_at")
}

/// Confirm hours as real demand
///
/// They are learnt from, however implausible they look.
#[utoipa::path(post, path = "/v1/systems/{system}/confirmations", tag = "data", params(SystemPath), request_body = WindowRequest,
    responses((status = CREATED, description = "Confirmed", body = Confirmation)))]
pub async fn confirm_hours(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<SystemPath>,
    JsonBody(window): JsonBody<WindowRequest>,
) -> Result<(StatusCode, Json<Confirmation>)> {
    let history = app.systems.history(&path.system).await?;
    let span = history.clock.parse_span(Some(&window.from), Some(&window.to), ACCEPTED)?;
    let mut change = Change::begin(&app.pool, &path.system, &caller.name).await?;
    let row = store::confirmations::add(&mut change, span).await?;
    change.audit(&format!("confirmed the hours from {}", history.clock.window(span))).await?;
    app.commit(change).await?;
    Ok((StatusCode::CREATED, Json(Confirmation::new(row, &history.clock))))
}

/// Withdraw a confirmation
#[utoipa::path(delete, path = "/v1/systems/{system}/confirmations/{id}", tag = "data", params(ItemPath),
    responses((status = NO_CONTENT, description = "Withdrawn")))]
pub async fn withdraw_confirmation(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<StatusCode> {
    let mut change = Change::begin(&app.pool, &path.system, &caller.name).await?;
    store::confirmations::delete(&mut change, path.id).await?;
    change.audit(&format!("withdrew confirmation {}", path.id)).await?;
    app.commit(change).await?;
    Ok(StatusCode::NO_CONTENT)
}

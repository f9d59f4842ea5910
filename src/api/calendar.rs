//! Holidays and events.

use axum::{extract::State, response::Response};
use dockcast_domain::{
    calendar::DayKind,
    time::{DAY, Span},
};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    extract::{AppState, Bounds, Path, Query, SystemPath},
    listing::{Page, Paging},
};
use crate::{error::Result, history::covariates};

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
    let history = app.systems.history(&path.system).await?;
    let data = history.data.unwrap_or(history.recent());
    let days = covariates::calendar(
        &history,
        bounds.span(&history.clock, Span::new(data.from, data.to + 366 * DAY))?,
    )
    .await?;
    let days = days.into_values().map(|day| SpecialDay {
        date: day.date.to_string(),
        kind: day.kind,
        name: day.name,
    });
    paging.answer(days.collect(), "date,kind,name")
}

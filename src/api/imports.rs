//! The list of imports.

use axum::{Json, extract::State, response::Response};
use dockcast_domain::time::{Clock, LocalTime, Window};
use dockcast_files::ReadReport;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    extract::{AppState, Caller, ItemPath, Path, Query, SystemPath},
    implausible::ImplausibleHours,
    listing::{Page, Paging},
};
use crate::{
    error::Result,
    imports, store,
    store::imports::{ImportKind, Summary},
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ImportReport {
    #[serde(flatten)]
    pub read: ReadReport,
    /// Trips that an earlier import had brought. They are not counted again.
    pub already_counted: u64,
    pub new_stations: usize,
    /// The hours that the upload covers.
    pub coverage: Vec<Window>,
    /// Those of them that were stored, but held back from the model.
    pub implausible: Vec<ImplausibleHours>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Import {
    /// Null for a dry run.
    pub id: Option<i64>,
    pub kind: ImportKind,
    pub label: Option<String>,
    pub report: ImportReport,
    pub created_by: String,
    pub created_at: LocalTime,
    pub undone_at: Option<LocalTime>,
}

impl ImportReport {
    pub fn new(summary: Summary, clock: &Clock) -> Self {
        let Summary { report: read, already_counted, new_stations, .. } = summary;
        let coverage = summary.coverage.into_iter().map(|span| clock.window(span)).collect();
        let implausible = summary
            .implausible
            .into_iter()
            .map(|(span, reason)| ImplausibleHours::new(span, reason, clock))
            .collect();
        Self { read, already_counted, new_stations, coverage, implausible }
    }
}

impl Import {
    pub fn new(row: store::imports::Import, clock: &Clock) -> Self {
        Self {
            id: Some(row.id),
            kind: row.kind,
            label: row.label,
            report: ImportReport::new(row.summary.0, clock),
            created_by: row.created_by,
            created_at: clock.show_instant(row.created_at),
            undone_at: row.undone_at.map(|at| clock.show_instant(at)),
        }
    }
}

/// List imports, with their reports
#[utoipa::path(get, path = "/v1/systems/{system}/imports", tag = "data", params(SystemPath, Paging),
    responses((status = OK, description = "Newest first", content((Page<Import> = "application/json"), (String = "text/csv")))))]
pub async fn list_imports(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.history(&path.system).await?;
    let rows = store::imports::list(&app.pool, history.system.id, paging.newest()?).await?;
    let imports = rows.into_iter().map(|row| Import::new(row, &history.clock)).collect();
    let columns = "id,kind,label,report.rows,report.departures,report.arrivals,report.unreadable,created_by,created_at,undone_at";
    paging.answer_newest(imports, |import| import.id.unwrap_or_default(), columns)
}

/// Get an import
#[utoipa::path(get, path = "/v1/systems/{system}/imports/{id}", tag = "data", params(ItemPath),
    responses((status = OK, description = "The import", body = Import)))]
pub async fn get_import(State(app): AppState, Path(path): Path<ItemPath>) -> Result<Json<Import>> {
    let history = app.systems.history(&path.system).await?;
    Ok(Json(Import::new(store::imports::get(&app.pool, history.system.id, path.id).await?, &history.clock)))
}

/// Undo an import
///
/// Counts and stations become what the other imports make them: a trip that another import also holds stays
/// counted. The notes of its report say what else went with it, or could not be undone.
#[utoipa::path(delete, path = "/v1/systems/{system}/imports/{id}", tag = "data", params(ItemPath),
    responses((status = OK, description = "The import, now undone", body = Import)))]
pub async fn undo_import(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<Json<Import>> {
    let history = app.systems.history(&path.system).await?;
    Ok(Json(Import::new(imports::undo(&app, &path.system, path.id, &caller.name).await?, &history.clock)))
}

//! Who changed what.

use axum::{extract::State, response::Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    extract::{AppState, Caller, Query, SystemFilter},
    listing::{Page, Paging},
};
use crate::{error::Result, store};

#[derive(Serialize, ToSchema)]
pub struct AuditEntry {
    id: i64,
    #[schema(format = DateTime)]
    at: String,
    system: Option<String>,
    actor: String,
    action: String,
}

/// List who changed what
///
/// It needs an operator's key.
#[utoipa::path(get, path = "/v1/audit", tag = "access", params(SystemFilter, Paging),
    responses((status = OK, description = "Newest first", content((Page<AuditEntry> = "application/json"), (String = "text/csv")))))]
pub async fn list_audit(
    State(app): AppState,
    caller: Caller,
    Query(filter): Query<SystemFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    caller.require_operator()?;
    let rows = store::audit::list(&app.pool, filter.within(&caller)?, paging.newest()?).await?;
    let entry = |row: store::audit::Entry| AuditEntry {
        id: row.id,
        at: row.at.utc(),
        system: row.system,
        actor: row.actor,
        action: row.action,
    };
    paging.answer_newest(rows.into_iter().map(entry).collect(), |entry| entry.id, "id,at,system,actor,action")
}

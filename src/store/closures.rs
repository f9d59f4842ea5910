//! Closures that an operator has declared.

use dockcast_domain::time::{ACCEPTED, Hour, Span};
use sqlx::{FromRow, PgExecutor};

use super::{Change, Stamp};
use crate::error::{Error, Result};

#[derive(Clone, FromRow)]
pub struct ClosureRow {
    pub id: i64,
    pub from_hour: Hour,
    /// `None` until further notice.
    pub to_hour: Option<Hour>,
    /// Station keys; `None` for the whole system.
    pub stations: Option<Vec<i32>>,
    pub reason: Option<String>,
    /// The calendar that declared it.
    pub import_id: Option<i64>,
    pub created_by: String,
    pub created_at: Stamp,
}

impl ClosureRow {
    pub fn span(&self) -> Span {
        Span::new(self.from_hour, self.to_hour.unwrap_or(ACCEPTED.to))
    }
}

pub struct NewClosure {
    pub from: Hour,
    pub to: Option<Hour>,
    pub stations: Option<Vec<i32>>,
    pub reason: Option<String>,
}

/// Earliest first.
pub async fn list(db: impl PgExecutor<'_>, system_id: i32) -> Result<Vec<ClosureRow>> {
    let query = sqlx::query_as("select * from closures where system_id = $1 order by from_hour, id");
    Ok(query.bind(system_id).fetch_all(db).await?)
}

pub async fn add(change: &mut Change, closure: NewClosure, import_id: Option<i64>) -> Result<ClosureRow> {
    let query = sqlx::query_as(
        "insert into closures (system_id, from_hour, to_hour, stations, reason, import_id, created_by)
         values ($1, $2, $3, $4, $5, $6, $7) returning *",
    );
    let query = query.bind(change.system.id).bind(closure.from).bind(closure.to).bind(closure.stations);
    let row: ClosureRow =
        query.bind(closure.reason).bind(import_id).bind(change.actor.clone()).fetch_one(change.db()).await?;
    change.recounts(row.span()).await?;
    Ok(row)
}

/// Moves a closure's end, which must be after its start.
pub async fn set_end(change: &mut Change, id: i64, to: Hour) -> Result<ClosureRow> {
    let query =
        sqlx::query_as("update closures set to_hour = $3 where system_id = $1 and id = $2 returning *");
    let row = query.bind(change.system.id).bind(id).bind(to).fetch_optional(change.db()).await?;
    let row: ClosureRow = row.ok_or_else(|| not_found(id))?;
    if row.span().is_empty() {
        return Err(Error::Invalid(format!(
            "closure {id} would end before it begins; delete it if it did not happen"
        )));
    }
    change.recounts(Span::new(row.from_hour, ACCEPTED.to)).await?;
    Ok(row)
}

pub async fn set_stations(
    change: &mut Change,
    closure: &ClosureRow,
    keys: impl IntoIterator<Item = i32>,
) -> Result<()> {
    let query = sqlx::query("update closures set stations = $2 where id = $1");
    query.bind(closure.id).bind(Vec::from_iter(keys)).execute(change.db()).await?;
    change.recounts(closure.span()).await
}

pub async fn delete(change: &mut Change, id: i64) -> Result<()> {
    let query = sqlx::query_as("delete from closures where system_id = $1 and id = $2 returning *");
    let row: Option<ClosureRow> = query.bind(change.system.id).bind(id).fetch_optional(change.db()).await?;
    change.recounts(row.ok_or_else(|| not_found(id))?.span()).await
}

/// Deletes those that a calendar declared.
pub async fn remove(change: &mut Change, import_id: i64) -> Result<()> {
    let deleted =
        sqlx::query("delete from closures where import_id = $1").bind(import_id).execute(change.db()).await?;
    if deleted.rows_affected() > 0 {
        change.recounts(ACCEPTED).await?;
    }
    Ok(())
}

fn not_found(id: i64) -> Error {
    Error::NotFound(format!("this system has no closure {id}"))
}

//! Hours that an operator has confirmed as real.

use dockcast_domain::time::{Hour, Span};
use sqlx::{FromRow, PgExecutor};

use super::{Change, Stamp};
use crate::error::{Error, Result};

#[derive(Clone, FromRow)]
pub struct ConfirmationRow {
    pub id: i64,
    pub from_hour: Hour,
    pub to_hour: Hour,
    pub created_by: String,
    pub created_at: Stamp,
}

impl ConfirmationRow {
    pub fn span(&self) -> Span {
        Span::new(self.from_hour, self.to_hour)
    }
}

/// Earliest first.
pub async fn list(db: impl PgExecutor<'_>, system_id: i32) -> Result<Vec<ConfirmationRow>> {
    let query = sqlx::query_as("select * from confirmations where system_id = $1 order by from_hour, id");
    Ok(query.bind(system_id).fetch_all(db).await?)
}

pub async fn add(change: &mut Change, span: Span) -> Result<ConfirmationRow> {
    change.recounts(span).await?;
    let query = sqlx::query_as(
        "insert into confirmations (system_id, from_hour, to_hour, created_by) values ($1, $2, $3, $4) returning *",
    );
    let query = query.bind(change.system.id).bind(span.from).bind(span.to).bind(change.actor.clone());
    Ok(query.fetch_one(change.db()).await?)
}

pub async fn delete(change: &mut Change, id: i64) -> Result<()> {
    let query = sqlx::query_as("delete from confirmations where system_id = $1 and id = $2 returning *");
    let row: Option<ConfirmationRow> =
        query.bind(change.system.id).bind(id).fetch_optional(change.db()).await?;
    let row = row.ok_or_else(|| Error::NotFound(format!("this system has no confirmation {id}")))?;
    change.recounts(row.span()).await
}

//! Day-ahead forecasts as they were issued, and their scores.

use dockcast_domain::time::{Hour, Span};
use dockcast_model::Scorer;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgExecutor, PgPool, types::Json};

use super::{Change, systems::SystemRow};
use crate::error::Result;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DayScores {
    pub model: Scorer,
    pub baseline: Scorer,
}

#[derive(FromRow)]
pub struct IssuedDay {
    pub from_hour: Hour,
    pub to_hour: Hour,
    pub model_id: i64,
    pub replayed: bool,
    /// Absent until scored, and again once the day's counts change.
    pub scores: Option<Json<DayScores>>,
}

impl IssuedDay {
    pub fn span(&self) -> Span {
        Span::new(self.from_hour, self.to_hour)
    }
}

/// Oldest first.
pub async fn list(pool: &PgPool, system_id: i32) -> Result<Vec<IssuedDay>> {
    let query = sqlx::query_as(
        "select from_hour, to_hour, model_id, replayed, scores from issued_forecasts where system_id = $1
         order by from_hour",
    );
    Ok(query.bind(system_id).fetch_all(pool).await?)
}

/// The first forecast of a day stands.
pub async fn add(pool: &PgPool, system_id: i32, day: &IssuedDay, packed: &[u8]) -> Result<()> {
    let query =
        sqlx::query("insert into issued_forecasts values ($1, $2, $3, $4, $5, $6) on conflict do nothing");
    let query = query.bind(system_id).bind(day.from_hour).bind(day.to_hour).bind(day.model_id);
    query.bind(day.replayed).bind(packed).execute(pool).await?;
    Ok(())
}

pub async fn packed(db: impl PgExecutor<'_>, system_id: i32, from_hour: Hour) -> Result<Option<Vec<u8>>> {
    let query =
        sqlx::query_scalar("select packed from issued_forecasts where system_id = $1 and from_hour = $2");
    Ok(query.bind(system_id).bind(from_hour).fetch_optional(db).await?)
}

/// The first hours of the forecasts that were stored after an import.
pub async fn since_import(change: &mut Change, import_id: i64) -> Result<Vec<Hour>> {
    let query = sqlx::query_scalar(
        "select from_hour from issued_forecasts
         where system_id = $1 and created_at >= (select created_at from imports where id = $2)",
    );
    Ok(query.bind(change.system.id).bind(import_id).fetch_all(change.db()).await?)
}

/// Stores the same forecast under other station keys. It must then be scored again.
pub async fn repack(change: &mut Change, from_hour: Hour, packed: &[u8]) -> Result<()> {
    let query = sqlx::query(
        "update issued_forecasts set packed = $3, scores = null where system_id = $1 and from_hour = $2",
    );
    query.bind(change.system.id).bind(from_hour).bind(packed).execute(change.db()).await?;
    Ok(())
}

/// Does nothing if the system has changed since `system` was read, or is changing: the scores may be of older counts.
pub async fn set_scores(
    pool: &PgPool,
    system: &SystemRow,
    from_hour: Hour,
    scores: &DayScores,
) -> Result<()> {
    let query = sqlx::query(
        "update issued_forecasts set scores = $4 where from_hour = $3
         and system_id = (select id from systems where id = $1 and revision = $2 for share skip locked)",
    );
    query.bind(system.id).bind(system.revision).bind(from_hour).bind(Json(scores)).execute(pool).await?;
    Ok(())
}

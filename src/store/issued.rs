//! Day-ahead forecasts as they were issued, and their scores.

use dockcast_domain::time::{Hour, Span};
use dockcast_model::Scorer;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgPool, types::Json};

use super::systems::SystemRow;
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

pub async fn packed(pool: &PgPool, system_id: i32, from_hour: Hour) -> Result<Option<Vec<u8>>> {
    let query =
        sqlx::query_scalar("select packed from issued_forecasts where system_id = $1 and from_hour = $2");
    Ok(query.bind(system_id).bind(from_hour).fetch_optional(pool).await?)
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

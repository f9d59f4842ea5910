//! How the chances of running empty or full came true, span by span.

use dockcast_domain::time::{Hour, Span};
use dockcast_model::feed::RiskScorer;
use sqlx::{PgPool, types::Json};

use super::{Change, systems::SystemRow};
use crate::error::Result;

/// Each span that starts at or after `hour`, by its start.
pub async fn since(pool: &PgPool, system_id: i32, hour: Hour) -> Result<Vec<(Hour, Json<RiskScorer>)>> {
    let query = sqlx::query_as(
        "select from_hour, sums from risk_scores where system_id = $1 and from_hour >= $2 order by from_hour",
    );
    Ok(query.bind(system_id).bind(hour).fetch_all(pool).await?)
}

/// Does nothing if these hours have changed since `system` was read, or the system is changing now.
pub async fn add(
    pool: &PgPool,
    system: &SystemRow,
    span: Span,
    model_id: i64,
    sums: &RiskScorer,
) -> Result<()> {
    let query = sqlx::query(
        "insert into risk_scores select id, $3, $4, $5, $6 from systems
         where id = $1 and not exists (select from changes where system_id = $1 and revision > $2 and from_hour < $4)
         for share skip locked on conflict do nothing",
    );
    let query = query.bind(system.id).bind(system.revision).bind(span.from).bind(span.to).bind(model_id);
    query.bind(Json(sums)).execute(pool).await?;
    Ok(())
}

/// Drops the scores that rest on the polls of these hours.
pub(super) async fn forget(change: &mut Change, span: Span) -> Result<()> {
    let query =
        sqlx::query("delete from risk_scores where system_id = $1 and to_hour > $2 and from_hour <= $3");
    query.bind(change.system.id).bind(span.from).bind(span.to).execute(change.db()).await?;
    Ok(())
}

//! Deletes what has been kept long enough.

use sqlx::PgPool;

use crate::error::Result;

/// How many days each kind of row is kept.
#[derive(Clone, Copy)]
pub struct Retention {
    pub jobs: u16,
    pub issued_forecasts: u16,
    /// `None` keeps it for ever.
    pub stock: Option<u16>,
}

pub async fn prune(pool: &PgPool, days: Retention) -> Result<()> {
    let rules = [
        ("delete from jobs where finished_at < now() - $1 * interval '1 day'", days.jobs),
        (
            "delete from issued_forecasts where created_at < now() - $1 * interval '1 day'",
            days.issued_forecasts,
        ),
        ("delete from risk_scores where created_at < now() - $1 * interval '1 day'", days.issued_forecasts),
        // A server that is further behind than this rebuilds its state in full.
        ("delete from changes where at < now() - $1 * interval '1 day'", 7),
    ];
    for (statement, days) in rules {
        sqlx::query(statement).bind(i32::from(days)).execute(pool).await?;
    }
    match days.stock {
        Some(days) => super::stock::prune(pool, days).await,
        None => Ok(()),
    }
}

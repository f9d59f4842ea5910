//! Deletes what has been kept long enough.

use sqlx::PgPool;

use crate::{config::Config, error::Result};

pub async fn prune(pool: &PgPool, config: &Config) -> Result<()> {
    let rules = [
        ("delete from jobs where finished_at < now() - $1 * interval '1 day'", config.keep_jobs_days),
        (
            "delete from issued_forecasts where created_at < now() - $1 * interval '1 day'",
            config.keep_forecasts_days,
        ),
        ("delete from stock_history where stored_at < now() - $1 * interval '1 day'", config.keep_stock_days),
        // A server that is further behind than this rebuilds its state in full.
        ("delete from changes where at < now() - $1 * interval '1 day'", 7),
    ];
    for (statement, days) in rules {
        sqlx::query(statement).bind(i32::from(days)).execute(pool).await?;
    }
    Ok(())
}

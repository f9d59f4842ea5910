//! The lock that keeps servers and a restore apart. Every server holds it shared, and a restore holds it alone.

use sqlx::PgExecutor;

const SERVING: &str = "dockcast servers";

/// Waits for a restore to end, and keeps others from starting while the connection lasts.
pub(super) async fn hold_as_server(db: impl PgExecutor<'_>) -> sqlx::Result<()> {
    sqlx::query("select pg_advisory_lock_shared(hashtext($1))").bind(SERVING).execute(db).await.map(drop)
}

/// Whether no server runs. If so, none starts until the transaction ends.
pub(super) async fn exclude_servers(db: impl PgExecutor<'_>) -> sqlx::Result<bool> {
    sqlx::query_scalar("select pg_try_advisory_xact_lock(hashtext($1))").bind(SERVING).fetch_one(db).await
}

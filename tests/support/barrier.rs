//! Stops a server at a chosen point of a transaction.

use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::{Database, eventually};

/// A lock on a table, at which statements wait.
pub struct Barrier(PgConnection);

impl Barrier {
    pub async fn before_writing(database: &Database, table: &str) -> Self {
        Self::lock(database, table, "share").await
    }

    pub async fn before_reading(database: &Database, table: &str) -> Self {
        Self::lock(database, table, "access exclusive").await
    }

    async fn lock(database: &Database, table: &str, mode: &str) -> Self {
        let mut connection = database.connect().await;
        let lock = format!("begin; lock table {table} in {mode} mode");
        sqlx::raw_sql(AssertSqlSafe(lock)).execute(&mut connection).await.unwrap();
        Self(connection)
    }

    pub async fn is_reached(&mut self) {
        const WAITING: &str =
            "select from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid))";
        eventually("a statement waits", async || {
            sqlx::query(WAITING).fetch_optional(&mut self.0).await.unwrap()
        })
        .await;
    }

    pub async fn lift(self) {
        self.0.close().await.unwrap();
    }
}

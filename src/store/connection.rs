//! Reaching the database.

use std::time::Duration;

use anyhow::Context;
use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool, PgTransaction,
    migrate::Migrator,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use crate::error::{Error, Result};

pub const CONNECTIONS: u32 = 16;
const SILENCE: Duration = Duration::from_secs(5);

pub(super) static MIGRATIONS: Migrator = sqlx::migrate!();

/// One connection. Unlike a pool, it says why it cannot connect.
pub async fn connect(options: &PgConnectOptions) -> anyhow::Result<PgConnection> {
    options.connect().await.context("cannot connect to PostgreSQL")
}

/// Connects and migrates, once no restore is under way. Servers that start together take turns on sqlx's lock.
pub async fn open(options: PgConnectOptions) -> anyhow::Result<PgPool> {
    let options = options.disable_statement_logging();
    let mut first = connect(&options).await?;
    super::locks::hold_as_server(&mut first).await?;
    MIGRATIONS.run(&mut first).await.context("cannot migrate the database")?;
    super::stations::fill_listed_ids(&mut first).await.context("cannot migrate the database")?;
    first.close().await?;
    let pool = PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(Duration::from_secs(3));
    let pool = pool.connect_lazy_with(options);
    super::stock::summarise_all(&pool).await.context("cannot migrate the history of stock")?;
    Ok(pool)
}

/// Gives up on short queries. A connection can fall silent without closing, and a loop that waited on it would
/// never run again.
pub async fn promptly<T>(queries: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(SILENCE, queries).await.unwrap_or(Err(Error::Unavailable))
}

pub async fn ping(pool: &PgPool) -> Result<()> {
    sqlx::query("select 1").execute(pool).await?;
    Ok(())
}

/// A transaction whose reads all see the same moment.
pub async fn snapshot(pool: &PgPool) -> Result<PgTransaction<'static>> {
    Ok(pool.begin_with("begin isolation level repeatable read, read only").await?)
}

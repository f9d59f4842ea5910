//! All SQL: a file for each group of tables.

pub mod almanac;
pub mod audit;
mod change;
mod columns;
pub mod counts;
pub mod imports;
pub mod issued;
pub mod jobs;
pub mod keys;
pub mod models;
pub mod promotions;
pub mod retention;
pub mod stations;
pub mod stock;
pub mod systems;

use std::{convert::Infallible, time::Duration};

use anyhow::Context;
pub use change::{Change, outdated_since};
pub use columns::Stamp;
use sqlx::{
    ConnectOptions, Connection, PgExecutor, PgPool, PgTransaction,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};

use crate::error::{Error, Result};

pub const CONNECTIONS: u32 = 16;
const SILENCE: Duration = Duration::from_secs(5);
const CHANNEL: &str = "dockcast";

/// Connects and migrates. Servers that start together take turns on sqlx's lock.
pub async fn open(options: PgConnectOptions) -> anyhow::Result<PgPool> {
    let options = options.disable_statement_logging();
    // A pool would report only that it timed out, and not why.
    let mut first = options.connect().await.context("cannot connect to PostgreSQL")?;
    sqlx::migrate!().run(&mut first).await.context("cannot migrate the database")?;
    first.close().await?;
    let pool = PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(Duration::from_secs(3));
    Ok(pool.connect_lazy_with(options))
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

/// What a notification is about.
#[derive(Clone, Copy)]
pub enum Topic {
    Data,
    Jobs,
}

/// Tells every server, once the transaction commits.
async fn notify(db: impl PgExecutor<'_>, topic: Topic) -> Result<()> {
    let payload = if matches!(topic, Topic::Jobs) { "jobs" } else { "data" };
    sqlx::query("select pg_notify($1, $2)").bind(CHANNEL).bind(payload).execute(db).await?;
    Ok(())
}

/// Passes on notifications until the database goes away.
pub async fn listen(pool: &PgPool, on: impl Fn(Topic)) -> Result<Infallible> {
    let mut listener = PgListener::connect_with(pool).await?;
    listener.listen(CHANNEL).await?;
    loop {
        on(if listener.recv().await?.payload() == "jobs" { Topic::Jobs } else { Topic::Data });
    }
}

/// A page of a listing that runs from newest to oldest.
#[derive(Clone, Copy, Default)]
pub struct Newest {
    pub before_id: Option<i64>,
    /// `None` is all.
    pub limit: Option<i64>,
}

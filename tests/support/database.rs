//! Empty databases, in one embedded cluster that the running tests share.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicU32, Ordering},
};

use dockcast::server::embedded::Embedded;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

/// The server stops before its folder goes.
struct Cluster {
    server: Embedded,
    _folder: tempfile::TempDir,
}

#[derive(Clone)]
pub struct Database {
    pub url: String,
    _cluster: Option<Arc<Cluster>>,
}

impl Database {
    pub async fn create() -> Self {
        static SHARED: tokio::sync::Mutex<Weak<Cluster>> = tokio::sync::Mutex::const_new(Weak::new());
        static CREATED: AtomicU32 = AtomicU32::new(0);
        // Each test's pool may hold 16 of a cluster's 100 connections.
        const TESTS_A_CLUSTER: usize = 5;
        let mut shared = SHARED.lock().await;
        let cluster = match shared.upgrade().filter(|cluster| Arc::strong_count(cluster) <= TESTS_A_CLUSTER) {
            Some(cluster) => cluster,
            None => {
                let (_folder, server) = super::own_cluster().await;
                Arc::new(Cluster { server, _folder })
            }
        };
        *shared = Arc::downgrade(&cluster);
        let name = format!("test_{}", CREATED.fetch_add(1, Ordering::Relaxed));
        let mut admin = PgConnection::connect_with(&cluster.server.options()).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("create database {name}"))).execute(&mut admin).await.unwrap();
        Self { url: cluster.server.url(&name), _cluster: Some(cluster) }
    }

    /// One in a cluster that the test runs itself.
    pub fn at(url: String) -> Self {
        Self { url, _cluster: None }
    }

    /// Returns how many rows it selected or changed.
    pub async fn execute(&self, sql: &str) -> u64 {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connect().await).await.unwrap().rows_affected()
    }

    /// Waits for a worker to have issued and scored this many days.
    pub async fn has_scored(&self, days: u64) {
        const SCORED: &str = "select from issued_forecasts where scores is not null";
        super::eventually("the days are scored", async || (self.execute(SCORED).await == days).then_some(()))
            .await;
    }

    /// Waits for PostgreSQL to notice that the processes that were connected have ended.
    pub async fn is_left_alone(&self) {
        const OTHERS: &str = "select from pg_stat_activity where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()";
        super::eventually("no one else is connected", async || {
            (self.execute(OTHERS).await == 0).then_some(())
        })
        .await;
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }
}

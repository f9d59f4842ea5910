//! A server on a database of its own, and a client for it.

mod backup;
mod barrier;
mod client;
mod database;
mod feed_demo;
mod fixtures;
mod operations;
mod postgres;
mod process;

use std::time::{Duration, Instant};

pub use backup::On;
pub use barrier::Barrier;
use clap::Parser;
pub use client::{Answer, Api, Row};
pub use database::Database;
use dockcast::server::{Server, config::Config};
pub use feed_demo::{FeedDemo, Replay, has_stock_of};
pub use fixtures::{NEW_YORK, Trip, city, load_two_years, records_of, span, trips_csv};
pub use operations::{Operation, operations};
pub use postgres::{data_folder, own_cluster, programs, run_client, succeed};
pub use process::{BINARY, Process, refusal, serve};

pub const OPERATOR_KEY: &str = "the-operator-key-of-the-tests";

/// Only keeps a broken test from hanging.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// A server in this process. It derefs to an operator's client for the system `city`, in New York.
pub struct TestApp {
    server: Server,
    api: Api,
    pub database: Database,
}

impl TestApp {
    pub async fn start() -> Self {
        Self::with_flags(&[]).await
    }

    pub async fn with_flags(flags: &[&str]) -> Self {
        let app = Self::on(Database::create().await, flags).await;
        app.create_system(NEW_YORK).await;
        app
    }

    pub async fn on(database: Database, flags: &[&str]) -> Self {
        let own = [
            "dockcast",
            "--listen",
            "127.0.0.1:0",
            "--operator-key",
            OPERATOR_KEY,
            "--database-url",
            &database.url,
        ];
        let server = Server::start(Config::parse_from(own.iter().chain(flags)), None).await.unwrap();
        Self { api: Api::new(&server.url, OPERATOR_KEY), server, database }
    }

    pub async fn restart(self, flags: &[&str]) -> Self {
        self.server.stop().await;
        Self::on(self.database, flags).await
    }
}

impl std::ops::Deref for TestApp {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

/// Asks until there is an answer.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(answer) = ask().await {
            return answer;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    panic!("gave up waiting until {what}");
}

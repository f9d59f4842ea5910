//! Starts and stops a server: its database, its listener and its workers.

pub mod app;
pub mod config;
pub mod embedded;
pub mod keys;
mod listener;
pub mod local_files;

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use app::App;
use config::{Config, Duty};
use embedded::Embedded;
use keys::Keyring;
use local_files::{URL_FILE, create_local_key};
use tokio::{net::TcpListener, task::JoinSet};

use crate::{
    api,
    jobs::{feeds, feeds::Source, upkeep, worker},
    store,
    store::notifications::Listener,
};

/// How long requests in progress get at shutdown.
const GRACE: Duration = Duration::from_secs(20);

pub struct Server {
    pub app: Arc<App>,
    pub url: String,
    /// Tasks that finish by themselves at shutdown.
    graceful: JoinSet<()>,
    background: JoinSet<()>,
    embedded: Option<Embedded>,
}

impl Server {
    /// `extra_operator` is the name and secret of a key that lasts as long as this server.
    pub async fn start(config: Config, extra_operator: Option<(&str, &str)>) -> Result<Self> {
        let config = config.without_blanks();
        let (gbfs, weather) = (config.feeds.gbfs()?, config.feeds.weather()?);
        api::metrics_recorder();
        let listener = TcpListener::bind(config.listen).await;
        let listener = listener
            .with_context(|| format!("cannot listen on {}; choose another --listen", config.listen))?;
        let url = local_url(listener.local_addr()?);
        let data_dir = config.database.data_dir.path();
        let (options, embedded) = match config.database.own()? {
            Some(options) => (options, None),
            None => Embedded::start(&data_dir).await.map(|embedded| (embedded.options(), Some(embedded)))?,
        };
        let pool = store::open(options).await?;
        let notifications = Listener::connect(&pool).await?;
        if embedded.is_some() {
            create_local_key(&pool, &data_dir).await?;
            fs::write(data_dir.join(URL_FILE), &url)?;
        }
        let configured = config.operator_key.as_deref().map(str::trim);
        ensure!(configured != Some(""), "DOCKCAST_OPERATOR_KEY is empty");
        let keys = Keyring::new(
            configured.map(|secret| ("DOCKCAST_OPERATOR_KEY", secret)).into_iter().chain(extra_operator),
        );
        let app = App::new(config, pool, keys);
        app.catch_up().await?;
        if app.keys.is_empty() && app.config.role != Duty::Worker {
            tracing::warn!("there is no key yet: set DOCKCAST_OPERATOR_KEY, and create the others with it");
        }

        let mut server =
            Self { app: app.clone(), url, graceful: JoinSet::new(), background: JoinSet::new(), embedded };
        server.graceful.spawn(listener::accept(app.clone(), listener, api::router(app.clone())?));
        server.spawn(async |app| app.follow_database(notifications).await);
        server.spawn(async |_| drain_metrics().await);
        if app.config.role != Duty::Api {
            server.start_workers(gbfs, weather);
        }
        tracing::info!("listening on {}", server.url);
        Ok(server)
    }

    fn spawn<F: Future<Output = ()> + Send + 'static>(&mut self, task: impl FnOnce(Arc<App>) -> F) {
        self.background.spawn(task(self.app.clone()));
    }

    /// Each feed comes after its system.
    fn start_workers(&mut self, gbfs: Vec<(String, Source)>, weather: Vec<(String, Source)>) {
        for _ in 0..self.app.config.workers {
            self.graceful.spawn(worker::work(self.app.clone()));
        }
        self.spawn(async |app| upkeep::keep_up(&app).await);
        for (system, source) in gbfs {
            self.spawn(|app| async move { feeds::poll_gbfs(&app, &system, &source, || ()).await });
        }
        for (system, source) in weather {
            self.spawn(|app| async move { feeds::poll_weather(&app, &system, &source).await });
        }
    }

    /// Lets requests finish, and hands running jobs back to the queue.
    pub async fn stop(mut self) {
        self.app.shutdown.cancel();
        let _ = tokio::time::timeout(GRACE, self.graceful.join_all()).await;
        self.background.shutdown().await;
        let _ = tokio::time::timeout(Duration::from_secs(2), self.app.pool.close()).await;
        if self.embedded.is_some() {
            let _ = fs::remove_file(self.app.config.database.data_dir.path().join(URL_FILE));
        }
    }
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

/// Histograms hold their samples until this folds them into buckets.
async fn drain_metrics() {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        api::metrics_recorder().run_upkeep();
    }
}

//! Starts and stops a server: its database, its listener and its workers.

use std::{
    fs,
    io::Write,
    net::{Ipv4Addr, SocketAddr},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use axum::Router;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, sync::Semaphore, task::JoinSet};

use crate::{
    api,
    app::App,
    config::{Config, Duty},
    embedded::Embedded,
    jobs::{feeds, upkeep, worker},
    keys::{
        Keyring, {self},
    },
    store::{
        keys::{NewKey, Role},
        {self},
    },
};

/// Files in the data folder, by which the local command line finds the server and its key.
pub const KEY_FILE: &str = "operator.key";
pub const URL_FILE: &str = "server.url";
/// Further connections wait in the listener's backlog.
const MAX_CONNECTIONS: usize = 4096;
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
        api::metrics_recorder();
        let listener = TcpListener::bind(config.listen).await;
        let listener = listener
            .with_context(|| format!("cannot listen on {}; choose another --listen", config.listen))?;
        let url = local_url(listener.local_addr()?);
        let data_dir = config.data_dir.path();
        let (options, embedded) = match &config.database_url {
            Some(url) => (parse_quietly(url)?, None),
            None => Embedded::start(&data_dir).await.map(|embedded| (embedded.options(), Some(embedded)))?,
        };
        let pool = store::open(options).await?;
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
        server.graceful.spawn(accept(app.clone(), listener, api::router(app.clone())?));
        server.spawn(async |app| app.follow_database().await);
        server.spawn(async |_| drain_metrics().await);
        if app.config.role != Duty::Api {
            server.start_workers()?;
        }
        tracing::info!("listening on {}", server.url);
        Ok(server)
    }

    fn spawn<F: Future<Output = ()> + Send + 'static>(&mut self, task: impl FnOnce(Arc<App>) -> F) {
        self.background.spawn(task(self.app.clone()));
    }

    fn start_workers(&mut self) -> Result<()> {
        let config = self.app.config.clone();
        for _ in 0..config.workers {
            self.graceful.spawn(worker::work(self.app.clone()));
        }
        self.spawn(async |app| upkeep::keep_up(&app).await);
        for (system, discovery) in config.gbfs {
            let client = feeds::client()?;
            self.spawn(|app| async move { feeds::poll_gbfs(&app, &client, &system, &discovery).await });
        }
        for system in config.poll_weather {
            let client = feeds::client()?;
            self.spawn(|app| async move { feeds::poll_weather(&app, &client, &system).await });
        }
        Ok(())
    }

    /// Lets requests finish, and hands running jobs back to the queue.
    pub async fn stop(mut self) {
        self.app.shutdown.cancel();
        let _ = tokio::time::timeout(GRACE, self.graceful.join_all()).await;
        self.background.shutdown().await;
        let _ = tokio::time::timeout(Duration::from_secs(2), self.app.pool.close()).await;
        if self.embedded.is_some() {
            let _ = fs::remove_file(self.app.config.data_dir.path().join(URL_FILE));
        }
    }
}

/// The parser's own messages and log lines may quote a password.
fn parse_quietly(url: &str) -> Result<sqlx::postgres::PgConnectOptions> {
    let parsed = tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::new(), || url.parse());
    parsed.map_err(|_| anyhow!("DATABASE_URL is not a PostgreSQL URL"))
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

/// Only where the file is missing, so that a revoked local key stays revoked.
async fn create_local_key(pool: &sqlx::PgPool, data_dir: &Path) -> Result<()> {
    let path = data_dir.join(KEY_FILE);
    if !path.exists() {
        let secret = keys::new_secret()?;
        let key = NewKey { name: "local", role: Role::Operator, system: None, sha256: keys::digest(&secret) };
        store::keys::create(pool, key, "the server").await?;
        writeln!(fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?, "{secret}")?;
        tracing::info!("made an operator key, in {}", path.display());
    }
    Ok(())
}

/// Histograms hold their samples until this folds them into buckets.
async fn drain_metrics() {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        api::metrics_recorder().run_upkeep();
    }
}

/// In place of `axum::serve`, which has no limit on connections and no time-out for headers.
async fn accept(app: Arc<App>, mut listener: TcpListener, router: Router) {
    let (connections, places) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(Duration::from_secs(app.config.client_timeout_seconds.into()));
    loop {
        let next = async {
            (places.clone().acquire_owned().await, axum::serve::Listener::accept(&mut listener).await)
        };
        let Some((place, (stream, _))) = app.shutdown.run_until_cancelled(next).await else { break };
        let _ = stream.set_nodelay(true);
        // The kernel drops a client that stops reading its answer.
        #[cfg(target_os = "linux")]
        let _ = nix::sys::socket::setsockopt(
            &stream,
            nix::sys::socket::sockopt::TcpUserTimeout,
            &app.config.client_timeout_seconds.saturating_mul(1000),
        );
        let connection = connections
            .watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone())));
        tokio::spawn(async move { (connection.await, place) });
    }
    drop(listener);
    connections.shutdown().await;
}

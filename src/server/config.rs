//! The server's settings. Each is a flag and an environment variable.

use std::{net::SocketAddr, path::PathBuf};

use clap::{Args, Parser, ValueEnum, builder::RangedU64ValueParser};
use sqlx::postgres::PgConnectOptions;

use crate::{jobs::feeds::FeedSettings, store::retention::Retention};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Duty {
    /// The API and the workers
    All,
    /// The API only
    Api,
    /// Jobs, schedules and feeds only; it still answers /healthz, /readyz and /metrics
    Worker,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Args)]
pub struct DataDir {
    /// Folder of the embedded database and the local key [default: ~/.local/share/dockcast; as root, /var/lib/dockcast]
    #[arg(long, env = "DOCKCAST_DATA_DIR", global = true)]
    data_dir: Option<PathBuf>,
}

impl DataDir {
    pub fn path(&self) -> PathBuf {
        self.data_dir.clone().unwrap_or_else(|| match std::env::home_dir() {
            Some(home) if !nix::unistd::geteuid().is_root() => home.join(".local/share/dockcast"),
            // PostgreSQL will not run as root, and no other user may enter /root.
            _ => "/var/lib/dockcast".into(),
        })
    }
}

#[derive(Clone, Args)]
pub struct DatabaseLocation {
    /// PostgreSQL 15 or later [default: the embedded database]
    #[arg(long, env = "DATABASE_URL", hide_env_values = true)]
    pub database_url: Option<String>,
    #[command(flatten)]
    pub data_dir: DataDir,
}

impl DatabaseLocation {
    /// The operator's own database; `None` stands for the embedded one.
    pub fn own(&self) -> anyhow::Result<Option<PgConnectOptions>> {
        // The parser's own messages and log lines may quote a password.
        let parse = || self.database_url.as_deref().map(str::parse).transpose();
        let parsed = tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::new(), parse);
        parsed.map_err(|_| anyhow::anyhow!("DATABASE_URL is not a PostgreSQL URL"))
    }
}

#[derive(Clone, Parser)]
pub struct Config {
    /// Address to listen on
    #[arg(long, env = "DOCKCAST_LISTEN", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,
    #[command(flatten)]
    pub database: DatabaseLocation,
    /// A key to accept with the operator role
    #[arg(long, env = "DOCKCAST_OPERATOR_KEY", hide_env_values = true)]
    pub operator_key: Option<String>,
    /// What this server does
    #[arg(long, env = "DOCKCAST_ROLE", value_enum, default_value = "all")]
    pub role: Duty,
    /// Jobs that this server runs at once
    #[arg(long, env = "DOCKCAST_WORKERS", default_value_t = 2, value_parser = positive::<u16>())]
    pub workers: u16,
    /// Seconds of a worker's silence after which its job is given to another
    #[arg(long, env = "DOCKCAST_LEASE_SECONDS", default_value_t = 15, value_parser = positive::<u32>())]
    pub lease_seconds: u32,

    #[command(flatten)]
    pub feeds: FeedSettings,

    /// Origins whose pages may call the API [default: none]
    #[arg(long, env = "DOCKCAST_CORS_ORIGINS", value_delimiter = ',', help_heading = "Browsers")]
    pub cors_origins: Vec<String>,
    /// Map tiles for the dashboard, such as https://tile.openstreetmap.org/{z}/{x}/{y}.png [default: none]
    #[arg(long, env = "DOCKCAST_TILES", help_heading = "Browsers")]
    pub tiles: Option<String>,
    /// The credit shown with the tiles
    #[arg(
        long,
        env = "DOCKCAST_TILES_CREDIT",
        default_value = "© OpenStreetMap contributors",
        help_heading = "Browsers"
    )]
    pub tiles_credit: String,

    /// Requests in progress, past which the answer is 429
    #[arg(long, env = "DOCKCAST_MAX_REQUESTS", default_value_t = 1024, value_parser = positive::<usize>(), help_heading = "Limits")]
    pub max_requests: usize,
    /// Uploads in progress, past which the answer is 429
    #[arg(long, env = "DOCKCAST_MAX_UPLOADS", default_value_t = 64, value_parser = positive::<usize>(), help_heading = "Limits")]
    pub max_uploads: usize,
    /// Unfinished jobs of one system, past which the answer is 429
    #[arg(long, env = "DOCKCAST_MAX_QUEUED_JOBS", default_value_t = 32, value_parser = positive::<u32>(), help_heading = "Limits")]
    pub max_queued_jobs: u32,
    /// Seconds that a client may pause in a request
    #[arg(long, env = "DOCKCAST_CLIENT_TIMEOUT_SECONDS", default_value_t = 30, value_parser = positive::<u32>(), help_heading = "Limits")]
    pub client_timeout_seconds: u32,
    /// Seconds for which forecasts in memory are served while the database is away
    #[arg(long, env = "DOCKCAST_OUTAGE_SECONDS", default_value_t = 900, value_parser = clap::value_parser!(u32).range(2..), help_heading = "Limits")]
    pub outage_seconds: u32,

    /// Days to keep finished jobs
    #[arg(long, env = "DOCKCAST_KEEP_JOBS_DAYS", default_value_t = 400, value_parser = positive::<u16>(), help_heading = "Retention")]
    pub keep_jobs_days: u16,
    /// Days to keep issued forecasts and their scores
    #[arg(long, env = "DOCKCAST_KEEP_FORECASTS_DAYS", default_value_t = 400, value_parser = positive::<u16>(), help_heading = "Retention")]
    pub keep_forecasts_days: u16,
    /// Days to keep the history of stock [default: for ever, as counts are]
    #[arg(long, env = "DOCKCAST_KEEP_STOCK_DAYS", value_parser = positive::<u16>(), help_heading = "Retention")]
    pub keep_stock_days: Option<u16>,

    /// What to log, such as `debug` or `dockcast=debug` for every request [default: info; in the demo, warn]
    #[arg(long, env = "DOCKCAST_LOG", help_heading = "Logs")]
    pub log: Option<String>,
    /// How log lines are written, on standard error
    #[arg(long, env = "DOCKCAST_LOG_FORMAT", value_enum, default_value = "text", help_heading = "Logs")]
    pub log_format: LogFormat,
}

impl Config {
    /// Takes blank settings for browsers as unset.
    pub fn without_blanks(self) -> Self {
        let cors_origins = filled(&self.cors_origins).map(String::from).collect();
        let tiles = filled(&self.tiles).next().map(String::from);
        Self { cors_origins, tiles, ..self }
    }

    pub fn retention(&self) -> Retention {
        Retention {
            jobs: self.keep_jobs_days,
            issued_forecasts: self.keep_forecasts_days,
            stock: self.keep_stock_days,
        }
    }
}

fn positive<T: TryFrom<u64>>() -> RangedU64ValueParser<T> {
    RangedU64ValueParser::new().range(1..=1_000_000)
}

/// The values without the spaces around them. Blank ones are left out, since that is what an empty variable gives.
pub fn filled<'a, T: AsRef<str> + ?Sized + 'a>(
    values: impl IntoIterator<Item = &'a T>,
) -> impl Iterator<Item = &'a str> {
    values.into_iter().map(|value| value.as_ref().trim()).filter(|value| !value.is_empty())
}

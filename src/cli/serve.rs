//! `dockcast serve`.

use std::io::IsTerminal;

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::server::{
    Server,
    config::{Config, LogFormat},
};

pub async fn run(config: Config) -> Result<()> {
    start_logging(&config, "info,sqlx=error")?;
    let stopped = stop_signal()?;
    let server = Server::start(config, None).await?;
    stopped.await;
    tracing::info!("shutting down");
    server.stop().await;
    Ok(())
}

pub fn start_logging(config: &Config, default: &str) -> Result<()> {
    let filter =
        EnvFilter::try_new(config.log.as_deref().unwrap_or(default)).context("--log cannot be read")?;
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    match config.log_format {
        LogFormat::Text => logs.with_target(false).with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
    }
    Ok(())
}

/// Listens from now on, so that a signal during the start is not lost.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

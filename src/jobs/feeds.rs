//! Polls the GBFS and weather feeds that the server's own configuration names.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use dockcast_files::{self, Upload};
use reqwest::{Client, Url};

use crate::{imports, server::app::App, store, store::Change};

const MAX_DOCUMENT_BYTES: usize = 64 << 20;
const RETRY: Duration = Duration::from_secs(15);
/// A `ttl` of 0 means "always fresh", not "ask without pause". The longest keeps the hourly history whole.
const TTL_SECONDS: (u64, u64) = (5, 3600);
/// Stations rarely change, and their list is the larger document.
const INFORMATION_EVERY: Duration = Duration::from_secs(600);
const WEATHER_EVERY: Duration = Duration::from_secs(3600);

pub fn client() -> Result<Client> {
    let agent = concat!("dockcast/", env!("CARGO_PKG_VERSION"));
    Ok(crate::http::client().user_agent(agent).timeout(Duration::from_secs(60)).build()?)
}

/// Errors leave out the URL, which may hold a token.
async fn fetch(client: &Client, url: &str) -> Result<bytes::Bytes> {
    let response = client.get(url).send().await.and_then(|response| response.error_for_status());
    let (mut response, mut body) = (response.map_err(reqwest::Error::without_url)?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        ensure!(body.len() <= MAX_DOCUMENT_BYTES, "the document is over {} MB", MAX_DOCUMENT_BYTES >> 20);
    }
    Ok(body.into())
}

fn pause_after(outcome: Result<Duration>, feed: &'static str, system: &str) -> Duration {
    outcome.unwrap_or_else(|cause| {
        tracing::warn!(system, "cannot poll {feed}: {cause:#}");
        metrics::counter!("dockcast_poll_failures_total", "feed" => feed).increment(1);
        RETRY
    })
}

pub async fn poll_gbfs(app: &App, client: &Client, system: &str, discovery: &Url) {
    let mut known = None;
    loop {
        let outcome = poll_gbfs_once(app, client, system, discovery, &mut known).await;
        tokio::time::sleep(pause_after(outcome, "GBFS", system)).await;
    }
}

/// `known` is the status URL, with the time until which the list of stations is fresh.
async fn poll_gbfs_once(
    app: &App,
    client: &Client,
    system: &str,
    discovery: &Url,
    known: &mut Option<(String, Instant)>,
) -> Result<Duration> {
    let store = async |url: &str| {
        let (_, ttl) = imports::gbfs(app, system, None, Upload::Memory(fetch(client, url).await?)).await?;
        anyhow::Ok(Duration::from_secs(ttl.clamp(TTL_SECONDS.0, TTL_SECONDS.1)))
    };
    let (status_url, fresh_until) = match known.take().filter(|(_, until)| Instant::now() < *until) {
        Some(known) => known,
        None => {
            let feeds = dockcast_files::read_discovery(&fetch(client, discovery.as_str()).await?)?;
            let ttl = store(&feeds.information_url).await.context("station_information")?;
            (feeds.status_url, Instant::now() + ttl.max(INFORMATION_EVERY))
        }
    };
    let ttl = store(&status_url).await.context("station_status")?;
    *known = Some((status_url, fresh_until));
    Ok(ttl)
}

pub async fn poll_weather(app: &App, client: &Client, system: &str) {
    loop {
        let outcome = poll_weather_once(app, client, system).await;
        tokio::time::sleep(pause_after(outcome, "Open-Meteo", system)).await;
    }
}

async fn poll_weather_once(app: &App, client: &Client, system: &str) -> Result<Duration> {
    let history = app.systems.history(system).await?;
    let used = history.stations.iter().filter(|station| station.departed.is_some());
    let mut positions: Vec<_> = used.filter_map(|station| station.position).collect();
    positions.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let [latitude, longitude] =
        positions.get(positions.len() / 2).context("no station has a position yet")?;
    let mut url = app.config.open_meteo_url.clone();
    url.query_pairs_mut().extend_pairs([
        ("latitude", format!("{latitude:.2}").as_str()),
        ("longitude", &format!("{longitude:.2}")),
        ("hourly", "temperature_2m,precipitation"),
        ("past_days", "2"),
        ("forecast_days", "9"),
    ]);
    let (hours, _) =
        dockcast_files::read_weather(&Upload::Memory(fetch(client, url.as_str()).await?), &history.clock)?;
    let mut change = Change::begin(&app.pool, system, "").await?;
    store::weather::add(&mut change, None, &hours).await?;
    app.commit(change).await?;
    Ok(WEATHER_EVERY)
}

//! Polls the GBFS and weather feeds that the server's own configuration names.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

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
    let mut poller = GbfsPoller { app, client, system, discovery, known: None, logged: HashMap::new() };
    loop {
        let outcome = poller.poll().await;
        tokio::time::sleep(pause_after(outcome, "GBFS", system)).await;
    }
}

struct GbfsPoller<'a> {
    app: &'a App,
    client: &'a Client,
    system: &'a str,
    discovery: &'a Url,
    /// The status URL, with the time until which the list of stations is fresh.
    known: Option<(String, Instant)>,
    /// By document: what was last logged as assumed or left out.
    logged: HashMap<&'static str, Vec<String>>,
}

impl GbfsPoller<'_> {
    async fn poll(&mut self) -> Result<Duration> {
        let (status_url, fresh_until) = match self.known.take().filter(|(_, until)| Instant::now() < *until) {
            Some(known) => known,
            None => {
                let feeds =
                    dockcast_files::read_discovery(&fetch(self.client, self.discovery.as_str()).await?)?;
                // Stock is of use without a fresh list of stations, so a failure here does not hold it up.
                let stored = self.store("station_information", &feeds.information_url).await;
                let fresh_for =
                    pause_after(stored.map(|ttl| ttl.max(INFORMATION_EVERY)), "GBFS", self.system);
                (feeds.status_url, Instant::now() + fresh_for)
            }
        };
        let ttl = self.store("station_status", &status_url).await?;
        self.known = Some((status_url, fresh_until));
        Ok(ttl)
    }

    /// Returns how long the document stays fresh.
    async fn store(&mut self, document: &'static str, url: &str) -> Result<Duration> {
        let upload = Upload::Memory(fetch(self.client, url).await.context(document)?);
        let (summary, ttl) = imports::gbfs(self.app, self.system, None, upload).await.context(document)?;
        let remarks = [summary.report.unreadable_sample, summary.report.notes].concat();
        let logged = self.logged.insert(document, remarks.clone()).unwrap_or_default();
        for remark in remarks.iter().filter(|remark| !logged.contains(remark)) {
            tracing::info!(system = self.system, "{document}: {remark}");
        }
        Ok(Duration::from_secs(ttl.clamp(TTL_SECONDS.0, TTL_SECONDS.1)))
    }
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

//! Polls a GBFS feed.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use dockcast_files::Upload;

use super::{
    backoff::{Backoff, NotReady, retry_after},
    source::Source,
};
use crate::{error::Error, imports, server::app::App};

/// A `ttl` of 0 means "always fresh", not "ask without pause". Past the longest, no trips could be inferred.
const TTL_SECONDS: (u64, u64) = (5, 3600);
/// Stations rarely change, and their list is the larger document.
const INFORMATION_EVERY: Duration = Duration::from_secs(600);

/// Polls for ever from the discovery document at `source`, and calls `on_stock` whenever it has stored some.
pub async fn poll_gbfs(app: &App, system: &str, source: &Source, on_stock: impl Fn()) {
    let [mut backoff, information_backoff] = [(); 2].map(|()| Backoff::new("GBFS", system, source));
    let mut poller = Poller { app, system, source, information_backoff, known: None, logged: HashMap::new() };
    loop {
        let outcome = poller.poll().await;
        if outcome.as_ref().is_ok_and(|stored| stored.has_stations) {
            on_stock();
        }
        tokio::time::sleep(backoff.pause_after(outcome.map(|stored| stored.fresh_for))).await;
    }
}

struct Poller<'a> {
    app: &'a App,
    system: &'a str,
    source: &'a Source,
    /// The list of stations may fail while the stock does not.
    information_backoff: Backoff<'a>,
    /// The status URL, with the time until which the list of stations is fresh.
    known: Option<(String, Instant)>,
    /// By document: what was last logged as assumed or left out.
    logged: HashMap<&'static str, Vec<String>>,
}

struct Stored {
    fresh_for: Duration,
    has_stations: bool,
}

impl Poller<'_> {
    async fn poll(&mut self) -> Result<Stored> {
        let (status_url, fresh_until) = match self.known.take().filter(|(_, until)| Instant::now() < *until) {
            Some(known) => known,
            None => self.discover().await?,
        };
        let stored = self.store("station_status", &status_url).await;
        // After a failure the document may have moved, unless the publisher only asked for a pause.
        if stored.as_ref().err().is_none_or(|cause| retry_after(cause).is_some()) {
            self.known = Some((status_url, fresh_until));
        }
        stored
    }

    /// Stores the list of stations, and returns what is then `known`.
    async fn discover(&mut self) -> Result<(String, Instant)> {
        let feeds = dockcast_files::read_discovery(&self.source.fetch_own().await?)?;
        let stored = self.store("station_information", &feeds.information_url).await;
        let asked_to_wait = stored.as_ref().err().and_then(retry_after);
        let fresh_for = stored.map(|stored| stored.fresh_for.max(INFORMATION_EVERY));
        let fresh_until = Instant::now() + self.information_backoff.pause_after(fresh_for);
        // Stock is of use without a fresh list of stations, so only the publisher's own wish holds it up.
        tokio::time::sleep(asked_to_wait.unwrap_or_default()).await;
        Ok((feeds.status_url, fresh_until))
    }

    async fn store(&mut self, document: &'static str, url: &str) -> Result<Stored> {
        let upload = Upload::Memory(self.source.fetch(url).await.context(document)?);
        let stored = imports::gbfs(self.app, self.system, None, upload).await.map_err(|error| match error {
            Error::Invalid(_) | Error::TooLarge(_) => anyhow::Error::from(error),
            _ => NotReady(error.into()).into(),
        });
        let (summary, ttl) = stored.context(document)?;
        let remarks = [summary.report.unreadable_sample, summary.report.notes].concat();
        let logged = self.logged.insert(document, remarks.clone()).unwrap_or_default();
        for remark in remarks.iter().filter(|remark| !logged.contains(remark)) {
            tracing::info!(system = self.system, remark = self.source.redact(remark), "read {document}");
        }
        let fresh_for = Duration::from_secs(ttl.clamp(TTL_SECONDS.0, TTL_SECONDS.1));
        Ok(Stored { fresh_for, has_stations: summary.report.rows > 0 })
    }
}

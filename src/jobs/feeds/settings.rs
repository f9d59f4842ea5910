//! The settings that name feeds. They are read here and not by clap, whose errors would quote their secrets.

use anyhow::{Context, Result, ensure};
use clap::Args;
use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};

use super::source::Source;
use crate::{api::systems::check_slug, server::config::filled};

const FREE_OPEN_METEO: &str = "https://api.open-meteo.com/v1/forecast";
const PAID_OPEN_METEO: &str = "https://customer-api.open-meteo.com/v1/forecast";

#[derive(Clone, Args)]
pub struct FeedSettings {
    /// Poll a GBFS feed: SYSTEM=DISCOVERY_URL (repeat it, or separate with spaces). The demo also takes a URL alone, and makes a system for it
    #[arg(long, env = "DOCKCAST_GBFS", hide_env_values = true, help_heading = "Feeds")]
    gbfs: Vec<String>,
    /// A header for a system's feed: 'SYSTEM=NAME: VALUE' (repeat it, or give one on each line). For the demo's URL, 'NAME: VALUE'
    #[arg(long, env = "DOCKCAST_GBFS_HEADER", hide_env_values = true, help_heading = "Feeds")]
    gbfs_header: Vec<String>,
    /// Poll Open-Meteo hourly for these systems, which sends it their position. Its free service forbids commercial use: see --open-meteo-key. Weather data by Open-Meteo.com, under CC BY 4.0
    #[arg(long, env = "DOCKCAST_POLL_WEATHER", value_delimiter = ',', help_heading = "Feeds")]
    poll_weather: Vec<String>,
    /// The API key of an Open-Meteo subscription, which commercial use needs
    #[arg(long, env = "DOCKCAST_OPEN_METEO_KEY", hide_env_values = true, help_heading = "Feeds")]
    open_meteo_key: Option<String>,
    /// Open-Meteo's forecast endpoint [default: its free one; with a key, its customers']
    #[arg(long, env = "DOCKCAST_OPEN_METEO_URL", hide_env_values = true, help_heading = "Feeds")]
    open_meteo_url: Option<String>,
}

impl FeedSettings {
    /// Each GBFS feed, after its system.
    pub fn gbfs(&self) -> Result<Vec<(String, Source)>> {
        for (system, _) in self.headers().map(split_system) {
            ensure!(
                self.feeds().any(|feed| split_system(feed).0 == system),
                "a --gbfs-header is for no system of --gbfs; write it as 'SYSTEM=NAME: VALUE'"
            );
        }
        let feed = |(system, url): (Option<&str>, &str)| {
            let system = system.context("write --gbfs as SYSTEM=DISCOVERY_URL, where SYSTEM is a slug")?;
            let headers = self.headers().map(split_system).filter(|(owner, _)| *owner == Some(system));
            Ok((system.into(), gbfs_source(url, headers.map(|(_, header)| header))?))
        };
        self.feeds().map(split_system).map(feed).collect()
    }

    /// Whether a GBFS feed is set to be polled into this system.
    pub fn has_gbfs_for(&self, system: &str) -> bool {
        self.feeds().any(|feed| split_system(feed).0 == Some(system))
    }

    /// Removes the feed that names no system, with the headers that name none or `system`.
    pub fn take_unnamed(&mut self, system: Option<&str>) -> Result<Option<Source>> {
        let (urls, feeds): (Vec<_>, Vec<_>) =
            self.feeds().map(String::from).partition(|feed| split_system(feed).0.is_none());
        ensure!(
            urls.len() <= 1,
            "only one --gbfs may be a URL alone; write the others as SYSTEM=DISCOVERY_URL"
        );
        let Some(url) = urls.first() else { return Ok(None) };
        let is_its = |header: &String| [None, system].contains(&split_system(header).0);
        let (its, headers): (Vec<_>, Vec<_>) = self.headers().map(String::from).partition(is_its);
        (self.gbfs, self.gbfs_header) = (feeds, headers);
        gbfs_source(url, its.iter().map(|header| split_system(header).1)).map(Some)
    }

    /// Open-Meteo, after each system that it is polled for.
    pub fn weather(&self) -> Result<Vec<(String, Source)>> {
        let key = filled(&self.open_meteo_key).next();
        let default = if key.is_some() { PAID_OPEN_METEO } else { FREE_OPEN_METEO };
        let mut url = web_url(filled(&self.open_meteo_url).next().unwrap_or(default), "--open-meteo-url")?;
        if let Some(key) = key {
            url.query_pairs_mut().append_pair("apikey", key);
        }
        let feed = |system: &str| Ok((system.into(), Source::new(url.clone(), HeaderMap::new())?));
        filled(&self.poll_weather).map(feed).collect()
    }

    fn feeds(&self) -> impl Iterator<Item = &str> {
        self.gbfs.iter().flat_map(|feeds| feeds.split_whitespace())
    }

    /// A header's value may hold spaces and commas, so only a line's end parts two of them.
    fn headers(&self) -> impl Iterator<Item = &str> {
        filled(self.gbfs_header.iter().flat_map(|headers| headers.lines()))
    }
}

/// A URL or a header may hold a `=` too, but never after a slug alone.
fn split_system(setting: &str) -> (Option<&str>, &str) {
    match setting.split_once('=') {
        Some((system, rest)) if check_slug(system).is_ok() => (Some(system), rest),
        _ => (None, setting),
    }
}

fn web_url(text: &str, flag: &str) -> Result<Url> {
    let url = text.parse().ok().filter(|url: &Url| matches!(url.scheme(), "http" | "https"));
    url.with_context(|| format!("{flag} needs an http or https URL"))
}

fn gbfs_source<'a>(url: &str, headers: impl Iterator<Item = &'a str>) -> Result<Source> {
    let header = |line: &str| {
        let (name, value) = line.split_once(':')?;
        let mut value: HeaderValue = value.trim().parse().ok()?;
        value.set_sensitive(true);
        Some((name.trim().parse::<HeaderName>().ok()?, value))
    };
    let headers = headers.map(header).collect::<Option<_>>();
    Source::new(web_url(url, "--gbfs")?, headers.context("write --gbfs-header as 'SYSTEM=NAME: VALUE'")?)
}

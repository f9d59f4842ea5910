//! The demo of a public GBFS feed.

use anyhow::{Context, Result, anyhow, bail, ensure};
use dockcast_domain::{place, stations::Sighting, text::fold, time::Clock};
use dockcast_files::{SystemInformation, Upload, read_discovery, read_gbfs};
use jiff::Timestamp;
use reqwest::Method;
use tokio::sync::Notify;

use super::{existing_system, simulated};
use crate::{
    api::{
        stations::Station,
        systems::{System, SystemSettings},
    },
    cli::{adapt, client, client::Client, output},
    jobs::feeds::{Source, poll_gbfs},
    server::app::App,
    store::systems::Schedule,
};

/// Trip files and feeds may know a station by different ids, but they place it within this distance.
const SAME_PLACE_METRES: f64 = 300.0;
/// The API takes no longer slug or name.
const SLUG_CHARACTERS: usize = 63;
const NAME_CHARACTERS: usize = 200;

/// A feed, with the options that override what it says of itself.
pub struct Feed {
    pub source: Source,
    pub system: Option<String>,
    pub timezone: Option<String>,
}

impl Feed {
    /// Polls the feed into its system for ever. `print_links` is given the slug once there is stock to show.
    pub async fn follow(
        self,
        app: &App,
        mut client: Client,
        print_links: impl Fn(&str) -> Result<()>,
    ) -> Result<()> {
        // An error may quote the feed, which may quote its key.
        let harmless = |cause| anyhow!(output::plain(&self.source.redact(&format!("{cause:#}"))));
        let system = self.open_system(&mut client).await.map_err(harmless)?;
        output::line(&format!(
            "Polling {} ({}) into the system {}.",
            system.name, system.timezone, system.slug
        ))?;
        let has_stock = Notify::new();
        let poll = async {
            poll_gbfs(app, &system.slug, &self.source, || has_stock.notify_one()).await;
            Ok(())
        };
        let show = async {
            has_stock.notified().await;
            // This stores a prior, which takes no time. The schedule adapts once there is enough history.
            if system.champion.is_none()
                && let Err(refusal) = adapt::run(&client, Default::default()).await
            {
                output::line(&format!("There is no model yet: {refusal:#}"))?;
            }
            print_links(&system.slug)
        };
        tokio::try_join!(poll, show).map(drop)
    }

    /// Finds the feed's system or creates it, and points `client` at it.
    async fn open_system(&self, client: &mut Client) -> Result<System> {
        let discovery = self.source.fetch_own().await.context("cannot read the feed")?;
        let stations_url = read_discovery(&discovery)?.information_url;
        let about = match self.read_about(&discovery).await {
            // With both options, the feed has only a name to add.
            Err(_) if self.system.is_some() && self.timezone.is_some() => SystemInformation::default(),
            about => {
                about.context("cannot read system_information; --system and --timezone stand in for it")?
            }
        };
        let slug = self.system.clone().or_else(|| slug_of(about.system_id.as_deref()?));
        client.system = Some(slug.context("the feed gives no system_id to name a system by; give --system")?);

        let settings = match existing_system(client).await? {
            Some(system) => {
                self.check_belongs(client, &system, &about, &stations_url).await?;
                if self.timezone.is_none() {
                    return Ok(system);
                }
                SystemSettings { timezone: self.timezone.clone(), ..Default::default() }
            }
            None => SystemSettings {
                timezone: Some(self.zone(&about)?),
                name: about.name.as_deref().and_then(name_of),
                schedule: Some(Schedule::WhenRecommended),
                ..Default::default()
            },
        };
        client::json(client.to_system(Method::PUT, &[]).await?.json(&settings)).await
    }

    async fn read_about(&self, discovery: &[u8]) -> Result<SystemInformation> {
        match SystemInformation::url_in(discovery)? {
            Some(url) => Ok(SystemInformation::read(&self.source.fetch(&url).await?)?),
            None => Ok(SystemInformation::default()),
        }
    }

    fn zone(&self, about: &SystemInformation) -> Result<String> {
        const ADVICE: &str = "give one with --timezone, such as America/New_York";
        let zone = self.timezone.as_ref().or(about.timezone.as_ref());
        let zone = zone.with_context(|| format!("the feed gives no time zone; {ADVICE}"))?;
        let clock = Clock::new(zone).map_err(|_| anyhow!("{zone:?} is not an IANA time zone; {ADVICE}"))?;
        Ok(clock.zone_name().into())
    }

    /// Publishers choose their own `system_id`, and two may choose alike, so the stations decide.
    async fn check_belongs(
        &self,
        client: &Client,
        system: &System,
        about: &SystemInformation,
        stations_url: &str,
    ) -> Result<()> {
        let slug = &system.slug;
        ensure!(
            system.name != simulated::NAME,
            "the system {slug} is the simulated city; choose another --system"
        );
        let mut page = client::all_pages(client.get(&["stations"]).await?.query(&[("all", true)])).await?;
        let stored: Vec<Station> = serde_json::from_value(page["items"].take())?;
        let belongs = if stored.is_empty() {
            self.zone(about)? == system.timezone
        } else {
            overlap(&stored, &self.read_stations(stations_url).await.context("station_information")?)
        };
        ensure!(belongs, "the system {slug} ({}) is another city's; choose another --system", system.name);
        Ok(())
    }

    async fn read_stations(&self, url: &str) -> Result<Vec<Sighting>> {
        match read_gbfs(&Upload::Memory(self.source.fetch(url).await?), Timestamp::now())?.feed {
            dockcast_files::Feed::Information(list) => Ok(list.sightings),
            _ => bail!("it lists no stations, so it cannot be told from another city's"),
        }
    }
}

/// Whether half of the shorter list is in the other. Networks grow, and a system may hold a part of a feed.
fn overlap(stored: &[Station], listed: &[Sighting]) -> bool {
    let is_same = |stored: &Station, listed: &Sighting| match (stored.lat.zip(stored.lon), listed.position) {
        (Some(here), Some(there)) => place::metres(here.into(), there) < SAME_PLACE_METRES,
        _ => [&listed.id, &listed.short_name].into_iter().flatten().any(|id| *id == stored.station_id),
    };
    let shared = stored.iter().filter(|stored| listed.iter().any(|listed| is_same(stored, listed))).count();
    shared > 0 && 2 * shared >= stored.len().min(listed.len())
}

/// `None` if the id has no Latin letter and no digit.
fn slug_of(system_id: &str) -> Option<String> {
    let words = system_id.split(|character: char| !character.is_alphanumeric());
    let words = words.map(|word| {
        fold(word).to_lowercase().replace(|character: char| !character.is_ascii_alphanumeric(), "")
    });
    let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    slug.truncate(SLUG_CHARACTERS);
    Some(slug).filter(|slug| !slug.is_empty())
}

/// The name on one line, if anything is left of it.
fn name_of(name: &str) -> Option<String> {
    let line = output::plain(name).split_whitespace().collect::<Vec<_>>().join(" ");
    (!line.is_empty()).then(|| line.chars().take(NAME_CHARACTERS).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::systems::{check_name, check_slug};

    #[test]
    fn ids_and_names_become_what_the_api_takes() {
        for (id, slug) in [
            ("lyft_NYC", Some("lyft-nyc")),
            (" Vélib' Métropole ", Some("velib-metropole")),
            ("따릉이", None),
        ] {
            assert_eq!(slug_of(id).as_deref(), slug);
        }
        assert_eq!(name_of("City\n\u{1b}Bikes").as_deref(), Some("City Bikes"));
        assert_eq!(name_of("\u{7}"), None);
        check_slug(&slug_of(&"é-".repeat(300)).unwrap()).unwrap();
        check_name(&name_of(&"é ".repeat(300)).unwrap()).unwrap();
    }
}

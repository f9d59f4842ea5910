//! The commands on systems, stations, imports and coverage.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use reqwest::Method;

use super::{
    client::{
        Client, Format, {self},
    },
    import, output,
};
use crate::{
    api::{
        coverage::DayCoverage,
        imports::Import,
        stations::{Merge, MergeRequest},
        systems::{System, SystemSettings},
    },
    store::systems::Schedule,
};

#[derive(Subcommand)]
pub enum SystemAction {
    /// List the systems
    List,
    /// Create a system, or change its settings
    #[command(alias = "create")]
    Set {
        slug: String,
        /// An IANA name, such as America/New_York
        #[arg(long)]
        timezone: Option<String>,
        /// For display
        #[arg(long)]
        name: Option<String>,
        /// When it re-adapts by itself
        #[arg(long, value_enum)]
        schedule: Option<Schedule>,
        /// Whether US federal holidays count
        #[arg(long)]
        us_holidays: Option<bool>,
    },
    /// Delete a system, with all its data and models
    Delete {
        slug: String,
        /// Confirm it
        #[arg(long)]
        yes: bool,
    },
}

pub async fn systems(client: &Client, action: Option<SystemAction>) -> Result<()> {
    match action.unwrap_or(SystemAction::List) {
        SystemAction::List => client.list(client.request(Method::GET, &["systems"]), usize::MAX).await,
        SystemAction::Set { slug, timezone, name, schedule, us_holidays } => {
            let settings = SystemSettings { timezone, name, us_holidays, schedule };
            let system: System =
                client::json(client.request(Method::PUT, &["systems", &slug]).json(&settings)).await?;
            client.show(&system, |system| format!("Saved {}, in {}.", system.slug, system.timezone))
        }
        SystemAction::Delete { slug, yes } => {
            ensure!(yes, "this deletes all of {slug}'s data and models for good; add --yes to go ahead");
            client::send(client.request(Method::DELETE, &["systems", &slug])).await?;
            output::line(&format!("Deleted {slug}."))
        }
    }
}

#[derive(Subcommand)]
pub enum StationAction {
    /// List the active stations
    List {
        /// The others too
        #[arg(long)]
        all: bool,
    },
    /// List the merges, with their reasons
    Merges,
    /// Make two stations one
    Merge { station_id: String, into: String },
    /// Undo a merge, by its id
    Unmerge { id: u32 },
}

pub async fn stations(client: &Client, action: Option<StationAction>) -> Result<()> {
    match action.unwrap_or(StationAction::List { all: false }) {
        StationAction::List { all } => {
            client.list(client.get(&["stations"]).await?.query(&[("all", all)]), usize::MAX).await
        }
        StationAction::Merges => client.list(client.get(&["merges"]).await?, usize::MAX).await,
        StationAction::Merge { station_id, into } => {
            let merge: Merge =
                client::json(client.post(&["merges"]).await?.json(&MergeRequest { station_id, into }))
                    .await?;
            client.show(&merge, |merge| {
                format!("Merge {}: they are now listed as {}.", merge.id, merge.listed_as)
            })
        }
        StationAction::Unmerge { id } => {
            client::send(client.to_system(Method::DELETE, &["merges", &id.to_string()]).await?).await?;
            output::line(&format!("Undid merge {id}."))
        }
    }
}

#[derive(Subcommand)]
pub enum ImportAction {
    /// List the imports, newest first
    List,
    /// Show an import's report
    Show { id: u64 },
    /// Undo an import
    Undo { id: u64 },
}

pub async fn imports(client: &Client, action: Option<ImportAction>) -> Result<()> {
    let (method, id) = match action.unwrap_or(ImportAction::List) {
        ImportAction::List => return client.list(client.get(&["imports"]).await?, 40).await,
        ImportAction::Show { id } => (Method::GET, id),
        ImportAction::Undo { id } => (Method::DELETE, id),
    };
    let stored: Import = client::json(client.to_system(method, &["imports", &id.to_string()]).await?).await?;
    let outcome = format!("import {id}{}", if stored.undone_at.is_some() { ", undone" } else { "" });
    client.show(&stored, |stored| {
        import::describe(stored.label.as_deref().unwrap_or("upload"), &outcome, &stored.report)
    })
}

#[derive(Args)]
pub struct Coverage {
    /// By station, over the last four weeks of data
    #[arg(long)]
    stations: bool,
}

pub async fn days(client: &Client) -> Result<Vec<DayCoverage>> {
    Ok(serde_json::from_value(client::all_pages(client.get(&["coverage"]).await?).await?["items"].take())?)
}

/// The days of each month that has any covered, under its name such as 2025-03.
pub fn months(days: &[DayCoverage]) -> impl Iterator<Item = (&str, &[DayCoverage])> {
    let months = days.chunk_by(|a, b| a.date[..7] == b.date[..7]);
    months.filter(|days| days.iter().any(|day| day.covered_hours > 0)).map(|days| (&days[0].date[..7], days))
}

pub async fn coverage(client: &Client, options: Coverage) -> Result<()> {
    if options.stations || client.format != Format::Table {
        let path: &[&str] = if options.stations { &["coverage", "stations"] } else { &["coverage"] };
        return client.list(client.get(path).await?, usize::MAX).await;
    }
    let mark = |day: &DayCoverage| match day.covered_hours {
        0 => '·',
        hours if hours < day.hours => '▄',
        _ => '█',
    };
    let row = |(month, days): (&str, &[DayCoverage])| {
        let before = "·".repeat(days[0].date[8..].parse::<usize>().map_or(0, |day| day - 1));
        let departures: i64 = days.iter().map(|day| day.departures).sum();
        vec![month.into(), before + &days.iter().map(mark).collect::<String>(), departures.to_string()]
    };
    let rows: Vec<_> = months(&days(client).await?).map(row).collect();
    output::table(&["month", "days: █ whole, ▄ part, · none", "departures"], &rows)
}

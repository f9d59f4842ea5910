//! `dockcast coverage`.

use anyhow::Result;
use clap::Args;

use super::{
    client,
    client::{Client, Format},
    output,
};
use crate::api::coverage::DayCoverage;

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

pub async fn run(client: &Client, options: Coverage) -> Result<()> {
    if options.stations || client.format != Format::Table {
        let path: &[&str] = if options.stations { &["coverage", "stations"] } else { &["coverage"] };
        return client.list(client.get(path).await?, usize::MAX).await;
    }
    let mark = |day: &DayCoverage| match day.covered_hours {
        _ if day.implausible_hours > 0 => '?',
        _ if day.closed_hours > 0 => '×',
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
    output::table(&["month", "days: █ whole, ▄ part, · none, × closed, ? implausible", "departures"], &rows)
}

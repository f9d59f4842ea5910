//! `dockcast outlook`.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::{
    client,
    client::{Client, Format},
    forecast::print_basis,
    output,
};
use crate::api::{
    listing::Page,
    outlook::{MonthOutlook, Outlook as Answer, PastMonth},
};

#[derive(Args, Serialize)]
pub struct Outlook {
    /// The first month, such as 2027-03 [default: the next whole one]
    #[arg(long)]
    from: Option<String>,
    /// How many months, 1 to 12 [default: 12]
    #[arg(long)]
    months: Option<u32>,
    #[command(flatten)]
    #[serde(skip)]
    scope: Scope,
    /// [default: 0.1,0.5,0.9]
    #[arg(long)]
    quantiles: Option<String>,
    /// The model to ask [default: the champion]
    #[arg(long)]
    model: Option<i64>,
}

#[derive(Args, Serialize)]
struct Scope {
    /// Station ids, separated by commas [default: all that are active]
    #[arg(long)]
    stations: Option<String>,
    /// A district of a station list, or a feed's region_id
    #[arg(long, conflicts_with = "stations")]
    district: Option<String>,
}

pub async fn run(client: &Client, options: Outlook) -> Result<()> {
    let request = client.get(&["outlook"]).await?.query(&options).query(&options.scope);
    if client.format != Format::Table {
        return client.list(request, usize::MAX).await;
    }
    let answer: Answer = client::json(request).await?;
    let (first, last) = (&answer.months[0].month, &answer.months[answer.months.len() - 1].month);
    // A window that holds a day of a month gives all of it.
    let window =
        [("from", format!("{}-01", year_before(first))), ("to", format!("{}-02", year_before(last)))];
    let past: Page<PastMonth> =
        client::json(client.get(&["months"]).await?.query(&options.scope).query(&window)).await?;

    print_basis(
        &format!("Departures from {} stations", answer.stations),
        &serde_json::to_value(&answer.basis)?,
    )?;
    let mut levels: Vec<_> = answer.months[0].departures.quantiles.keys().map(String::as_str).collect();
    output::sort_levels(&mut levels);
    let row = |MonthOutlook { month, departures, closed_departures, guess }: &MonthOutlook| {
        let earlier = past.items.iter().find(|past| past.month == year_before(month) && past.whole);
        let closed = (*closed_departures > 0).then(|| format!("Closures take away {closed_departures}."));
        let notes: Vec<_> = guess.iter().map(|reason| format!("A guess. {reason}")).chain(closed).collect();
        let quantiles = levels.iter().map(|&level| departures.quantiles[level].to_string());
        let rest = [earlier.map(|past| past.departures.to_string()).unwrap_or_default(), notes.join(" ")];
        [month.clone(), departures.mean.to_string()].into_iter().chain(quantiles).chain(rest).collect()
    };
    let header = [&["month", "mean"], &levels[..], &["year before", "note"]].concat();
    output::table(&header, &answer.months.iter().map(row).collect::<Vec<_>>())
}

/// `2026-03` for `2027-03`.
fn year_before(month: &str) -> String {
    let (year, rest) = month.split_at(4);
    format!("{}{rest}", year.parse::<i32>().unwrap_or_default() - 1)
}

//! `dockcast lost`.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::{
    client,
    client::{Client, Format},
    output,
};
use crate::api::lost::{LostPage, LostRiders, LostRow};

#[derive(Args, Serialize)]
pub struct Lost {
    /// The start: a date, or a time with its offset [default: a week before the feed ends]
    #[arg(long)]
    from: Option<String>,
    /// The end, which is not included [default: where the feed ends]
    #[arg(long)]
    to: Option<String>,
    /// Station ids, separated by commas [default: all]
    #[arg(long)]
    stations: Option<String>,
    /// What a row is for
    #[arg(long, value_parser = ["station", "day", "hour"], default_value = "station")]
    by: String,
    /// How many stations the table shows
    #[arg(long, default_value_t = 20)]
    #[serde(skip)]
    top: usize,
}

pub async fn run(client: &Client, options: Lost) -> Result<()> {
    let request = client.get(&["lost"]).await?.query(&options);
    if client.format != Format::Table {
        return client.list(request, usize::MAX).await;
    }
    let LostPage { window, total, items, .. } = serde_json::from_value(client::all_pages(request).await?)?;
    if total.hours_watched == 0 {
        return output::line(&format!("The feed shows nothing of {window}."));
    }
    let share = 100.0 * total.lost_rentals / (total.lost_rentals + total.departures).max(1.0);
    output::line(&format!(
        "From {window}, about {:.0} riders found no bike ({share:.1}% of those who came), and {:.0} no free dock.",
        total.lost_rentals, total.lost_returns
    ))?;
    let figures = ["no bike", "no dock", "hours empty", "hours full", "hours watched"];
    let (header, shown) = match &options.by[..] {
        "station" => ([&["station", "name", "worst hour"], &figures[..]].concat(), options.top),
        by => ([&[by], &figures[..]].concat(), usize::MAX),
    };
    output::table(&header, &items.into_iter().take(shown).map(row).collect::<Vec<_>>())
}

fn row(LostRow { station_id, name, worst_hour, from, riders }: LostRow) -> Vec<String> {
    let mut cells = match from {
        Some(from) => vec![output::short_time(&from.0)],
        None => [station_id, name, worst_hour.map(|hour| format!("{hour:02}:00"))]
            .map(Option::unwrap_or_default)
            .into(),
    };
    let LostRiders { lost_rentals, lost_returns, hours_empty, hours_full, hours_watched, .. } = riders;
    cells.extend([lost_rentals, lost_returns, hours_empty, hours_full].map(|figure| format!("{figure:.1}")));
    cells.push(hours_watched.to_string());
    cells
}

//! `dockcast stock`.

use anyhow::Result;
use clap::Args;
use dockcast_domain::time::LocalTime;
use serde_json::Value;

use super::{
    client,
    client::{Client, Format},
    forecast::{Horizon, print_basis, text},
    output,
};
use crate::api::stock::StockRisk;

#[derive(Args)]
pub struct Stock {
    #[command(flatten)]
    horizon: Horizon,
    /// How many stations the table shows
    #[arg(long, default_value_t = 20)]
    top: usize,
}

pub async fn run(client: &Client, options: Stock) -> Result<()> {
    let request = client.get(&["stock"]).await?.query(&options.horizon);
    if client.format != Format::Table {
        return client.list(request, usize::MAX).await;
    }
    let mut page: Value = client::json(request.query(&[("limit", options.top)])).await?;
    let stations: Vec<StockRisk> = serde_json::from_value(page["items"].take())?;
    print_basis(&format!("From {}", text(&page["from"])), &page)?;
    if page["has_arrivals"] == false {
        return output::line("Stock cannot be projected: this system has departures only.");
    }
    let header = [
        "station",
        "name",
        "bikes",
        "of",
        "age (min)",
        "empty",
        "at",
        "full",
        "at",
        "lost riders",
        "a visit saves",
        "target",
        "add",
        "note",
    ];
    output::table(&header, &stations.into_iter().map(stock_row).collect::<Vec<_>>())
}

fn stock_row(station: StockRisk) -> Vec<String> {
    fn shown(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let fate = |chance: Option<f32>, at: Option<LocalTime>| {
        let likely = at.filter(|_| chance > Some(0.1)).map(|at| output::short_time(&at.0)[5..].to_owned());
        [shown(chance.map(|chance| format!("{:.0}%", 100.0 * chance))), shown(likely)]
    };
    let projected = station.projected_bikes.filter(|&bikes| Some(bikes) != station.bikes);
    let remarks = [
        station.why_no_risk,
        projected.map(|bikes| format!("Projected to hold {bikes}.")),
        (!station.returning).then(|| "It takes no returns.".into()),
    ];
    let room = if station.unlimited { "any".into() } else { shown(station.capacity) };
    let now =
        [station.station_id, shown(station.name), shown(station.bikes), room, shown(station.age_minutes)];
    let advice = [
        shown(
            station
                .lost_rentals
                .zip(station.lost_returns)
                .map(|(rentals, returns)| format!("{:.1}", rentals + returns)),
        ),
        shown(station.riders_saved.map(|riders| format!("{riders:.1}"))),
        shown(station.target_low.map(|low| match station.target_high {
            Some(high) => format!("{low}-{high}"),
            None => format!("{low} or more"),
        })),
        shown(station.bikes_to_add.map(|bikes| format!("{bikes:+}"))),
        remarks.into_iter().flatten().collect::<Vec<_>>().join(" "),
    ];
    [&now[..], &fate(station.p_empty, station.empty_at), &fate(station.p_full, station.full_at), &advice]
        .concat()
}

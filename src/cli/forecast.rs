//! `dockcast forecast` .

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::Value;

use super::{
    client,
    client::{Client, Format},
    output,
};
use crate::serving::basis::Basis;

#[derive(Args, Default, Serialize)]
pub struct Horizon {
    /// The start: a date, or a time with its offset [default: now; for an archive, its counts' end]
    #[arg(long)]
    pub from: Option<String>,
    /// How many hours, 1 to 168 [default: 24]
    #[arg(long)]
    pub hours: Option<u32>,
    /// The model to ask [default: the champion]
    #[arg(long)]
    pub model: Option<i64>,
}

#[derive(Args, Default)]
pub struct Forecast {
    /// A station's id [default: all; the table then shows their total and the busiest]
    pub station: Option<String>,
    #[command(flatten)]
    pub horizon: Horizon,
    /// [default: 0.1,0.5,0.9]
    #[arg(long)]
    pub quantiles: Option<String>,
    /// `trips` as they will be recorded, or `demand`, with the riders who are turned away [default: trips]
    #[arg(long, value_parser = ["trips", "demand"])]
    pub measure: Option<String>,
    /// Also show each mean's anchor and residual
    #[arg(long)]
    pub explain: bool,
}

pub async fn run(client: &Client, options: Forecast) -> Result<()> {
    let measure = [("measure", &options.measure)];
    let ask = async |path: &[&str]| {
        let request = client.get(path).await?.query(&options.horizon).query(&measure);
        anyhow::Ok(request.query(&[("quantiles", &options.quantiles)]).query(&[("explain", options.explain)]))
    };
    let request = match (&options.station, client.format) {
        (Some(station), _) => ask(&["stations", station, "forecast"]).await?,
        (None, Format::Table) => ask(&["totals"]).await?,
        (None, _) => ask(&["forecasts"]).await?,
    };
    if client.format != Format::Table {
        return client.list(request, usize::MAX).await;
    }
    print_hours(&client::json(request).await?)?;
    if options.station.is_none() {
        let request = client
            .get(&["forecasts"])
            .await?
            .query(&options.horizon)
            .query(&measure)
            .query(&[("quantiles", "")]);
        print_busiest(&client::all_pages(request).await?)?;
    }
    Ok(())
}

pub fn text(value: &Value) -> String {
    output::short_time(value.as_str().unwrap_or_default())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Prints what a forecast, or the stock, rests on.
pub fn print_basis(subject: &str, answer: &Value) -> Result<()> {
    let basis: Basis = serde::Deserialize::deserialize(answer)?;
    let counts = match basis.last_data.zip(basis.counts_age_hours) {
        Some((last, age)) => format!("last hour of data {} ({age} h before)", output::short_time(&last.0)),
        None if basis.last_inferred.is_some() => "no counts".into(),
        None => "no data".into(),
    };
    let stock = basis.stock_age_minutes.map(|age| format!(", stock {age} min old")).unwrap_or_default();
    output::line(&format!("{subject}: model {}, {counts}{stock}", basis.model))?;
    basis.warnings.iter().try_for_each(|warning| output::line(&format!("Warning: {}", warning.message)))
}

/// Prints a station's answer, or the totals.
fn print_hours(answer: &Value) -> Result<()> {
    let subject = match &answer["stations"] {
        Value::Null => format!("{} {}", text(&answer["station_id"]), text(&answer["name"])),
        stations => format!("All {stations} stations"),
    };
    print_basis(subject.trim(), answer)?;
    for (flag, value, warning) in [
        ("from_neighbours", true, "It has no history, and is forecast from its neighbours."),
        ("found_closed", true, "It has had no trips where many were expected, and is taken to be closed."),
        ("active", false, "It is not active; this is what it would see if it were open."),
    ] {
        if answer[flag] == value {
            output::line(warning)?;
        }
    }
    // Each column's title, and the JSON pointer to its value within an hour.
    let (first, mut columns) = (&answer["hours"][0], Vec::new());
    for flow in ["departures", "arrivals"].into_iter().filter(|flow| first[flow].is_object()) {
        let mut levels: Vec<_> =
            first[flow]["quantiles"].as_object().into_iter().flat_map(|levels| levels.keys()).collect();
        output::sort_levels(&mut levels);
        columns.push((flow, format!("/{flow}/mean")));
        columns
            .extend(levels.into_iter().map(|level| (level.as_str(), format!("/{flow}/quantiles/{level}"))));
        let explained = ["anchor", "residual"].into_iter().filter(|part| first[flow][part].is_number());
        columns.extend(explained.map(|part| (part, format!("/{flow}/{part}"))));
    }
    let figure = |value: &Value| {
        value
            .as_u64()
            .map_or_else(|| format!("{:.2}", value.as_f64().unwrap_or(0.0)), |count| count.to_string())
    };
    let row = |hour: &Value| {
        let figures =
            columns.iter().map(|(_, pointer)| hour.pointer(pointer).map(figure).unwrap_or_default());
        let closed = if hour["closed"] == true { " closed" } else { "" };
        [text(&hour["hour"]) + closed].into_iter().chain(figures).collect()
    };
    let header: Vec<_> = ["hour"].into_iter().chain(columns.iter().map(|(title, _)| *title)).collect();
    output::table(&header, &list(&answer["hours"]).iter().map(row).collect::<Vec<_>>())
}

fn print_busiest(page: &Value) -> Result<()> {
    let total = |station: &Value| {
        list(&station["hours"]).iter().filter_map(|hour| hour["departures"]["mean"].as_f64()).sum::<f64>()
    };
    let mut stations: Vec<_> = list(&page["items"]).iter().map(|station| (total(station), station)).collect();
    stations.sort_by(|a, b| b.0.total_cmp(&a.0));
    let row = |(total, station): &(f64, &Value)| {
        vec![text(&station["station_id"]), text(&station["name"]), format!("{total:.1}")]
    };
    output::line("\nThe busiest over these hours (--format csv prints every station-hour):")?;
    output::table(&["station", "name", "departures"], &stations.iter().take(5).map(row).collect::<Vec<_>>())
}

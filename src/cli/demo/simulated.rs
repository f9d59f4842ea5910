//! The demo of a simulated city.

use anyhow::{Result, ensure};
use dockcast_domain::time::{DAY, Span, WEEK};
use jiff::Timestamp;
use reqwest::{Body, Method};
use serde_json::json;

use super::existing_system;
use crate::{
    api::jobs::Job,
    cli::{adapt, client, client::Client, output, wait::wait},
    simulate::{City, TIMEZONE},
};

pub const NAME: &str = "Simulated city (not real data)";
const LABEL: &str = "simulated by the demo";

/// The stations times the weeks that are simulated of this year.
const STATION_WEEKS: usize = 3400;
/// The stations times the polls that are posted of their stock.
const STATION_POLLS: usize = 750_000;
/// The weeks that come after the second adaptation, and so show its live accuracy.
const LIVE_WEEKS: i32 = 2;

/// How much of this year is simulated. A large city gets less, so that it loads as quickly.
struct Extent {
    weeks: i32,
    /// The last of those weeks, in which trips go through docks.
    dock_weeks: i32,
    polls_an_hour: u32,
}

impl Extent {
    fn of(stations: usize) -> Self {
        let weekly_polls = STATION_POLLS / stations / WEEK as usize;
        // Polls grow rarer first, down to four an hour. At least a week of them precedes the adaptation.
        let dock_weeks = (weekly_polls as i32 / 4).clamp(LIVE_WEEKS + 1, 5);
        Self {
            weeks: LIVE_WEEKS + (STATION_WEEKS / stations).clamp(4, 46) as i32,
            dock_weeks,
            polls_an_hour: (weekly_polls as u32 / dock_weeks as u32).clamp(2, 12),
        }
    }
}

/// Lives through the city's two years as an operator would, so that every view has something to show.
pub async fn load(client: &Client, stations: usize) -> Result<()> {
    if !make_room(client).await? {
        return Ok(());
    }
    output::line(&format!(
        "Simulating a city of {stations} stations in two years. None of its data is real."
    ))?;
    let settings = json!({ "timezone": TIMEZONE, "name": NAME, "us_holidays": false });
    client::send(client.to_system(Method::PUT, &[]).await?.json(&settings)).await?;

    let (last_year, extent) = (City::new(stations, 1), Extent::of(stations));
    let (this_year, now) = (last_year.drifted(), last_year.clock.current_hour());
    let weeks_ago = |weeks: i32| last_year.clock.day_around(now - weeks * WEEK).from;
    let post = async |resource, body: String| {
        let label = (resource != "gbfs").then_some(LABEL);
        let request = client.post(&[resource]).await?.query(&[("label", label)]);
        client::send(request.body(Body::from(body))).await.map(drop)
    };
    let post_counts = async |city: &City, span: Span, records: String| {
        post("weather", city.weather_csv(Span::new(span.from, span.to + 8 * DAY))).await?;
        post("records", records).await
    };
    // The docks run on past now, since the last poll is made when the loading is done.
    let docks = this_year.docks(Span::new(weeks_ago(extent.dock_weeks), now + DAY));
    let post_docks = async |span: Span| {
        post_counts(&this_year, span, docks.records_csv(span)).await?;
        post("status", docks.status_csv(span, extent.polls_an_hour)).await
    };

    post("gbfs", this_year.station_information().to_string()).await?;
    post("stations", this_year.districts_csv()).await?;
    let source = Span::new(weeks_ago(60), weeks_ago(48));
    post_counts(&last_year, source, last_year.records_csv(source)).await?;
    adapt::run(client, Default::default()).await?;

    let before_docks = Span::new(weeks_ago(extent.weeks), weeks_ago(extent.dock_weeks));
    post_counts(&this_year, before_docks, this_year.records_csv(before_docks)).await?;
    post_docks(Span::new(before_docks.to, weeks_ago(LIVE_WEEKS))).await?;
    adapt::run(client, Default::default()).await?;
    post_docks(Span::new(weeks_ago(LIVE_WEEKS), now)).await?;

    let methods = json!({ "methods": ["anchor-only", "source-only", "fine-tune", "gen-rotda"] });
    let evaluation: Job = client::json(client.post(&["evaluations"]).await?.json(&methods)).await?;
    wait::<serde::de::IgnoredAny>(client, evaluation.id).await?;
    let last_poll = Timestamp::now().min(this_year.clock.start(now + DAY - 1));
    post("gbfs", docks.station_status(last_poll).to_string()).await
}

/// Deletes an earlier simulation, so that the new one ends now. Real data is never touched: it returns false
/// where some was added.
async fn make_room(client: &Client) -> Result<bool> {
    let Some(system) = existing_system(client).await? else { return Ok(true) };
    let slug = system.slug;
    ensure!(system.name == NAME, "the system {slug} is not a simulation; choose another --system");
    let imports = client::all_pages(client.get(&["imports"]).await?).await?;
    if !imports["items"].as_array().into_iter().flatten().all(|import| import["label"] == LABEL) {
        output::line(&format!("Files were imported into {slug}, so it is kept as it is."))?;
        return Ok(false);
    }
    client::send(client.to_system(Method::DELETE, &[]).await?).await?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_larger_city_has_rarer_polls_and_then_fewer_weeks_of_them() {
        let extents = [1, 72, 200, 500, 2500].map(Extent::of);
        assert!(extents.iter().all(|extent| extent.weeks > extent.dock_weeks));
        assert_eq!(
            extents.map(|extent| (extent.dock_weeks, extent.polls_an_hour)),
            [(5, 12), (5, 12), (5, 4), (3, 2), (3, 2)]
        );
    }
}

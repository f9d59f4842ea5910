//! `dockcast demo`: a server with something in it, loaded through its own API.

use anyhow::Result;
use clap::Args;
use dockcast_domain::time::{DAY, Span, WEEK};
use reqwest::{Body, Method};
use serde_json::json;

use super::{
    adapt, client,
    client::Client,
    forecast,
    forecast::{Forecast, Horizon},
    import,
    import::Import,
    output, serve,
    wait::wait,
};
use crate::{
    api::{jobs::Job, systems::System},
    server::{Server, config::Config, keys},
    simulate,
    simulate::City,
};

const SIMULATED_NAME: &str = "Simulated city (not real data)";
const SIMULATED_LABEL: &str = "simulated by the demo";

/// The stations times the weeks that are simulated of this year.
const STATION_WEEKS: usize = 3400;

#[derive(Args)]
pub struct Demo {
    /// Your own trip files, folders or URLs [default: a simulated city]
    #[arg(requires = "timezone")]
    files: Vec<String>,
    /// Their IANA time zone, such as America/New_York
    #[arg(long, requires = "files")]
    timezone: Option<String>,
    /// The system to load into [default: demo; with files, city]
    #[arg(long)]
    system: Option<String>,
    /// How many stations the simulated city has
    #[arg(long, default_value_t = 72, value_parser = clap::value_parser!(u16).range(1..=2500))]
    stations: u16,
    #[command(flatten)]
    config: Config,
}

pub async fn run(demo: Demo) -> Result<()> {
    serve::start_logging(&demo.config, "warn,sqlx=error")?;
    let (stopped, key) = (serve::stop_signal()?, keys::new_secret()?);
    let config = Config { role: crate::server::config::Duty::All, ..demo.config.clone() };
    let server = Server::start(config, Some(("the demo", &key))).await?;
    let outcome = tokio::select! {
        () = stopped => Ok(()),
        outcome = load_and_serve(demo, &server.url, key) => outcome,
    };
    server.stop().await;
    outcome
}

async fn load_and_serve(demo: Demo, url: &str, key: String) -> Result<()> {
    let slug = demo.system.unwrap_or(if demo.files.is_empty() { "demo" } else { "city" }.into());
    let mut client = Client::to(url.parse()?, key.clone())?;
    client.system = Some(slug.clone());
    if demo.files.is_empty() {
        simulate(&client, &slug, demo.stations.into()).await?;
    } else {
        import::run(&client, Import { inputs: demo.files, timezone: demo.timezone, ..Default::default() })
            .await?;
        adapt::run(&client, Default::default()).await?;
    }
    output::line("")?;
    let horizon = Horizon { hours: Some(6), ..Default::default() };
    forecast::run(&client, Forecast { horizon, ..Default::default() }).await?;
    output::line(&format!(
        "\nDashboard: {url}/#key={key}&system={slug}\nAPI docs:  {url}/docs\nCtrl-C stops the server, and that key with it."
    ))?;
    std::future::pending().await
}

/// Lives through the city's two years as an operator would, so that every view has something to show.
async fn simulate(client: &Client, slug: &str, stations: usize) -> Result<()> {
    let (last_year, post) = (City::new(stations, 1), async |resource, body: String| {
        let label = (resource != "gbfs").then_some(SIMULATED_LABEL);
        client::send(client.post(&[resource]).await?.query(&[("label", label)]).body(Body::from(body)))
            .await
            .map(drop)
    });
    let load = async |city: &City, span: Span| {
        post("weather", city.weather_csv(Span::new(span.from, span.to + 8 * DAY))).await?;
        post("records", city.records_csv(span)).await
    };
    let (this_year, now) = (last_year.drifted(), last_year.clock.current_hour());
    let weeks_ago = |weeks: i32| last_year.clock.day_around(now - weeks * WEEK).from;

    // The simulation is made anew, so that it always ends now. Real data is never touched.
    if client.slugs().await?.iter().any(|known| known == slug) {
        let system: System = client::json(client.get(&[]).await?).await?;
        anyhow::ensure!(
            system.name == SIMULATED_NAME,
            "the system {slug} is not a simulation; choose another --system"
        );
        let imports = client::all_pages(client.get(&["imports"]).await?).await?;
        let is_ours = |import: &serde_json::Value| import["label"] == SIMULATED_LABEL;
        if !imports["items"].as_array().into_iter().flatten().all(is_ours) {
            return output::line(&format!("Files were imported into {slug}, so it is kept as it is."));
        }
        client::send(client.to_system(Method::DELETE, &[]).await?).await?;
    }
    output::line(&format!(
        "Simulating a city of {stations} stations in two years. None of its data is real."
    ))?;
    let settings = json!({ "timezone": simulate::TIMEZONE, "name": SIMULATED_NAME, "us_holidays": false });
    client::send(client.to_system(Method::PUT, &[]).await?.json(&settings)).await?;
    post("gbfs", this_year.station_information().to_string()).await?;
    post("stations", this_year.districts_csv()).await?;
    // A large city gets fewer of this year's weeks, so that it loads as quickly.
    let since = 2 + (STATION_WEEKS / stations).clamp(4, 46) as i32;
    for (city, span) in [(&last_year, (60, 48)), (&this_year, (since, 2))] {
        load(city, Span::new(weeks_ago(span.0), weeks_ago(span.1))).await?;
        adapt::run(client, Default::default()).await?;
    }
    load(&this_year, Span::new(weeks_ago(2), now)).await?;
    for hour in now - DAY..=now {
        post("gbfs", this_year.station_status(hour).to_string()).await?;
    }
    let methods = json!({ "methods": ["anchor-only", "source-only", "fine-tune", "gen-rotda"] });
    let evaluation: Job = client::json(client.post(&["evaluations"]).await?.json(&methods)).await?;
    wait::<serde::de::IgnoredAny>(client, evaluation.id).await.map(drop)
}

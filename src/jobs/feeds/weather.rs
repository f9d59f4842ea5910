//! Polls Open-Meteo.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use dockcast_domain::place::Position;
use dockcast_files::Upload;

use super::{
    backoff::{Backoff, NotReady},
    source::Source,
};
use crate::{history::History, server::app::App, store, store::Change};

const EVERY: Duration = Duration::from_secs(3600);

/// Polls for ever from the forecast endpoint at `source`.
pub async fn poll_weather(app: &App, system: &str, source: &Source) {
    tracing::info!(system, "weather data by Open-Meteo.com (https://open-meteo.com), under CC BY 4.0");
    let mut backoff = Backoff::new("Open-Meteo", system, source);
    loop {
        let outcome = poll(app, system, source).await;
        tokio::time::sleep(backoff.pause_after(outcome.map(|()| EVERY))).await;
    }
}

async fn poll(app: &App, system: &str, source: &Source) -> Result<()> {
    let (history, [latitude, longitude]) = locate(app, system).await.map_err(NotReady)?;
    let query = serde_urlencoded::to_string([
        ("latitude", format!("{latitude:.2}").as_str()),
        ("longitude", &format!("{longitude:.2}")),
        ("hourly", "temperature_2m,precipitation"),
        ("past_days", "2"),
        ("forecast_days", "9"),
    ])?;
    let document = Upload::Memory(source.fetch(&format!("?{query}")).await?);
    let (hours, _) = dockcast_files::read_weather(&document, &history.clock)?;
    let mut change = Change::begin(&app.pool, system, "").await?;
    store::weather::add(&mut change, None, &hours).await?;
    Ok(app.commit(change).await?)
}

/// The position is that of the median station by latitude, which a stray depot cannot move far.
async fn locate(app: &App, system: &str) -> Result<(Arc<History>, Position)> {
    let history = app.systems.history(system).await?;
    let placed = || history.stations.iter().filter(|station| station.position.is_some());
    // Trips also end at other networks' stations. A system that has only a feed has no trips to tell them by.
    let has_trips = placed().any(|station| station.departed.is_some());
    let own = placed().filter(|station| station.departed.is_some() || !has_trips);
    let mut positions: Vec<_> = own.filter_map(|station| station.position).collect();
    positions.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let position = *positions.get(positions.len() / 2).context("no station has a position yet")?;
    Ok((history, position))
}

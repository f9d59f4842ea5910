//! The riders who were turned away.

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use dockcast_domain::time::{Hour, LocalTime, Span, WEEK, Window};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    extract::{AppState, Bounds, Path, Query, Selection, SystemPath},
    listing,
    listing::Paging,
};
use crate::{
    error::{Error, Result},
    history::{History, lost, lost::Losses},
};

const FIGURES: &str = "lost_rentals,lost_returns,hours_empty,hours_full,hours_watched,departures";

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    #[default]
    Station,
    Day,
    Hour,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Breakdown {
    /// What a row is for; `station` by default.
    #[param(inline)]
    by: Option<Grouping>,
}

/// Sums over the station-hours that a feed watched. Nothing is known of the others.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct LostRiders {
    /// The riders who are estimated to have found no bike.
    pub lost_rentals: f64,
    /// Those who found no free dock.
    pub lost_returns: f64,
    pub hours_empty: f64,
    pub hours_full: f64,
    pub hours_watched: u32,
    /// The trips that did start, as counted or else as inferred.
    pub departures: f64,
}

impl From<Losses> for LostRiders {
    fn from(losses: Losses) -> Self {
        let rounded = |value: f64| (100.0 * value).round() / 100.0;
        let ([lost_rentals, lost_returns], [hours_empty, hours_full]) =
            (losses.riders.map(rounded), losses.hours_out.map(rounded));
        Self {
            lost_rentals,
            lost_returns,
            hours_empty,
            hours_full,
            hours_watched: losses.hours_watched,
            departures: rounded(losses.departures),
        }
    }
}

/// One station, day or hour.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct LostRow {
    /// By station only, as are the next two.
    pub station_id: Option<String>,
    pub name: Option<String>,
    /// The hour on the local clock, 0 to 23, in which it lost most riders. Null if it lost none.
    pub worst_hour: Option<usize>,
    /// By day or hour: its start.
    pub from: Option<LocalTime>,
    #[serde(flatten)]
    pub riders: LostRiders,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LostPage {
    pub window: Window,
    /// Over all rows, on every page.
    pub total: LostRiders,
    pub items: Vec<LostRow>,
    pub next: Option<i64>,
}

fn sum<'a>(parts: impl IntoIterator<Item = &'a Losses>) -> Losses {
    let mut all = Losses::default();
    parts.into_iter().for_each(|part| all.add(part));
    all
}

fn by_station(history: &History, lost: &lost::Lost) -> Vec<LostRow> {
    let mut watched: Vec<_> =
        lost.stations.iter().map(sum).enumerate().filter(|(_, all)| all.hours_watched > 0).collect();
    watched.sort_by(|a, b| b.1.all_riders().total_cmp(&a.1.all_riders()));
    let row = |(station, all): (usize, Losses)| {
        let hours = lost.stations[station]
            .iter()
            .map(Losses::all_riders)
            .enumerate()
            .filter(|&(_, riders)| riders > 0.0);
        LostRow {
            station_id: Some(history.stations.id(station).into()),
            name: history.stations[station].name.clone(),
            worst_hour: hours.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(hour, _)| hour),
            from: None,
            riders: all.into(),
        }
    };
    watched.into_iter().map(row).collect()
}

/// `start` gives the first hour of the row that an hour belongs to.
fn by_time(history: &History, lost: &lost::Lost, span: Span, start: impl Fn(Hour) -> Hour) -> Vec<LostRow> {
    let hours: Vec<_> = span.hours().map(start).zip(&lost.hours).collect();
    let row = |hours: &[(Hour, &Losses)]| LostRow {
        station_id: None,
        name: None,
        worst_hour: None,
        from: Some(history.clock.show(hours[0].0)),
        riders: sum(hours.iter().map(|(_, losses)| *losses)).into(),
    };
    hours.chunk_by(|a, b| a.0 == b.0).map(row).collect()
}

/// Estimate the riders who were turned away
///
/// It rests on the time for which a feed showed each station empty or full, and on the demand while it was not. It needs
/// no model. By default, the last week of the feed.
#[utoipa::path(get, path = "/v1/systems/{system}/lost", tag = "forecasts", params(SystemPath, Bounds, Selection, Breakdown, Paging),
    responses((status = OK, description = "Stations with the most lost first, or times with the oldest first", content((LostPage = "application/json"), (String = "text/csv")))))]
pub async fn list_lost(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(bounds): Query<Bounds>,
    Query(selection): Query<Selection>,
    Query(Breakdown { by }): Query<Breakdown>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.history(&path.system).await?;
    let polled = history.feed_hours.extent().ok_or_else(|| {
        Error::Conflict("this system has no stock yet: poll a GBFS feed, or import a history of stock".into())
    })?;
    let end = polled.to.min(history.clock.current_hour());
    let span = bounds.short_span(&history.clock, Span::new(end - WEEK, end))?;
    let selected = selection.find(&history.stations)?;
    let mut chosen = vec![selected.is_none(); history.stations.len()];
    selected.into_iter().flatten().for_each(|station| chosen[station] = true);
    let _memory = app.large_reads.wait().await;
    let lost = lost::read(&history, span, chosen).await?;
    let (rows, columns) = match by.unwrap_or_default() {
        Grouping::Station => (by_station(&history, &lost), format!("station_id,name,{FIGURES},worst_hour")),
        Grouping::Day => (
            by_time(&history, &lost, span, |hour| history.clock.day_around(hour).from),
            format!("from,{FIGURES}"),
        ),
        Grouping::Hour => (by_time(&history, &lost, span, |hour| hour), format!("from,{FIGURES}")),
    };
    if paging.is_csv() {
        return listing::table(&rows, &columns);
    }
    let (page, window) = (paging.cut(rows)?, history.clock.window(span));
    Ok(Json(LostPage { window, total: sum(&lost.hours).into(), items: page.items, next: page.next })
        .into_response())
}

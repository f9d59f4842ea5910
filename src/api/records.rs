//! The stored counts.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use dockcast_domain::time::{ACCEPTED, Hour, LocalTime, Span};
use futures_util::stream;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    csv::CsvWriter,
    extract::{AppState, Bounds, Path, Query, Selection, SystemPath},
    listing::{Page, Paging},
};
use crate::{
    compute,
    error::{Error, Result},
    history::{
        History, counts,
        counts::{Cell, HourCounts},
    },
};

/// A page's `next` is its hour times this, plus its station's index.
const CURSOR_BASE: i64 = 1 << 24;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Record {
    pub station_id: String,
    pub hour: LocalTime,
    pub departures: u32,
    /// Null where it is not known.
    pub arrivals: Option<u32>,
    /// `records` or `trips`.
    pub source: String,
    /// False for stray trips, and for an hour that was not complete. Such counts are not modelled.
    pub covered: bool,
}

/// The stations that have a count, with their departures.
fn stored<'a>(hour: &'a HourCounts, stations: &'a [usize]) -> impl Iterator<Item = (usize, u32, Cell)> + 'a {
    stations
        .iter()
        .filter_map(|&station| Some((station, hour.cells[station].departures?, hour.cells[station])))
}

fn source_and_cover(hour: &HourCounts, cell: Cell) -> (&'static str, bool) {
    if cell.recorded || cell.provisional {
        ("records", cell.recorded)
    } else {
        ("trips", hour.trips_cover_departures)
    }
}

/// List the stored counts
///
/// Every count from records or trips, covered or not, by hour. Trips leave no row for a station-hour without any.
#[utoipa::path(get, path = "/v1/systems/{system}/records", tag = "data", params(SystemPath, Bounds, Selection, Paging),
    responses((status = OK, description = "Oldest first", content((Page<Record> = "application/json"), (String = "text/csv")))))]
pub async fn list_records(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(bounds): Query<Bounds>,
    Query(selection): Query<Selection>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.history(&path.system).await?;
    let mut span = bounds.span(&history.clock, ACCEPTED)?;
    let stations =
        selection.find(&history.stations)?.unwrap_or_else(|| (0..history.stations.len()).collect());
    if paging.is_csv() {
        return Ok(stream_csv(history, span, stations));
    }
    let (after, limit) = paging.bounds()?;
    span.from = span.from.max((after / CURSOR_BASE).try_into().unwrap_or(Hour::MAX));
    let mut items = Vec::new();
    while !span.is_empty() {
        for hour in counts::next_hours(&history, &mut span).await? {
            let time = history.clock.show(hour.hour);
            for (station, departures, cell) in stored(&hour, &stations) {
                let position = i64::from(hour.hour) * CURSOR_BASE + station as i64;
                if items.len() == limit {
                    return Ok(Json(Page { items, next: Some(position) }).into_response());
                }
                if position >= after {
                    let (station_id, (source, covered)) =
                        (history.stations.id(station).into(), source_and_cover(&hour, cell));
                    let (hour, arrivals, source) = (time.clone(), cell.arrivals, source.into());
                    items.push(Record { station_id, hour, departures, arrivals, source, covered });
                }
            }
        }
    }
    Ok(Json(Page { items, next: None }).into_response())
}

fn stream_csv(history: Arc<History>, span: Span, stations: Vec<usize>) -> Response {
    let rows = stream::try_unfold((Arc::new((history, stations)), span), async |(shared, mut span)| {
        let hours = counts::next_hours(&shared.0, &mut span).await?;
        if hours.is_empty() {
            return Ok::<_, Error>(None);
        }
        let held = shared.clone();
        let text = compute::briefly(move || write_csv(&held.0, &hours, &held.1)).await?;
        Ok(Some((text, (shared, span))))
    });
    super::csv::streamed(&["station_id", "hour", "departures", "arrivals", "source", "covered"], rows)
}

fn write_csv(history: &History, hours: &[HourCounts], stations: &[usize]) -> Vec<u8> {
    let (mut writer, mut number) = (CsvWriter::default(), itoa::Buffer::new());
    for hour in hours {
        let time = history.clock.format(hour.hour);
        for (station, departures, cell) in stored(hour, stations) {
            let (source, covered) = source_and_cover(hour, cell);
            writer.text(history.stations.id(station));
            writer.field(&time);
            writer.field(number.format(departures));
            writer.field(cell.arrivals.map_or("", |count| number.format(count)));
            writer.field(source);
            writer.flag(covered);
            writer.end_row();
        }
    }
    writer.finish()
}

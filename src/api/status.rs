//! The stored history of stock.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use dockcast_domain::time::{ACCEPTED, LocalTime};
use dockcast_files::StockReport;
use futures_util::stream;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    csv::CsvWriter,
    extract::{AppState, Bounds, Path, Query, Selection, SystemPath},
    listing::{Page, Paging},
};
use crate::{
    compute,
    error::{Error, Result},
    history::History,
    store,
    store::stock::{Batch, Poll, Polls},
};

/// A page's `next` is its poll's Unix time times this, plus its station's place among the ids.
const CURSOR_BASE: i64 = 1 << 20;
const COLUMNS: [&str; 8] =
    ["station_id", "time", "bikes", "docks", "installed", "renting", "returning", "last_reported"];

/// What one poll showed of one station.
#[derive(Serialize, ToSchema)]
pub struct PolledStock {
    /// As the feed or the upload gave it.
    station_id: String,
    /// The time of the poll.
    time: LocalTime,
    /// Null where no number was given that can be true.
    bikes: Option<u16>,
    /// The free ones. Null where they are not counted.
    docks: Option<u16>,
    installed: bool,
    renting: bool,
    returning: bool,
    /// The station's own time, if it gave one. It is the start of 1970 for one that has never reported.
    last_reported: Option<LocalTime>,
}

/// The stations that are asked for.
struct Listing {
    history: Arc<History>,
    /// Their ids and keys, in the order of the ids.
    stations: Vec<(String, usize)>,
}

impl Listing {
    /// A poll's reports, each with its station's place and id.
    fn reports<'a>(&'a self, poll: &'a Poll) -> impl Iterator<Item = (i64, &'a str, StockReport)> {
        (0..)
            .zip(&self.stations)
            .filter_map(|(place, (id, key))| Some((place, &id[..], (*poll.reports.get(*key)?)?)))
    }

    fn show(&self, second: u32) -> LocalTime {
        self.history.clock.show_instant(Timestamp::constant(second.into(), 0))
    }

    fn last_reported(&self, report: StockReport, poll: &Poll) -> Option<LocalTime> {
        let second = report.reported.map_or(0, u32::from);
        (report.own_time || second != poll.second).then(|| self.show(second))
    }

    async fn next(&self, polls: &mut Polls) -> Result<Option<Batch>> {
        polls.next(&mut *self.history.pool.acquire().await?).await
    }

    /// At most `limit` items from the position `after` on, each with its position.
    fn items(&self, batch: &Batch, after: i64, limit: usize) -> Result<Vec<(i64, PolledStock)>> {
        let mut items = Vec::new();
        batch.each(|poll| {
            let (start, time) = (i64::from(poll.second) * CURSOR_BASE, self.show(poll.second));
            let wanted = self.reports(poll).filter(|(place, ..)| start + place >= after);
            for (place, id, report) in wanted.take(limit - items.len()) {
                let StockReport { bikes, installed, renting, returning, .. } = report;
                let (station_id, time, docks) = (id.into(), time.clone(), report.docks.free());
                let last_reported = self.last_reported(report, poll);
                let item = PolledStock {
                    station_id,
                    time,
                    bikes,
                    docks,
                    installed,
                    renting,
                    returning,
                    last_reported,
                };
                items.push((start + place, item));
            }
        })?;
        Ok(items)
    }

    fn csv(&self, batch: &Batch) -> Result<Vec<u8>> {
        let (mut writer, mut number) = (CsvWriter::default(), itoa::Buffer::new());
        batch.each(|poll| {
            let time = self.show(poll.second);
            for (_, id, report) in self.reports(poll) {
                writer.text(id);
                writer.field(&time.0);
                for count in [report.bikes, report.docks.free()] {
                    writer.field(count.map_or("", |count| number.format(count)));
                }
                [report.installed, report.renting, report.returning]
                    .into_iter()
                    .for_each(|flag| writer.flag(flag));
                writer.field(self.last_reported(report, poll).as_ref().map_or("", |time| &time.0));
                writer.end_row();
            }
        })?;
        Ok(writer.finish())
    }
}

/// List the history of stock
///
/// Every station at every poll that showed it, from feeds and uploads alike. The CSV can be uploaded again.
#[utoipa::path(get, path = "/v1/systems/{system}/status", tag = "data", params(SystemPath, Bounds, Selection, Paging),
    responses((status = OK, description = "Oldest first", content((Page<PolledStock> = "application/json"), (String = "text/csv")))))]
pub async fn list_status(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(bounds): Query<Bounds>,
    Query(selection): Query<Selection>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.history(&path.system).await?;
    let (span, (after, limit)) = (bounds.span(&history.clock, ACCEPTED)?, paging.bounds()?);
    let [from, to] = [span.from, span.to].map(|hour| history.clock.start(hour).as_second());
    let ids = store::stock::feed_ids(&history.pool, history.system.id).await?;
    let mut polls = Polls::between(history.system.id, ids.len(), from.max(after / CURSOR_BASE) - 1, to - 1);
    let mut stations: Vec<_> = ids.into_iter().zip(0..).collect();
    if let Some(chosen) = selection.find(&history.stations)? {
        stations
            .retain(|(id, _)| history.stations.index_of_id(id).is_some_and(|index| chosen.contains(&index)));
    }
    stations.sort_unstable();
    let listing = Arc::new(Listing { history, stations });
    if paging.is_csv() {
        return Ok(stream_csv(listing, polls));
    }
    // One more than the page holds tells where the next starts.
    let mut items = Vec::new();
    while items.len() <= limit
        && let Some(batch) = listing.next(&mut polls).await?
    {
        let (listing, wanted) = (listing.clone(), limit + 1 - items.len());
        items.extend(compute::briefly(move || listing.items(&batch, after, wanted)).await??);
    }
    let next = items.get(limit).map(|(position, _)| *position);
    let items = items.into_iter().take(limit).map(|(_, item)| item).collect();
    Ok(Json(Page::<PolledStock> { items, next }).into_response())
}

fn stream_csv(listing: Arc<Listing>, polls: Polls) -> Response {
    let rows = stream::try_unfold((listing, polls), async |(listing, mut polls)| {
        let Some(batch) = listing.next(&mut polls).await? else { return Ok::<_, Error>(None) };
        let held = listing.clone();
        Ok(Some((compute::briefly(move || held.csv(&batch)).await??, (listing, polls))))
    });
    super::csv::streamed(&COLUMNS, rows)
}

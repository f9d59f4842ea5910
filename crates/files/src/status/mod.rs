//! A history of stock: a row for each station at each poll.

mod layout;
mod polls;
mod repeated_hour;
mod rows;

use dockcast_domain::{
    stations::Sighting,
    time::{Clock, DAY, Span},
};
use jiff::Timestamp;
pub(super) use layout::Layout;
pub use polls::StatusPolls;
use rows::StatusReader;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    ReadReport, Upload,
    datetime::{DateFormat, note_clock_changes, require_times_of_day},
    error::{Result, invalid},
    limits,
    stations::sightings::{Sightings, same_id},
    table::{read_tables, require_rows},
};

/// What a history of stock means by a station that it leaves out of a poll.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AbsentStock {
    /// Its stock is what its last row said: the file lists only changes.
    Unchanged,
    /// Nothing is known of it until it is back.
    Unknown,
}

/// What an upload of stock holds.
#[derive(Debug)]
pub struct StatusHistory {
    /// The stations that it names. Each has an id, and is dated like a list by the day of its last row.
    pub sightings: Vec<Sighting>,
    /// Its polls.
    pub polls: StatusPolls,
    /// What was found, assumed and left out.
    pub report: ReadReport,
}

/// Reads a history of stock that ends by `now`. Any fault refuses the whole upload.
pub fn read_status(
    upload: &Upload,
    clock: &Clock,
    absent: Option<AbsentStock>,
    date_format: Option<&str>,
    now: Timestamp,
) -> Result<StatusHistory> {
    let (format, mut reader) = (DateFormat::from_option(date_format)?, StatusReader::new(clock, now));
    let mut report =
        read_tables(upload, Layout::recognise, |layout, table| reader.read_table(table, &layout, &format))?;
    require_rows(&report)?;
    require_times_of_day(reader.times.timed)?;
    note_clock_changes(
        &mut report,
        "A repeated hour is told from the first by the order of a station's rows. A skipped hour is read as the next.",
    );
    let StatusReader { mut rows, stations, places, .. } = reader;
    let blank = rows.iter().filter(|row| row.report().bikes.is_none()).count();
    if blank == rows.len() {
        return Err(invalid("no row has both a number of bikes and a time that can be placed"));
    } else if blank > 0 {
        report.note(format!("{blank} rows have no number of bikes, and are read as not reporting."));
    }

    let (mut sightings, indexes) = Sightings::join(vec![stations], same_id, &mut report)?;
    for sighting in &mut sightings {
        let day = sighting.seen.take().map(|seen| (seen.to - 1) / DAY * DAY);
        sighting.listed = day.map(|day| Span::new(day, day + DAY));
    }
    rows.iter_mut().for_each(|row| row.station = indexes[0][row.station as usize]);
    rows.sort_unstable_by_key(|row| (row.second, row.place));
    let [first, last] = [0, rows.len() - 1].map(|row| rows[row].second.into());
    limits::check_span(Span::new(clock.hour_at_second(first), clock.hour_at_second(last)))?;
    rows::drop_repeats(&mut rows, &places, &sightings, clock, &mut report)?;
    let polls = StatusPolls::new(rows, sightings.len(), absent, clock, &mut report)?;
    Ok(StatusHistory { sightings, polls, report })
}

fn show(clock: &Clock, second: u32) -> String {
    clock.format_instant(Timestamp::constant(second.into(), 0))
}

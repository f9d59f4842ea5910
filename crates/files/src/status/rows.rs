//! Reads the rows of a history of stock.

use std::num::NonZeroU32;

use dockcast_domain::{stations::Sighting, time::Clock};
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::{layout::Layout, repeated_hour, show};
use crate::{
    Docks, NO_STATION, ReadReport, StockReport,
    datetime::{ClockChange, DateFormat, TimeColumns, TimeReader},
    error::{Result, invalid},
    gbfs::values::flag,
    stations::sightings::{Sightings, StationUse},
    table::{Header, Row, Table},
};

/// In seconds: how far the sender's clock may be ahead of ours.
const CLOCK_SLACK: i64 = 600;
/// In place of a count that is blank.
const BLANK: u16 = u16::MAX;

/// One row, in 24 bytes, since all are held until they are sorted.
#[derive(Clone, Copy, Debug)]
pub struct StatusRow {
    /// Unix time.
    pub second: u32,
    pub station: u32,
    /// Its line, counting on through all tables.
    pub place: u32,
    reported: Reported,
    bikes: u16,
    docks: u16,
    /// Installed, renting and returning.
    flags: [bool; 3],
    /// The station's own time is a local one that came twice, and is held as the first.
    is_report_repeated: bool,
}

/// The station's own time: Unix time, or one of the two constants.
type Reported = u32;
const NEVER: Reported = 0;
const NOT_STATED: Reported = u32::MAX;

impl StatusRow {
    pub fn report(&self) -> StockReport {
        let is_second_pass = self.is_report_repeated && self.reported + 3600 <= self.second;
        let reported = self.reported + if is_second_pass { 3600 } else { 0 };
        let [installed, renting, returning] = self.flags;
        StockReport {
            reported: NonZeroU32::new(reported.min(self.second)),
            own_time: reported <= self.second,
            bikes: (self.bikes != BLANK).then_some(self.bikes),
            docks: if self.docks == BLANK { Docks::Uncounted } else { Docks::Free(self.docks) },
            installed,
            renting,
            returning,
        }
    }

    pub fn has_stock_of(&self, other: &Self) -> bool {
        (self.bikes, self.docks, self.flags) == (other.bikes, other.docks, other.flags)
    }
}

/// Each table's header, with the place that its lines count on from.
#[derive(Default)]
pub struct Places(Vec<(u32, Header)>);

impl Places {
    fn locate(&self, place: u32) -> String {
        let (start, header) = &self.0[self.0.partition_point(|(start, _)| *start < place) - 1];
        header.locate((place - start).into())
    }
}

pub struct StatusReader<'a> {
    pub times: TimeReader<'a>,
    pub stations: Sightings,
    pub rows: Vec<StatusRow>,
    pub places: Places,
    latest_second: i64,
    last_place: u32,
    /// By station: the time of the row that gave its capacity.
    capacity_seconds: Vec<u32>,
}

impl<'a> StatusReader<'a> {
    pub fn new(clock: &'a Clock, now: Timestamp) -> Self {
        let (stations, rows, places, capacity_seconds) = Default::default();
        let (times, latest_second) = (TimeReader::new(clock), now.as_second() + CLOCK_SLACK);
        Self { times, stations, rows, places, latest_second, last_place: 0, capacity_seconds }
    }

    pub fn read_table(&mut self, mut table: Table, layout: &Layout, format: &DateFormat) -> Result<()> {
        let times: Vec<_> = [Some(layout.time), layout.reported].into_iter().flatten().collect();
        let format = format.settle(&mut table, &times, |_| None)?;
        let (start, mut repeated, mut ambiguous) = (self.last_place, Vec::new(), 0);
        let mut ends = None;
        table.read_all(|row| {
            self.last_place = start.saturating_add(row.line as u32);
            let (read, change) = self.read(row, layout, &format)?;
            ends.get_or_insert([read.second; 2])[1] = read.second;
            ambiguous += u64::from(change != ClockChange::None);
            if change == ClockChange::Repeated { &mut repeated } else { &mut self.rows }.push(read);
            Ok(())
        })?;
        if ends.is_some_and(|[first, last]| first > last) {
            repeated.reverse();
        }
        self.rows.extend(repeated_hour::place(repeated, table.report));
        table.report.ambiguous_times += ambiguous;
        table.report.note(layout.describe(&table.header));
        self.places.0.push((start, table.header));
        Ok(())
    }

    fn read(&mut self, row: &Row, layout: &Layout, format: &DateFormat) -> Result<(StatusRow, ClockChange)> {
        let time = self.times.read(row, layout.time, format)?;
        if time.second > self.latest_second {
            let zone = self.times.clock.zone_name();
            let problem = format!("lies in the future; a time without an offset is read in {zone}");
            return Err(row.fault(layout.time.main, problem));
        }
        let (second, station) = (time.second as u32, self.station(row, layout)?);
        let rank = xxh3_64(&second.to_le_bytes());
        self.stations.visit(
            station,
            row,
            &layout.station,
            StationUse { hour: Some(time.hour), departs: false, rank },
        );
        if let Some(capacity) = row.count(layout.capacity)?
            && second >= self.capacity_seconds[station as usize]
            && let Some(sighting) = self.stations.get_mut(station)
        {
            (sighting.capacity, self.capacity_seconds[station as usize]) = (Some(capacity), second);
        }
        let (reported, is_report_repeated) = self.reported(row, layout.reported, format)?;
        let count = |column| row.count(column).map(|count| count.map_or(BLANK, |count| count as u16));
        let (bikes, docks) = (count(Some(layout.bikes))?, count(layout.docks)?);
        let is_open = is_open(row, layout.status)?;
        let [installed, renting, returning] = layout.flags;
        let flags = [
            flag(row, installed)?.unwrap_or(true),
            flag(row, renting)?.unwrap_or(is_open),
            flag(row, returning)?.unwrap_or(is_open),
        ];
        let place = self.last_place;
        Ok((
            StatusRow { second, station, place, reported, bikes, docks, flags, is_report_repeated },
            time.change,
        ))
    }

    fn station(&mut self, row: &Row, layout: &Layout) -> Result<u32> {
        let station = self.stations.find(row, &layout.station)?;
        if station == NO_STATION || self.stations.get_mut(station).is_some_and(|found| found.id.is_none()) {
            return Err(row.fault(layout.id, "is not a station id"));
        }
        self.capacity_seconds.resize(self.stations.count(), 0);
        Ok(station)
    }

    /// Also tells whether it is a local time that came twice.
    fn reported(
        &mut self,
        row: &Row,
        columns: Option<TimeColumns>,
        format: &DateFormat,
    ) -> Result<(Reported, bool)> {
        let Some((columns, cell)) = columns.and_then(|columns| Some((columns, row.value(columns.main)?)))
        else {
            return Ok((NOT_STATED, false));
        };
        // Feeds give a station that never reported a time at the start of 1970.
        if matches!(cell, b"0" | b"86400") || cell.starts_with(b"1970-") || cell.starts_with(b"1969-") {
            return Ok((NEVER, false));
        }
        let time = self.times.read(row, columns, format)?;
        Ok((time.second as u32, time.change == ClockChange::Repeated))
    }
}

fn is_open(row: &Row, column: Option<usize>) -> Result<bool> {
    const OPEN: [&str; 6] = ["open", "active", "in service", "in_service", "true", "1"];
    const CLOSED: [&str; 8] =
        ["close", "closed", "inactive", "not in service", "not_in_service", "out of service", "false", "0"];
    let Some((column, cell)) = column.zip(row.value(column)) else { return Ok(true) };
    let is_among = |words: &[&str]| words.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
    match is_among(&OPEN) {
        false if !is_among(&CLOSED) => Err(row.fault(column, "is not open or closed")),
        is_open => Ok(is_open),
    }
}

/// Drops repeats from rows that are sorted by time. Two different rows for one station and time are refused.
pub fn drop_repeats(
    rows: &mut Vec<StatusRow>,
    places: &Places,
    sightings: &[Sighting],
    clock: &Clock,
    report: &mut ReadReport,
) -> Result<()> {
    let (mut last_rows, mut contradiction) = (vec![None::<StatusRow>; sightings.len()], None);
    rows.retain(|row| {
        let last = &mut last_rows[row.station as usize];
        let Some(earlier) = last.filter(|last| last.second == row.second) else {
            *last = Some(*row);
            return true;
        };
        if !row.has_stock_of(&earlier) {
            contradiction.get_or_insert((*row, earlier));
        }
        report.duplicates += 1;
        false
    });
    let Some((row, earlier)) = contradiction else { return Ok(()) };
    let what = match () {
        () if row.bikes != earlier.bikes => "bikes",
        () if row.docks != earlier.docks => "docks",
        () => "flags",
    };
    Err(invalid(format!(
        "{}: its {what} contradict those in {}, for station {} at {}; send one row for each station and time",
        places.locate(row.place),
        places.locate(earlier.place),
        sightings[row.station as usize].id.as_deref().unwrap_or_default(),
        show(clock, row.second),
    )))
}

//! Counts by station and hour.

use dockcast_domain::{
    stations::Sighting,
    time::{Clock, Hour, Span, WEEK},
};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    NO_STATION, ReadReport, Upload,
    datetime::{ClockChange, DateFormat, TimeColumns, TimeReader, note_clock_changes, require_times_of_day},
    error::{Result, invalid},
    limits,
    stations::{
        columns::StationColumns,
        sightings::{Sightings, StationUse, same_id},
    },
    table::{Header, Row, read_tables, require_rows},
};

/// What a records upload means by the station-hours that it leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Absent {
    /// They had no trips, within the upload's own stations and span of hours.
    Zero,
    /// Nothing is known of them, and they stay as they are.
    Unknown,
}

/// One station's counts in one hour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// The hour in which the trips were counted.
    pub hour: Hour,
    /// The station's index in the upload's sightings.
    pub station: u32,
    /// Trips that left it.
    pub departures: u32,
    /// Trips that reached it, if they were counted.
    pub arrivals: Option<u32>,
}

/// What an upload of records holds.
#[derive(Debug, PartialEq)]
pub struct Records {
    /// The stations that it names.
    pub sightings: Vec<Sighting>,
    /// Sorted by hour and station, with the zeros of [`Absent::Zero`] filled in.
    pub records: Vec<Record>,
    /// What was found, assumed and left out.
    pub report: ReadReport,
}

pub(super) struct Layout {
    station: StationColumns,
    hour: TimeColumns,
    departures: usize,
    arrivals: Option<usize>,
}

impl Layout {
    pub(super) fn recognise(header: &Header) -> Result<Self, String> {
        const DEPARTURES: [&str; 9] = [
            "departures",
            "departure",
            "departurecount",
            "checkouts",
            "pickups",
            "starts",
            "trips",
            "tripcount",
            "count",
        ];
        let station = StationColumns::of(header);
        station.id.ok_or("there is no station_id column")?;
        Ok(Self {
            station,
            hour: TimeColumns::of_hour(header)?,
            departures: header.require("departures", &DEPARTURES)?,
            arrivals: header.find(&[
                "arrivals",
                "arrival",
                "arrivalcount",
                "checkins",
                "dropoffs",
                "returns",
                "ends",
            ]),
        })
    }
}

/// A record, and the table and line that it came from.
struct SourcedRecord {
    record: Record,
    table: u32,
    line: u32,
}

struct RecordReader<'a> {
    times: TimeReader<'a>,
    stations: Sightings,
    headers: Vec<Header>,
    rows: Vec<SourcedRecord>,
    /// The current table's station-hours in an hour that a clock change repeats.
    repeated: HashSet<(u32, Hour)>,
    ambiguous: u64,
}

/// Reads station-hours. Any fault refuses the whole upload.
pub fn read_records(
    upload: &Upload,
    clock: &Clock,
    absent: Option<Absent>,
    date_format: Option<&str>,
) -> Result<Records> {
    let format = DateFormat::from_option(date_format)?;
    let (stations, headers, rows, repeated) = Default::default();
    let mut reader =
        RecordReader { times: TimeReader::new(clock), stations, headers, rows, repeated, ambiguous: 0 };
    let mut report = read_tables(upload, Layout::recognise, |layout, mut table| {
        let format = format.settle(&mut table, &[layout.hour], |_| None)?;
        reader.repeated.clear();
        table.read_all(|row| reader.read(row, &layout, &format))?;
        reader.headers.push(table.header);
        Ok(())
    })?;
    require_rows(&report)?;
    require_times_of_day(reader.times.timed)?;
    report.ambiguous_times = reader.ambiguous;
    note_clock_changes(
        &mut report,
        "A station's first row for a repeated hour is the earlier hour, and its second the later. \
         A skipped hour is dropped if it is zero, and is otherwise read as the next.",
    );

    let (mut sightings, indexes) = Sightings::join(vec![reader.stations], same_id, &mut report)?;
    let mut rows = reader.rows;
    rows.iter_mut().for_each(|row| row.record.station = indexes[0][row.record.station as usize]);
    let mut records = distinct(rows, &reader.headers, &sightings, clock, &mut report)?;
    report.departures = records.iter().map(|record| u64::from(record.departures)).sum();
    report.arrivals = records.iter().filter_map(|record| record.arrivals).map(u64::from).sum();
    if let (Some(first), Some(last)) = (records.first(), records.last()) {
        let span = Span::new(first.hour, last.hour + 1);
        limits::check_span(span)?;
        let gaps = span.len() * sightings.len() - records.len();
        match absent {
            _ if gaps == 0 => {}
            Some(Absent::Zero) => {
                records = fill(&records, sightings.len() as u32, clock, &mut report)?;
                sightings
                    .iter_mut()
                    .for_each(|station| (station.seen, station.departed) = (Some(span), Some(span)));
            }
            None if records.iter().all(|record| record.departures > 0 && record.arrivals != Some(0)) => {
                return Err(invalid(format!(
                    "the upload leaves out {gaps} station-hours and has no zero, so it may list only busy hours; \
                     set absent=zero if those had no trips, or absent=unknown if they were not counted"
                )));
            }
            _ => report.note(format!("{gaps} station-hours have no row, and were left as they are.")),
        }
    }
    Ok(Records { sightings, records, report })
}

impl RecordReader<'_> {
    fn read(&mut self, row: &Row, layout: &Layout, format: &DateFormat) -> Result<()> {
        let time = self.times.read(row, layout.hour, format)?;
        if self.times.clock.hour_at_second(time.second - 1) == time.hour {
            let zone = self.times.clock.zone_name();
            return Err(row.fault(layout.hour.main, format!("is not the start of an hour in {zone}")));
        }
        let station = self.stations.find(row, &layout.station)?;
        if station == NO_STATION {
            return Err(row.fault(layout.station.id.unwrap_or(0), "is not a station id"));
        }
        let (departures, arrivals) = (row.required_count(layout.departures)?, row.count(layout.arrivals)?);
        self.ambiguous += u64::from(time.change != ClockChange::None);
        let hour = match time.change {
            ClockChange::Repeated if !self.repeated.insert((station, time.hour)) => time.hour + 1,
            ClockChange::Skipped if departures == 0 && arrivals.unwrap_or(0) == 0 => return Ok(()),
            _ => time.hour,
        };
        let rank = xxh3_64(&hour.to_le_bytes());
        self.stations.visit(
            station,
            row,
            &layout.station,
            StationUse { hour: Some(hour), departs: true, rank },
        );
        let record = Record { hour, station, departures, arrivals };
        self.rows.push(SourcedRecord { record, table: self.headers.len() as u32, line: row.line as u32 });
        Ok(())
    }
}

/// Sorts the rows and drops repeats. Two different counts for one station-hour are refused.
fn distinct(
    mut rows: Vec<SourcedRecord>,
    headers: &[Header],
    sightings: &[Sighting],
    clock: &Clock,
    report: &mut ReadReport,
) -> Result<Vec<Record>> {
    let key = |row: &SourcedRecord| (row.record.hour as u64) << 32 | u64::from(row.record.station);
    rows.sort_unstable_by_key(|row| (key(row), row.table, row.line));
    let mut records = Vec::with_capacity(rows.len());
    for equals in rows.chunk_by(|a, b| key(a) == key(b)) {
        let fullest = equals.iter().find(|row| row.record.arrivals.is_some()).unwrap_or(&equals[0]);
        let kept = fullest.record;
        for row in equals {
            let (column, value, other) = match (row.record.arrivals, kept.arrivals) {
                _ if row.record.departures != kept.departures => {
                    ("departures", row.record.departures, kept.departures)
                }
                (Some(value), Some(other)) if value != other => ("arrivals", value, other),
                _ => continue,
            };
            let [here, there] = [row, fullest].map(|row| headers[row.table as usize].locate(row.line.into()));
            let station = &sightings[kept.station as usize];
            let station = station.id.as_ref().or(station.name.as_ref()).map_or("", String::as_str);
            return Err(invalid(format!(
                "{here}, column \"{column}\": {value} contradicts the {other} in {there}, for station {station} \
                 at {}; send one count for each station-hour",
                clock.format(kept.hour)
            )));
        }
        report.duplicates += equals.len() as u64 - 1;
        records.push(kept);
    }
    Ok(records)
}

/// Adds a zero for each station-hour without a row. A silence of over a week parts two spans, such as one
/// month of two years, and stays unknown.
fn fill(records: &[Record], stations: u32, clock: &Clock, report: &mut ReadReport) -> Result<Vec<Record>> {
    let spans: Vec<_> = (records.chunk_by(|a, b| b.hour - a.hour <= WEEK))
        .map(|run| Span::new(run[0].hour, run[run.len() - 1].hour + 1))
        .collect();
    let total = spans.iter().map(|run| run.len()).sum::<usize>() * stations as usize;
    limits::check_rows(total as u64)?;
    report.note(format!("{} station-hours have no row, and were set to zero.", total - records.len()));
    for pair in spans.windows(2).take(5) {
        let (from, to) = (clock.format(pair[0].to), clock.format(pair[1].from));
        report.note(format!("No station has a row from {from} to {to}; so long a gap stays unknown."));
    }
    let arrivals = records.iter().any(|record| record.arrivals.is_some()).then_some(0);
    let (mut given, mut filled) = (records.iter().copied().peekable(), Vec::with_capacity(total));
    for hour in spans.into_iter().flat_map(Span::hours) {
        filled.extend((0..stations).map(|station| {
            let record = given.next_if(|record| (record.hour, record.station) == (hour, station));
            record.unwrap_or(Record { hour, station, departures: 0, arrivals })
        }));
    }
    Ok(filled)
}

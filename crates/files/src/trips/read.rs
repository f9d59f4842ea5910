//! Reads an upload's trips, and reports on them.

use std::{num::NonZero, thread};

use dockcast_domain::{
    stations::Sighting,
    time::{Clock, Hour, Span},
};

use super::{
    coverage,
    coverage::{Complete, Starts},
    days::{drop_duplicates, join_days, mark_carried_over},
    layout::Layout,
    options::TripOptions,
    rows::{self, TripReader},
    trip::Trip,
};
use crate::{
    NO_STATION, ReadReport, Upload,
    datetime::{DateFormat, note_clock_changes, require_times_of_day},
    error::Result,
    limits,
    stations::sightings::Sightings,
    table::{read_tables, require_readable, require_rows},
};

/// More threads than this only wait for their turn at unpacking.
const MOST_THREADS: usize = 4;

/// What an upload of trips holds.
#[derive(Debug, PartialEq)]
pub struct Trips {
    /// The stations that it names.
    pub sightings: Vec<Sighting>,
    /// The trips by the UTC day of their start, ascending. Each day's are sorted by fingerprint, and none is
    /// there twice.
    pub days: Vec<(i32, Vec<Trip>)>,
    /// Whether rows had a count of trips, as hourly totals between pairs of stations do.
    pub tallied: bool,
    /// Whether most rows have a ride id that any other export of the same trips would give them too.
    pub has_lasting_ids: bool,
    /// The hours in which no trip means zero: disjoint and ascending.
    pub coverage: Vec<Span>,
    /// What was found, assumed and left out.
    pub report: ReadReport,
}

/// Reads every trip table in an upload.
pub fn read_trips(
    upload: &Upload,
    clock: &Clock,
    options: &TripOptions,
    complete: Complete,
) -> Result<Trips> {
    let format = DateFormat::from_option(options.date_format.as_deref())?;
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
    let mut readers: Vec<_> = (0..threads).map(|_| TripReader::new(clock)).collect();
    let mut tallied = false;
    let mut report = read_tables(
        upload,
        |header| Layout::recognise(header, options),
        |mut layout, mut table| {
            let format = layout.settle(&mut table, &format)?;
            tallied |= layout.count.is_some();
            table.read_most(&mut readers, |reader, row| reader.read(row, &layout, &format))?;
            rows::rank_equal_rows(&mut readers);
            Ok(())
        },
    )?;
    require_rows(&report)?;
    require_readable(&report)?;
    require_times_of_day(readers.iter().any(|reader| reader.times.timed))?;
    rows::rank_fragile_ids(&mut readers);
    rows::report_doubts(&readers, &mut report);
    note_clock_changes(
        &mut report,
        "A repeated time is read as the first, and a skipped one as an hour later.",
    );

    let has_lasting_ids =
        2 * readers.iter().map(|reader| reader.without_lasting_id).sum::<u64>() < report.rows;
    let (sightings, days) = readers.into_iter().map(|reader| (reader.stations, reader.days)).unzip();
    let (sightings, indexes) =
        Sightings::join(sightings, |a, b| a.id == b.id && a.name == b.name, &mut report)?;
    let mut days = join_days(days, &indexes);
    report.duplicates = drop_duplicates(&mut days, threads);
    let starts = count(&days, &mut report);
    let coverage = coverage::covered(&starts, clock, complete);
    if let (Some(first), Some(last)) = (coverage.first(), coverage.last()) {
        limits::check_span(Span::new(first.from, last.to))?;
    }
    if let Some(first) = coverage.first().filter(|_| tallied) {
        mark_carried_over(&mut days, clock.month_start(first.from));
    }
    report_strays(&starts, &coverage, clock.current_hour(), &mut report);
    Ok(Trips { sightings, days, tallied, has_lasting_ids, coverage, report })
}

/// Adds the totals to the report, and returns the trips that start in each hour that has any.
fn count(days: &[(i32, Vec<Trip>)], report: &mut ReadReport) -> Vec<Starts> {
    let mut starts = Vec::new();
    for (day, trips) in days {
        let mut hours: Vec<_> =
            (day * 24..).take(24).map(|hour| Starts { hour, trips: 0, last_second: 0 }).collect();
        for trip in trips {
            let weight = u64::from(trip.weight);
            let starts = &mut hours[trip.start.rem_euclid(24) as usize];
            (starts.trips, starts.last_second) = (starts.trips + weight, starts.last_second.max(trip.second));
            report.false_starts += u64::from(trip.is_false_start);
            *if trip.from == NO_STATION {
                &mut report.without_start_station
            } else {
                &mut report.departures
            } += weight;
            *if trip.to == NO_STATION { &mut report.without_end_station } else { &mut report.arrivals } +=
                weight;
        }
        starts.extend(hours.into_iter().filter(|starts| starts.trips > 0));
    }
    starts
}

fn report_strays(starts: &[Starts], coverage: &[Span], now: Hour, report: &mut ReadReport) {
    let is_covered = |hour| {
        coverage.get(coverage.partition_point(|span| span.to <= hour)).is_some_and(|span| span.contains(hour))
    };
    report.stray_trips =
        starts.iter().filter(|starts| !is_covered(starts.hour)).map(|starts| starts.trips).sum();
    if coverage.last().is_some_and(|span| starts.iter().any(|starts| starts.hour == span.to)) {
        report.note("Its last hour is not whole, and is not learnt from until an upload completes it. If it is whole, set complete_until.");
    }
    let future: u64 = starts.iter().filter(|starts| starts.hour > now).map(|starts| starts.trips).sum();
    if future > 0 {
        report
            .note(format!("{future} trips start in the future; check the dates and the system's time zone."));
    }
}

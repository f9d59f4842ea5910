//! Reads an upload's trips, and reports on them.

use std::{num::NonZero, thread};

use dockcast_domain::{
    stations::Sighting,
    time::{Clock, Hour, Span},
};

use super::{
    coverage,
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
    /// The hours in which no trip means zero: disjoint and ascending.
    pub coverage: Vec<Span>,
    /// What was found, assumed and left out.
    pub report: ReadReport,
}

/// Reads every trip table in an upload. Nothing at or after `now` is covered.
pub fn read_trips(upload: &Upload, clock: &Clock, options: &TripOptions, now: Hour) -> Result<Trips> {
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

    let (sightings, days) = readers.into_iter().map(|reader| (reader.stations, reader.days)).unzip();
    let (sightings, indexes) =
        Sightings::join(sightings, |a, b| a.id == b.id && a.name == b.name, &mut report)?;
    let mut days = join_days(days, &indexes);
    report.duplicates = drop_duplicates(&mut days, threads);
    let starts = count(&days, &mut report);
    let coverage = coverage::covered(&starts, clock, now);
    if let (Some(first), Some(last)) = (coverage.first(), coverage.last()) {
        limits::check_span(Span::new(first.from, last.to))?;
    }
    if let Some(first) = coverage.first().filter(|_| tallied) {
        mark_carried_over(&mut days, clock.midnight(clock.date(first.from).first_of_month()));
    }
    report_strays(&starts, &coverage, now, &mut report);
    Ok(Trips { sightings, days, tallied, coverage, report })
}

/// Adds the totals to the report, and returns the trips that start in each hour that has any.
fn count(days: &[(i32, Vec<Trip>)], report: &mut ReadReport) -> Vec<(Hour, u64)> {
    let mut starts = Vec::new();
    for (day, trips) in days {
        let mut hours = [0; 24];
        for trip in trips {
            let weight = u64::from(trip.weight);
            hours[trip.start.rem_euclid(24) as usize] += weight;
            *if trip.from == NO_STATION {
                &mut report.without_start_station
            } else {
                &mut report.departures
            } += weight;
            *if trip.to == NO_STATION { &mut report.without_end_station } else { &mut report.arrivals } +=
                weight;
        }
        starts.extend((day * 24..).zip(hours).filter(|&(_, trips)| trips > 0));
    }
    starts
}

fn report_strays(starts: &[(Hour, u64)], coverage: &[Span], now: Hour, report: &mut ReadReport) {
    let is_covered = |hour| {
        coverage.get(coverage.partition_point(|span| span.to <= hour)).is_some_and(|span| span.contains(hour))
    };
    report.stray_trips = starts.iter().filter(|&&(hour, _)| !is_covered(hour)).map(|(_, trips)| trips).sum();
    let future: u64 = starts.iter().filter(|&&(hour, _)| hour > now).map(|(_, trips)| trips).sum();
    if future > 0 {
        report
            .note(format!("{future} trips start in the future; check the dates and the system's time zone."));
    }
}

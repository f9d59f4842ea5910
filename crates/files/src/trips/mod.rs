//! Operators' trip files.

mod coverage;
mod fingerprint;
mod layout;
mod rows;
mod vocabulary;

use std::{collections::BTreeMap, num::NonZero, thread};

use dockcast_domain::{
    stations::Sighting,
    time::{Clock, Hour, Span},
};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

pub(super) use self::layout::Layout;
use self::rows::{Days, Gatherer};
use super::{
    NO_STATION, ReadReport, Result, Upload, limits,
    sightings::Sightings,
    table::{read_tables, require_readable, require_rows},
    time_columns::{DateFormat, note_clock_changes, require_times_of_day},
};

/// More threads than this only wait for their turn at unpacking.
const MOST_THREADS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trip {
    /// The same for the same trip in any upload.
    pub fingerprint: u64,
    pub start: Hour,
    pub end: Hour,
    /// An index into the upload's sightings, or [`NO_STATION`].
    pub from: u32,
    pub to: u32,
    /// How many trips the row stands for.
    pub weight: u32,
}

/// How to read a trip file whose header or dates are not understood without help. Each column option takes
/// the column's name, or `none` to ignore a column that would be used.
#[derive(Clone, Debug, Default, Deserialize, Serialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TripOptions {
    /// `dmy`, `mdy`, `ymd`, or a pattern such as `%d/%m/%Y %H:%M`.
    pub date_format: Option<String>,
    /// The column of start times.
    pub start_time: Option<String>,
    /// The column of start dates, where they are apart from the times.
    pub start_date: Option<String>,
    /// The column of end times.
    pub end_time: Option<String>,
    /// The column of end dates, where they are apart from the times.
    pub end_date: Option<String>,
    /// The column of durations, for files without end times.
    pub duration: Option<String>,
    /// The column of start stations' ids.
    pub start_station_id: Option<String>,
    /// The column of start stations' names.
    pub start_station_name: Option<String>,
    /// The column of start latitudes.
    pub start_lat: Option<String>,
    /// The column of start longitudes.
    pub start_lon: Option<String>,
    /// The column of end stations' ids.
    pub end_station_id: Option<String>,
    /// The column of end stations' names.
    pub end_station_name: Option<String>,
    /// The column of end latitudes.
    pub end_lat: Option<String>,
    /// The column of end longitudes.
    pub end_lon: Option<String>,
    /// The column that identifies a trip.
    pub ride_id: Option<String>,
    /// The column that identifies a bike.
    pub bike_id: Option<String>,
    /// The column with the number of trips that a row stands for.
    pub trip_count: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Trips {
    pub sightings: Vec<Sighting>,
    /// By UTC day of the start, ascending. Each is sorted by fingerprint, and has none twice.
    pub days: Vec<(i32, Vec<Trip>)>,
    /// Whether rows had a count of trips.
    pub tallied: bool,
    /// The hours in which no trip means zero: disjoint and ascending.
    pub coverage: Vec<Span>,
    pub report: ReadReport,
}

/// Reads every trip table in an upload. Nothing at or after `now` is covered.
pub fn read_trips(upload: &Upload, clock: &Clock, options: &TripOptions, now: Hour) -> Result<Trips> {
    let format = DateFormat::from_option(options.date_format.as_deref())?;
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
    let mut gatherers: Vec<_> = (0..threads).map(|_| Gatherer::new(clock)).collect();
    let mut tallied = false;
    let mut report = read_tables(
        upload,
        |header| Layout::recognise(header, options),
        |mut layout, mut table| {
            let format = layout.settle(&mut table, &format)?;
            tallied |= layout.count.is_some();
            table.read_most(&mut gatherers, |gatherer, row| gatherer.read(row, &layout, &format))?;
            rows::rank_equal_rows(&mut gatherers);
            Ok(())
        },
    )?;
    require_rows(&report)?;
    require_readable(&report)?;
    require_times_of_day(gatherers.iter().any(|gatherer| gatherer.times.timed))?;
    rows::rank_fragile_ids(&mut gatherers);
    rows::report_doubts(&gatherers, &mut report);
    note_clock_changes(
        &mut report,
        "A repeated time is read as the first, and a skipped one as an hour later.",
    );

    let (sightings, days) = gatherers.into_iter().map(|gatherer| (gatherer.stations, gatherer.days)).unzip();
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

/// Puts the threads' trips together, with the stations' final `indexes`.
fn join_days(parts: Vec<Days>, indexes: &[Vec<u32>]) -> Vec<(i32, Vec<Trip>)> {
    let mut blocks = BTreeMap::<_, Vec<_>>::new();
    for (part, indexes) in parts.into_iter().zip(indexes) {
        for (day, block) in part.into_blocks() {
            blocks.entry(day).or_default().push((block, indexes));
        }
    }
    let mut days = Vec::with_capacity(blocks.len());
    for (day, blocks) in blocks {
        let mut trips = Vec::with_capacity(blocks.iter().map(|(block, _)| block.len()).sum());
        for (block, indexes) in blocks {
            let station = |index: u32| indexes.get(index as usize).copied().unwrap_or(NO_STATION);
            trips.extend(block.into_iter().map(|trip| Trip {
                from: station(trip.from),
                to: station(trip.to),
                ..trip
            }));
        }
        days.push((day, trips));
    }
    days
}

/// Sorts each day by fingerprint, and returns how many rows were repeats.
fn drop_duplicates(days: &mut [(i32, Vec<Trip>)], threads: usize) -> u64 {
    let total = |days: &[(i32, Vec<Trip>)]| days.iter().map(|(_, trips)| trips.len() as u64).sum::<u64>();
    let before = total(days);
    let work = |days: &mut [(i32, Vec<Trip>)]| {
        for (_, trips) in days {
            trips.sort_unstable_by_key(|trip| trip.fingerprint);
            // Where rows with one id disagree, the same one wins whatever their order.
            trips.dedup_by(|next, kept| {
                let is_repeat = next.fingerprint == kept.fingerprint;
                if is_repeat {
                    *kept =
                        std::cmp::min_by_key(*kept, *next, |trip| (trip.from, trip.to, trip.start, trip.end));
                }
                is_repeat
            });
        }
    };
    let share = days.len().div_ceil(threads).max(1);
    thread::scope(|scope| {
        let mut shares = days.chunks_mut(share);
        let own = shares.next();
        for days in shares {
            scope.spawn(move || work(days));
        }
        own.map(work)
    });
    before - total(days)
}

fn mark_carried_over(days: &mut [(i32, Vec<Trip>)], month_start: Hour) {
    for (_, trips) in days.iter_mut().take_while(|(day, _)| day * 24 < month_start) {
        for trip in trips.iter_mut().filter(|trip| trip.start < month_start) {
            trip.fingerprint = fingerprint::carried_over(trip.fingerprint);
        }
        trips.sort_unstable_by_key(|trip| trip.fingerprint);
    }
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

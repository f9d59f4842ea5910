//! Turns rows into trips, on one thread of several.

use dockcast_domain::time::{ACCEPTED, Clock};
use foldhash::HashMap;

use super::{
    days::Days,
    fingerprint::{self, Fingerprint, TripFields},
    layout::Layout,
    trip::Trip,
};
use crate::{
    NO_STATION, ReadReport,
    datetime::{ClockChange, DateFormat, TimeReader, ZonedTime},
    error::Result,
    stations::sightings::{Sightings, StationUse},
    table::Row,
};

/// A trip that is back at its own station within this time went nowhere.
const FALSE_START_SECONDS: i64 = 60;

pub struct TripReader<'a> {
    pub times: TimeReader<'a>,
    pub stations: Sightings,
    pub days: Days,
    /// The current table's trips without a usable id, which await their rank among equal rows.
    unranked: Days,
    /// The upload's trips with a fragile id, and its hash.
    fragile: Vec<(Trip, u64)>,
    ambiguous: u64,
    without_end_time: u64,
    ending_before_start: u64,
    rounded_ids: u64,
    /// Rows whose ride id, if they have one, may be another in another export.
    pub without_lasting_id: u64,
}

impl<'a> TripReader<'a> {
    pub fn new(clock: &'a Clock) -> Self {
        Self {
            times: TimeReader::new(clock),
            stations: Sightings::default(),
            days: Days::default(),
            unranked: Days::default(),
            fragile: Vec::new(),
            ambiguous: 0,
            without_end_time: 0,
            ending_before_start: 0,
            rounded_ids: 0,
            without_lasting_id: 0,
        }
    }

    pub fn read(&mut self, row: &Row, layout: &Layout, format: &DateFormat) -> Result<()> {
        let start = self.times.read(row, layout.start, format)?;
        let weight = layout.count.map_or(Ok(1), |column| row.required_count(column))?;
        let (from, to) = (self.stations.find(row, &layout.from)?, self.stations.find(row, &layout.to)?);

        let known_end = self.end(row, layout, format, start);
        // A departure counts even without a usable end, and then arrives at once.
        let end = known_end.unwrap_or(start);
        self.ambiguous += u64::from(start.change != ClockChange::None || end.change != ClockChange::None);
        let fields = TripFields {
            ride: row.value(layout.ride),
            bike: row.value(layout.bike),
            duration: row.value(layout.duration),
            start: start.second,
            end: end.second,
            stations: [from, to].map(|station| self.stations.token(station)),
            weight,
        };
        self.without_lasting_id += u64::from(!fields.ride.is_some_and(fingerprint::is_lasting_id));
        let second = self.times.clock.second_of_hour(start.second);
        let is_false_start =
            from != NO_STATION && fields.stations[0] == fields.stations[1] && layout.count.is_none() && {
                // Times that are rounded to the hour say nothing of a trip's length.
                let by_times = known_end
                    .map(|end| end.second - start.second)
                    .filter(|&seconds| seconds > 0 || second > 0);
                layout.seconds(row).or(by_times).is_some_and(|seconds| seconds <= FALSE_START_SECONDS)
            };
        let trip = |fingerprint| Trip {
            fingerprint,
            start: start.hour,
            end: end.hour,
            from,
            to,
            weight,
            second,
            is_false_start,
        };
        let rank = match fingerprint::of(&fields) {
            Fingerprint::Unique(unique) => {
                self.days.push(trip(unique));
                unique
            }
            Fingerprint::Shared(shared) => {
                self.rounded_ids += u64::from(fields.ride.is_some());
                self.unranked.push(trip(shared));
                shared
            }
            Fingerprint::Fragile { shared, id } => {
                self.fragile.push((trip(shared), id));
                shared
            }
        };
        // A tally of zero only corrects an earlier one, and is no use of its stations.
        if weight == 0 {
            return Ok(());
        }
        self.stations.visit(
            from,
            row,
            &layout.from,
            StationUse { hour: Some(start.hour), departs: true, rank },
        );
        self.stations.visit(to, row, &layout.to, StationUse { hour: Some(end.hour), departs: false, rank });
        Ok(())
    }

    /// When a trip ended, unless that is missing or impossible.
    #[inline]
    fn end(
        &mut self,
        row: &Row,
        layout: &Layout,
        format: &DateFormat,
        start: ZonedTime,
    ) -> Option<ZonedTime> {
        let clock = self.times.clock;
        let at = |second, change| ZonedTime { second, hour: clock.hour_at_second(second), change };
        let written = layout.end.filter(|end| row.value(end.main).is_some());
        let end = match written.and_then(|end| self.times.read(row, end, format).ok()) {
            Some(end) if end.second >= start.second => Some(end),
            Some(end) if end.change == ClockChange::Repeated => Some(at(end.second + 3600, end.change)),
            // With one date for both times, an earlier time of day is past midnight.
            Some(end)
                if layout.start.date.is_some()
                    && written.is_some_and(|end| end.date == layout.start.date) =>
            {
                Some(at(end.second + 86_400, end.change))
            }
            Some(end) => Some(end),
            None if layout.end.is_some() => None,
            None if layout.duration.is_none() => return None,
            None => layout.seconds(row).map(|seconds| at(start.second + seconds, ClockChange::None)),
        };
        match end.filter(|end| ACCEPTED.contains(end.hour)) {
            Some(end) if end.second >= start.second => return Some(end),
            Some(_) => self.ending_before_start += 1,
            None => self.without_end_time += 1,
        }
        None
    }
}

/// Tells equal rows of the table just read apart. The same table sent again gets the same ranks.
pub fn rank_equal_rows(readers: &mut [TripReader]) {
    let mut days = HashMap::<_, Vec<_>>::default();
    for (owner, reader) in readers.iter_mut().enumerate() {
        for (day, block) in std::mem::take(&mut reader.unranked).into_blocks() {
            days.entry(day).or_default().push((owner, block));
        }
    }
    for blocks in days.into_values() {
        let mut equals = HashMap::<u64, u64>::default();
        equals.reserve(blocks.iter().map(|(_, block)| block.len()).sum());
        for (owner, block) in blocks {
            for trip in block {
                let rank = equals.entry(trip.fingerprint).and_modify(|rank| *rank += 1).or_default();
                readers[owner]
                    .days
                    .push(Trip { fingerprint: fingerprint::ranked(trip.fingerprint, *rank), ..trip });
            }
        }
    }
}

/// Tells equal rows with fragile ids apart, by the order of those ids.
pub fn rank_fragile_ids(readers: &mut [TripReader]) {
    let mut all = Vec::new();
    for (owner, reader) in readers.iter_mut().enumerate() {
        all.extend(std::mem::take(&mut reader.fragile).into_iter().map(|(trip, id)| (trip, id, owner)));
    }
    all.sort_unstable_by_key(|&(trip, id, _)| (trip.fingerprint, id));
    for equals in all.chunk_by(|a, b| a.0.fingerprint == b.0.fingerprint) {
        for (rank, repeats) in (0..).zip(equals.chunk_by(|a, b| a.1 == b.1)) {
            for &(trip, _, owner) in repeats {
                readers[owner]
                    .days
                    .push(Trip { fingerprint: fingerprint::ranked(trip.fingerprint, rank), ..trip });
            }
        }
    }
}

pub fn report_doubts(readers: &[TripReader], report: &mut ReadReport) {
    let total = |count: fn(&TripReader) -> u64| readers.iter().map(count).sum::<u64>();
    report.ambiguous_times = total(|reader| reader.ambiguous);
    let doubts = [
        (
            total(|reader| reader.without_end_time),
            "have no readable end time, and arrive in their start hour",
        ),
        (total(|reader| reader.ending_before_start), "end before they start, and arrive in their start hour"),
        (
            total(|reader| reader.rounded_ids),
            "have a ride id that a spreadsheet rounded, and are told apart by their times and stations",
        ),
    ];
    for (rows, doubt) in doubts.into_iter().filter(|&(rows, _)| rows > 0) {
        report.note(format!("{rows} rows {doubt}."));
    }
}

//! Turns rows into trips, on one thread of several.

use dockcast_domain::time::{ACCEPTED, Clock, DAY};
use foldhash::HashMap;

use super::{
    Trip,
    fingerprint::{
        Facts, Fingerprint, {self},
    },
    layout::Layout,
};
use crate::{
    ReadReport, Result,
    sightings::{Sightings, Visit},
    table::Row,
    time_columns::{Change, DateFormat, Moment, TimeReader},
};

/// Trips by the UTC day of their start. Blocks are never copied to grow, and are large enough for the
/// allocator to take each back alone, so a month needs little more memory than its trips.
#[derive(Default)]
pub struct Days(HashMap<i32, Vec<Vec<Trip>>>);

impl Days {
    /// The trips in a day's first blocks. The last size is that of all further ones.
    const BLOCKS: [usize; 4] = [16, 256, 2048, 18_000];

    #[inline]
    fn push(&mut self, trip: Trip) {
        let blocks = self.0.entry(trip.start.div_euclid(DAY)).or_default();
        match blocks.last_mut() {
            Some(block) if block.len() < block.capacity() => block.push(trip),
            _ => {
                let mut block = Vec::with_capacity(Self::BLOCKS[blocks.len().min(Self::BLOCKS.len() - 1)]);
                block.push(trip);
                blocks.push(block);
            }
        }
    }

    pub fn into_blocks(self) -> impl Iterator<Item = (i32, Vec<Trip>)> {
        self.0.into_iter().flat_map(|(day, blocks)| blocks.into_iter().map(move |block| (day, block)))
    }
}

pub struct Gatherer<'a> {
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
}

impl<'a> Gatherer<'a> {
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
        }
    }

    pub fn read(&mut self, row: &Row, layout: &Layout, format: &DateFormat) -> Result<()> {
        let start = self.times.read(row, layout.start, format)?;
        let weight = layout.count.map_or(Ok(1), |column| row.required_count(column))?;
        let (from, to) = (self.stations.find(row, &layout.from)?, self.stations.find(row, &layout.to)?);
        if weight == 0 {
            return Ok(());
        }
        let end = self.end(row, layout, format, start);
        self.ambiguous += u64::from(start.change != Change::None || end.change != Change::None);
        let facts = Facts {
            ride: row.value(layout.ride),
            bike: row.value(layout.bike),
            duration: row.value(layout.duration),
            start: start.second,
            end: end.second,
            stations: [from, to].map(|station| self.stations.token(station)),
            weight,
        };
        let trip = |fingerprint| Trip { fingerprint, start: start.hour, end: end.hour, from, to, weight };
        let rank = match fingerprint::of(&facts) {
            Fingerprint::Unique(unique) => {
                self.days.push(trip(unique));
                unique
            }
            Fingerprint::Shared(shared) => {
                self.rounded_ids += u64::from(facts.ride.is_some());
                self.unranked.push(trip(shared));
                shared
            }
            Fingerprint::Fragile { shared, id } => {
                self.fragile.push((trip(shared), id));
                shared
            }
        };
        self.stations.visit(from, row, &layout.from, Visit { hour: Some(start.hour), departs: true, rank });
        self.stations.visit(to, row, &layout.to, Visit { hour: Some(end.hour), departs: false, rank });
        Ok(())
    }

    /// When a trip ended. A departure counts even so, so a missing or impossible end becomes the start.
    #[inline]
    fn end(&mut self, row: &Row, layout: &Layout, format: &DateFormat, start: Moment) -> Moment {
        let clock = self.times.clock;
        let at = |second, change| Moment { second, hour: clock.hour_at_second(second), change };
        let written = layout.end.filter(|end| row.value(end.main).is_some());
        let end = match written.and_then(|end| self.times.read(row, end, format).ok()) {
            Some(end) if end.second >= start.second => Some(end),
            Some(end) if end.change == Change::Repeated => Some(at(end.second + 3600, end.change)),
            // With one date for both times, an earlier time of day is past midnight.
            Some(end)
                if layout.start.date.is_some()
                    && written.is_some_and(|end| end.date == layout.start.date) =>
            {
                Some(at(end.second + 86_400, end.change))
            }
            Some(end) => Some(end),
            None if layout.end.is_some() => None,
            None if layout.duration.is_none() => Some(start),
            None => layout.seconds(row).map(|seconds| at(start.second + seconds, Change::None)),
        };
        match end.filter(|end| ACCEPTED.contains(end.hour)) {
            Some(end) if end.second >= start.second => return end,
            Some(_) => self.ending_before_start += 1,
            None => self.without_end_time += 1,
        }
        start
    }
}

/// Tells equal rows of the table just read apart. The same table sent again gets the same ranks.
pub fn rank_equal_rows(gatherers: &mut [Gatherer]) {
    let mut days = HashMap::<_, Vec<_>>::default();
    for (owner, gatherer) in gatherers.iter_mut().enumerate() {
        for (day, block) in std::mem::take(&mut gatherer.unranked).into_blocks() {
            days.entry(day).or_default().push((owner, block));
        }
    }
    for blocks in days.into_values() {
        let mut equals = HashMap::<u64, u64>::default();
        equals.reserve(blocks.iter().map(|(_, block)| block.len()).sum());
        for (owner, block) in blocks {
            for trip in block {
                let rank = equals.entry(trip.fingerprint).and_modify(|rank| *rank += 1).or_default();
                gatherers[owner]
                    .days
                    .push(Trip { fingerprint: fingerprint::ranked(trip.fingerprint, *rank), ..trip });
            }
        }
    }
}

/// Tells equal rows with fragile ids apart, by the order of those ids.
pub fn rank_fragile_ids(gatherers: &mut [Gatherer]) {
    let mut all = Vec::new();
    for (owner, gatherer) in gatherers.iter_mut().enumerate() {
        all.extend(std::mem::take(&mut gatherer.fragile).into_iter().map(|(trip, id)| (trip, id, owner)));
    }
    all.sort_unstable_by_key(|&(trip, id, _)| (trip.fingerprint, id));
    for equals in all.chunk_by(|a, b| a.0.fingerprint == b.0.fingerprint) {
        for (rank, repeats) in (0..).zip(equals.chunk_by(|a, b| a.1 == b.1)) {
            for &(trip, _, owner) in repeats {
                gatherers[owner]
                    .days
                    .push(Trip { fingerprint: fingerprint::ranked(trip.fingerprint, rank), ..trip });
            }
        }
    }
}

pub fn report_doubts(gatherers: &[Gatherer], report: &mut ReadReport) {
    let total = |count: fn(&Gatherer) -> u64| gatherers.iter().map(count).sum::<u64>();
    report.ambiguous_times = total(|gatherer| gatherer.ambiguous);
    let doubts = [
        (
            total(|gatherer| gatherer.without_end_time),
            "have no readable end time, and arrive in their start hour",
        ),
        (
            total(|gatherer| gatherer.ending_before_start),
            "end before they start, and arrive in their start hour",
        ),
        (
            total(|gatherer| gatherer.rounded_ids),
            "have a ride id that a spreadsheet rounded, and are told apart by their times and stations",
        ),
    ];
    for (rows, doubt) in doubts.into_iter().filter(|&(rows, _)| rows > 0) {
        report.note(format!("{rows} rows {doubt}."));
    }
}

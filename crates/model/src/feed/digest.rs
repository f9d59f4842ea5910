//! An hour of a feed's polls, reduced to what the model learns from.
//!
//! A digest rests only on polls up to the very end of its hour, so a forecast from the next hour looks nowhere ahead.
//! An interval that began in the hour before counts for the part of it that lies in this one.

use serde::{Deserialize, Serialize};

/// In seconds. Between polls that lie further apart nothing is known. It lets a feed be polled once an hour, unpunctually.
pub const LONGEST_INTERVAL: i64 = 75 * 60;
/// A change of this many bikes between two polls may be a van's.
const LEAST_JUMP: i32 = 4;
/// Parts of a bike in `StationDigest::changes`.
pub(super) const PARTS: f32 = 16.0;
pub(super) const HOUR_SECONDS: i64 = 3600;

/// What a poll shows of a station that is in service.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// Those for rent.
    pub bikes: u16,
    /// The free ones, or 0 if it takes no bikes back. `None` where the room is unlimited, or not counted.
    pub docks: Option<u16>,
}

impl Reading {
    /// The bikes, and the free docks, that are left.
    pub(super) fn margins(self) -> [u16; 2] {
        [self.bikes, self.docks.unwrap_or(u16::MAX)]
    }
}

/// One station's hour. Pairs are for departures and empty, then arrivals and full. Times are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StationDigest {
    /// The time that lay between two polls which both showed it.
    pub(super) watched: u16,
    /// The mean length of those intervals, weighted by time.
    pub(super) interval: u16,
    /// The part of `watched` in intervals over which the bikes did not change.
    pub(super) still: u16,
    /// The falls and the rises, without jumps, in `PARTS` of a bike.
    pub(super) changes: [u16; 2],
    /// The part of `watched` in intervals that had nothing left at both ends.
    pub(super) out_at_both: [u16; 2],
    /// The same, at one end only.
    pub(super) out_at_one: [u16; 2],

    /// The fewest bikes and free docks in the hour's polls. `None` if one of them left the station out.
    pub(super) least: Option<Reading>,
    /// Its reading in the hour's last poll, and the time from then to the hour's end.
    pub(super) last: Option<(Reading, u16)>,
}

/// A change between two polls that is large enough to be a van's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Jump {
    pub station: u32,
    pub bikes: i32,
    /// The interval's length, and the part of it within the hour.
    pub seconds: [u16; 2],
}

/// Every station's hour. The default has no stations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HourDigest {
    pub(super) stations: Vec<StationDigest>,
    /// By station, ascending.
    pub(super) jumps: Vec<Jump>,
}

impl HourDigest {
    /// Whether no poll of the hour showed a station in service.
    pub fn is_empty(&self) -> bool {
        self.stations.iter().all(|station| station.watched == 0 && station.last.is_none())
    }

    /// Whether a station was seen in two polls running, so that its flows can be inferred.
    pub fn is_watched(&self, station: usize) -> bool {
        self.stations.get(station).is_some_and(|station| station.watched > 0)
    }

    /// Whether any poll showed a station empty, and whether any showed it full. `None` if one of them left it out.
    pub fn ran_out(&self, station: usize) -> Option<[bool; 2]> {
        Some(self.stations.get(station)?.least?.margins().map(|least| least == 0))
    }

    /// Takes a station to have room for any number of bikes, whatever its feed says of free docks.
    pub fn ignore_docks(&mut self, station: usize) {
        let Some(station) = self.stations.get_mut(station) else { return };
        (station.out_at_both[1], station.out_at_one[1]) = (0, 0);
        let readings = station.least.iter_mut().chain(station.last.iter_mut().map(|(reading, _)| reading));
        readings.for_each(|reading| reading.docks = None);
    }

    /// The same for a list of `stations`, where `target` gives each present station's place in it. Of several that
    /// go to one place, the one that was watched longest is taken.
    pub fn reindexed(&self, stations: usize, target: impl Fn(usize) -> Option<usize>) -> Self {
        let mut sources: Vec<Option<usize>> = vec![None; stations];
        let rank = |source: usize| (self.stations[source].watched, self.stations[source].last.is_some());
        for (source, place) in (0..self.stations.len()).filter_map(|source| Some((source, target(source)?))) {
            if sources[place].is_none_or(|other| rank(source) > rank(other)) {
                sources[place] = Some(source);
            }
        }
        let moved = |jump: &Jump| {
            let place = target(jump.station as usize)?;
            (sources[place] == Some(jump.station as usize)).then_some(Jump { station: place as u32, ..*jump })
        };
        let mut jumps: Vec<Jump> = self.jumps.iter().filter_map(moved).collect();
        jumps.sort_by_key(|jump| jump.station);
        let station = |source: &Option<usize>| source.map(|source| self.stations[source]).unwrap_or_default();
        Self { stations: sources.iter().map(station).collect(), jumps }
    }
}

/// Makes an hour's digest from its polls.
pub struct Digester {
    start: i64,
    previous: Option<(i64, Vec<Option<Reading>>)>,
    digest: HourDigest,
    /// By station: the sum of its intervals' lengths, each times its part within the hour.
    squares: Vec<u32>,
    has_polls: bool,
}

impl Digester {
    /// For the hour that starts at the Unix time `start`.
    pub fn new(start: i64, stations: usize) -> Self {
        let digest = HourDigest { stations: vec![StationDigest::default(); stations], jumps: Vec::new() };
        Self { start, previous: None, digest, squares: vec![0; stations], has_polls: false }
    }

    /// Takes in a poll, with an entry for each station: `None` for one that is left out, out of service or not
    /// reporting. Times must ascend. Of the polls at or before the hour's start only the last matters, and those after
    /// its end are passed over.
    pub fn poll(&mut self, second: i64, readings: &[Option<Reading>]) {
        if second > self.start + HOUR_SECONDS {
            return;
        }
        if second > self.start {
            self.add_interval(second, readings);
            let age = (self.start + HOUR_SECONDS - second) as u16;
            for (station, &reading) in self.digest.stations.iter_mut().zip(readings) {
                let earlier = if self.has_polls { station.least } else { reading };
                station.least = earlier.zip(reading).map(|(earlier, now)| Reading {
                    bikes: earlier.bikes.min(now.bikes),
                    docks: earlier.docks.into_iter().chain(now.docks).min(),
                });
                station.last = reading.map(|reading| (reading, age));
            }
            self.has_polls = true;
        }
        let (time, kept) = self.previous.get_or_insert_default();
        *time = second;
        readings.clone_into(kept);
    }

    fn add_interval(&mut self, second: i64, readings: &[Option<Reading>]) {
        let Some((since, before)) = &self.previous else { return };
        if !(1..=LONGEST_INTERVAL).contains(&(second - since)) {
            return;
        }
        let [length, inside] =
            [second - since, second - self.start.max(*since)].map(|seconds| seconds as u16);
        let parts_a_bike = PARTS * f32::from(inside) / f32::from(length);
        for (index, (station, ends)) in
            self.digest.stations.iter_mut().zip(before.iter().zip(readings)).enumerate()
        {
            let (Some(before), Some(after)) = ends else { continue };
            station.watched += inside;
            self.squares[index] += u32::from(length) * u32::from(inside);
            match i32::from(after.bikes) - i32::from(before.bikes) {
                0 => station.still += inside,
                bikes if bikes.abs() >= LEAST_JUMP => {
                    self.digest.jumps.push(Jump { station: index as u32, bikes, seconds: [length, inside] });
                }
                bikes => {
                    let sum = &mut station.changes[usize::from(bikes > 0)];
                    *sum = sum.saturating_add((bikes.abs() as f32 * parts_a_bike).round() as u16);
                }
            }
            for (side, ends) in before.margins().into_iter().zip(after.margins()).enumerate() {
                match ends {
                    (0, 0) => station.out_at_both[side] += inside,
                    (0, _) | (_, 0) => station.out_at_one[side] += inside,

                    _ => {}
                }
            }
        }
    }

    /// The digest of the polls so far.
    pub fn finish(mut self) -> HourDigest {
        for (station, squares) in self.digest.stations.iter_mut().zip(self.squares) {
            station.interval = squares.checked_div(station.watched.into()).unwrap_or(0) as u16;
        }
        self.digest.jumps.sort_by_key(|jump| jump.station);
        self.digest
    }
}

//! What one import said about one UTC day of trips, and which trips of a day's imports stand.

use std::collections::BTreeSet;

use dockcast_domain::time::{DAY, Hour};
use dockcast_files::{NO_STATION, Trip};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Result;

/// Fewer trips than this could agree in minute and stations by chance, or be friends who ride together.
const FEWEST_ALIKE_TRIPS: usize = 10;

/// A trip within its UTC day, in about 15 bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PackedTrip {
    #[serde(with = "postcard::fixint::le")]
    fingerprint: u64,
    /// Hours after the day's start.
    pub start: Hour,
    pub end: Hour,
    /// Station keys.
    pub from: u32,
    pub to: u32,
    pub weight: u32,
}

/// A stored format: the trips by fingerprint and then, except from the first release, their details and
/// any namesakes.
#[derive(Clone)]
pub struct DayOfTrips {
    pub trips: Vec<PackedTrip>,
    details: Option<Details>,
    /// The ends of trips, counted two to a trip, whose sighting shares its key with an earlier one, each with that
    /// sighting's index. An undo may give the two different keys.
    namesakes: Vec<(u32, u32)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Details {
    /// Indexes into the trips.
    false_starts: Vec<u32>,
    /// For tallies: when each starts, in seconds after the start of its hour.
    seconds: Vec<u16>,
    has_lasting_ids: bool,
    /// For single trips: each hour that has any, with a digest of the minutes at which they start.
    minutes: Vec<(Hour, u64)>,
}

/// What holds for all of an upload's trips.
#[derive(Clone, Copy)]
pub struct TripKind {
    pub tallied: bool,
    pub has_lasting_ids: bool,
}

/// Each hour of the day that has items, with a digest of them that does not depend on their order.
fn digests<const N: usize>(items: impl Iterator<Item = (Hour, [u32; N])>) -> Vec<(Hour, u64)> {
    let mut sums = [None::<u64>; DAY as usize];
    for (hour, words) in items {
        let sum = sums[hour as usize].get_or_insert(0);
        *sum = sum.wrapping_add(xxh3_64(words.map(u32::to_le_bytes).as_flattened()));
    }
    (0..).zip(sums).filter_map(|(hour, sum)| Some((hour, sum?))).collect()
}

impl DayOfTrips {
    /// The fingerprints of those of its trips that `earlier` holds under other fingerprints, as when an export is
    /// numbered anew or a spreadsheet drops the seconds. Whole hours must agree in every trip's minute and stations.
    fn renamed_from(&self, earlier: &Self) -> Vec<u64> {
        let (Some(own), Some(other)) = (&self.details, &earlier.details) else { return Vec::new() };
        let mut alike: Vec<Hour> =
            own.minutes.iter().filter(|hour| other.minutes.contains(hour)).map(|(hour, _)| *hour).collect();
        if alike.is_empty() || (own.has_lasting_ids && other.has_lasting_ids) {
            return Vec::new();
        }
        let [routes, other_routes] = [self, earlier]
            .map(|day| digests(day.trips.iter().map(|trip| (trip.start, [trip.from, trip.to]))));
        alike.retain(|alike| routes.iter().any(|hour| hour.0 == *alike && other_routes.contains(hour)));
        let copies =
            || self.trips.iter().filter(|trip| alike.contains(&trip.start)).map(|trip| trip.fingerprint);
        if copies().count() < FEWEST_ALIKE_TRIPS {
            return Vec::new();
        }
        copies()
            .filter(|copy| earlier.trips.binary_search_by_key(copy, |trip| trip.fingerprint).is_err())
            .collect()
    }

    /// `keys` holds the station key of each of the upload's sightings.
    pub fn new(day: i32, trips: &[Trip], keys: &[u32], kind: TripKind) -> Self {
        let pack = |trip: &Trip| PackedTrip {
            fingerprint: trip.fingerprint,
            start: trip.start - day * DAY,
            end: trip.end - day * DAY,
            from: trip.from,
            to: trip.to,
            weight: trip.weight,
        };
        let details = Details {
            false_starts: (0..)
                .zip(trips)
                .filter(|(_, trip)| trip.is_false_start)
                .map(|(index, _)| index)
                .collect(),
            seconds: trips.iter().filter(|_| kind.tallied).map(|trip| trip.second).collect(),
            has_lasting_ids: kind.has_lasting_ids,
            minutes: digests(
                trips
                    .iter()
                    .filter(|_| !kind.tallied)
                    .map(|trip| (trip.start - day * DAY, [u32::from(trip.second / 60)])),
            ),
        };
        let mut day =
            Self { trips: trips.iter().map(pack).collect(), details: Some(details), namesakes: Vec::new() };
        day.put_keys_for_sightings(keys);
        day
    }

    fn put_keys_for_sightings(&mut self, keys: &[u32]) {
        let first = first_sightings(keys);
        let is_namesake: Vec<_> = (0..).zip(keys).map(|(sighting, key)| first[key] != sighting).collect();
        for (end, station) in (0..).zip(ends(&mut self.trips)).filter(|(_, station)| **station != NO_STATION)
        {
            self.namesakes.extend(is_namesake[*station as usize].then_some((end, *station)));
            *station = keys[*station as usize];
        }
    }

    /// Moves its trips from the keys that the upload's sightings had to those that they have now.
    pub fn rekey(&mut self, [before, after]: &[Vec<u32>; 2]) {
        let first = first_sightings(before);
        let mut namesakes = std::mem::take(&mut self.namesakes).into_iter().peekable();
        for (end, station) in (0..).zip(ends(&mut self.trips)).filter(|(_, station)| **station != NO_STATION)
        {
            *station =
                namesakes.next_if(|&(own, _)| own == end).map_or(first[station], |(_, sighting)| sighting);
        }
        self.put_keys_for_sightings(after);
    }

    pub fn pack(&self) -> Result<Vec<u8>> {
        let trips = postcard::to_stdvec(&self.trips)?;
        let packed =
            self.details.iter().try_fold(trips, |packed, details| postcard::to_extend(details, packed))?;
        Ok(if self.namesakes.is_empty() { packed } else { postcard::to_extend(&self.namesakes, packed)? })
    }

    pub fn unpack(packed: &[u8]) -> Result<Self> {
        let (trips, rest) = postcard::take_from_bytes(packed)?;
        let (details, rest) = take_if_any(rest)?;
        Ok(Self { trips, details, namesakes: take_if_any(rest)?.0.unwrap_or_default() })
    }
}

fn take_if_any<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(Option<T>, &'a [u8])> {
    if bytes.is_empty() {
        return Ok((None, bytes));
    }
    Ok(postcard::take_from_bytes(bytes).map(|(value, rest)| (Some(value), rest))?)
}

fn ends(trips: &mut [PackedTrip]) -> impl Iterator<Item = &mut u32> {
    trips.iter_mut().flat_map(|trip| [&mut trip.from, &mut trip.to])
}

/// By key: the index of the first sighting that has it.
fn first_sightings(keys: &[u32]) -> HashMap<u32, u32> {
    keys.iter().copied().zip(0..keys.len() as u32).rev().collect()
}

/// One import's part of a day.
pub struct Part {
    pub import_id: i64,
    pub day: DayOfTrips,
    /// In hours after the day's start. Tallies from before this are carried over from the month before the file's:
    /// they ended in the file's month, and so are other trips than those that the earlier month's file has.
    pub month_start: Hour,
}

/// The trips that count, each once.
pub struct Standing {
    pub trips: Vec<PackedTrip>,
    pub false_starts: Vec<PackedTrip>,
    /// The trips in tallies that a later import has replaced.
    pub replaced: u64,
}

impl Standing {
    /// `parts` run from the oldest import. A single trip stands as the earliest import describes it, and a tally as
    /// the latest does that has one for the same time and stations.
    pub fn of<'a>(parts: impl Iterator<Item = &'a Part>) -> Self {
        let parts: Vec<_> = parts.collect();
        let (mut later_tallies, mut doubtful) = (HashSet::default(), HashSet::default());
        let (mut newest_first, mut replaced) = (Vec::new(), Vec::new());
        for Part { day: DayOfTrips { trips, details, .. }, month_start, .. } in parts.iter().rev() {
            let (false_starts, seconds) =
                details.as_ref().map_or((&[][..], &[][..]), |all| (&all.false_starts, &all.seconds));
            doubtful.extend(
                false_starts.iter().filter_map(|&index| Some(trips.get(index as usize)?.fingerprint)),
            );
            let cell = |index: usize, trip: &PackedTrip| {
                (
                    trip.start,
                    seconds.get(index).copied().unwrap_or(0),
                    trip.end,
                    trip.from,
                    trip.to,
                    trip.start < *month_start,
                )
            };
            for (index, trip) in trips.iter().enumerate().rev() {
                let is_replaced = !later_tallies.is_empty() && later_tallies.contains(&cell(index, trip));
                if is_replaced { &mut replaced } else { &mut newest_first }.push(*trip);
            }
            // The first release's tallies replace none, since the counts that it stored have them added up.
            later_tallies
                .extend(trips.iter().take(seconds.len()).enumerate().map(|(index, trip)| cell(index, trip)));
        }
        let mut trips = newest_first;
        trips.reverse();
        // The sort is stable, so the earliest import's version stays.
        trips.sort_by_key(|trip| trip.fingerprint);
        trips.dedup_by_key(|trip| trip.fingerprint);
        let renamed = renamed(&parts);
        if !renamed.is_empty() {
            trips.retain(|trip| !renamed.contains(&trip.fingerprint));
        }
        replaced.retain(|old| trips.binary_search_by_key(&old.fingerprint, |trip| trip.fingerprint).is_err());
        let false_starts = match doubtful.is_empty() {
            true => Vec::new(),
            false => trips.iter().filter(|trip| doubtful.contains(&trip.fingerprint)).copied().collect(),
        };
        Self { trips, false_starts, replaced: total(&replaced) }
    }
}

/// The fingerprints of the trips that an earlier part holds under other ones.
fn renamed(parts: &[&Part]) -> HashSet<u64> {
    // By hour and digest of minutes: the first part that has it. Only such parts can hold a later one's trips.
    let (mut firsts, mut renamed) = (HashMap::default(), HashSet::default());
    for (index, part) in parts.iter().enumerate() {
        let hours = part.day.details.iter().flat_map(|details| &details.minutes);
        let originals: BTreeSet<usize> = hours.map(|hour| *firsts.entry(hour).or_insert(index)).collect();
        renamed.extend(
            originals.range(..index).flat_map(|&original| part.day.renamed_from(&parts[original].day)),
        );
    }
    renamed
}

pub fn total(trips: &[PackedTrip]) -> u64 {
    trips.iter().map(|trip| u64::from(trip.weight)).sum()
}

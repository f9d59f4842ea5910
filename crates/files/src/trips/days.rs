//! Keeps trips by the day of their start, each of them once.

use std::{collections::BTreeMap, thread};

use dockcast_domain::time::{DAY, Hour};
use foldhash::HashMap;

use super::{fingerprint, trip::Trip};
use crate::NO_STATION;

/// Trips by the UTC day of their start. Blocks are never copied to grow, and are large enough for the
/// allocator to take each back alone, so a month needs little more memory than its trips.
#[derive(Default)]
pub struct Days(HashMap<i32, Vec<Vec<Trip>>>);

impl Days {
    /// The trips in a day's first blocks. The last size is that of all further ones.
    const BLOCKS: [usize; 4] = [16, 256, 2048, 18_000];

    #[inline]
    pub fn push(&mut self, trip: Trip) {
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

/// Puts the threads' trips together, with the stations' final `indexes`.
pub fn join_days(parts: Vec<Days>, indexes: &[Vec<u32>]) -> Vec<(i32, Vec<Trip>)> {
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
pub fn drop_duplicates(days: &mut [(i32, Vec<Trip>)], threads: usize) -> u64 {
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

/// Gives the counted rows from before their file's month fingerprints of their own.
pub fn mark_carried_over(days: &mut [(i32, Vec<Trip>)], month_start: Hour) {
    for (_, trips) in days.iter_mut().take_while(|(day, _)| day * 24 < month_start) {
        for trip in trips.iter_mut().filter(|trip| trip.start < month_start) {
            trip.fingerprint = fingerprint::carried_over(trip.fingerprint);
        }
        trips.sort_unstable_by_key(|trip| trip.fingerprint);
    }
}

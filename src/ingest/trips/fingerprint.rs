//! What makes a trip the same trip in another upload.
//!
//! Fingerprints are stored, so nothing here may change its result. Each depends on its own row alone, so
//! that it is the same however a file is split, ordered or saved.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::ingest::cell;

/// What a row says about its trip.
pub struct Facts<'a> {
    pub ride: Option<&'a [u8]>,
    pub bike: Option<&'a [u8]>,
    /// Unix times.
    pub start: i64,
    pub end: i64,
    /// The stations' tokens.
    pub stations: [u64; 2],
    pub weight: u32,
}

pub enum Fingerprint {
    /// From an id: equal rows are one trip.
    Unique(u64),
    /// From the row's meaning: equal rows in one file are friends riding together.
    Shared(u64),
}

/// `duration` gives the number in the row's duration cell.
#[inline]
pub fn of(facts: &Facts, duration: impl FnOnce() -> Option<f64>) -> Fingerprint {
    let Facts { ride, bike, start, end, stations: [from, to], weight } = *facts;
    match ride {
        Some(id) if !id.iter().all(|byte| byte.is_ascii_digit() || b".,+Ee".contains(byte)) => {
            Fingerprint::Unique(xxh3_64(id))
        }
        // A short number may start again in each file, so it holds only for one station and minute.
        Some(id) if survives_spreadsheets(id) => {
            Fingerprint::Unique(hash([xxh3_64(cell::without_zeros(id)), (start / 60) as u64, from]))
        }
        _ => {
            // Spreadsheets drop seconds, so those count only where nothing else tells trips apart.
            let duration = duration();
            let step = if ride.is_some() || bike.is_some() || duration.is_some() { 60 } else { 1 };
            let bike = bike.map_or(0, |bike| xxh3_64(cell::without_zeros(bike)));
            let duration = duration.map_or(0, |duration| duration.round() as u64);
            Fingerprint::Shared(hash([
                (start / step) as u64,
                (end / step) as u64,
                from,
                to,
                bike,
                duration,
                weight.into(),
            ]))
        }
    }
}

/// A spreadsheet rounds long numerals, and those with an exponent. They are no ids before that either, or
/// the saved file would not match the original.
fn survives_spreadsheets(numeral: &[u8]) -> bool {
    cell::without_zeros(numeral).len() < 12 && !numeral[1..].iter().any(|byte| b"Ee".contains(byte))
}

/// The fingerprint of a row that follows `rank` equal ones.
pub fn ranked(shared: u64, rank: u64) -> u64 {
    if rank == 0 { shared } else { xxh3_64_with_seed(&shared.to_le_bytes(), rank) }
}

fn hash<const N: usize>(words: [u64; N]) -> u64 {
    xxh3_64(words.map(u64::to_le_bytes).as_flattened())
}

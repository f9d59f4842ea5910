//! What makes a trip the same trip in another upload.
//!
//! Fingerprints are stored, so nothing here may change its result. Each depends on its own row alone, so
//! that it is the same however a file is split, ordered or saved.

use dockcast_domain::text;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::table::cell;

/// What a row says about its trip.
pub struct TripFields<'a> {
    pub ride: Option<&'a [u8]>,
    pub bike: Option<&'a [u8]>,
    pub duration: Option<&'a [u8]>,
    /// Unix times.
    pub start: i64,
    pub end: i64,
    /// The tokens of the start and end stations.
    pub stations: [u64; 2],
    pub weight: u32,
}

pub enum Fingerprint {
    /// From an id: equal rows are one trip.
    Unique(u64),
    /// From the row's meaning: equal rows in one file are friends riding together.
    Shared(u64),
    /// From the meaning of a row whose id a spreadsheet would round, so that it matches the saved file. The
    /// id still tells it from its equals in the same upload.
    Fragile { shared: u64, id: u64 },
}

/// A row's fingerprint, before equal rows are told apart.
#[inline]
pub fn of(fields: &TripFields) -> Fingerprint {
    let TripFields { ride, bike, duration, start, end, stations: [from, to], weight } = *fields;
    let meaning = || {
        // Spreadsheets drop seconds, so those count only where nothing else tells trips apart.
        let step = if ride.is_some() || bike.is_some() || duration.is_some() { 60 } else { 1 };
        let bike = bike.map_or(0, |bike| xxh3_64(text::without_zeros(bike)));
        let duration = duration.map_or(0, significant_digits);
        hash([(start / step) as u64, (end / step) as u64, from, to, bike, duration, weight.into()])
    };
    match ride {
        Some(id) if is_lasting_id(id) => Fingerprint::Unique(xxh3_64(id)),
        None => Fingerprint::Shared(meaning()),
        Some(id) if cell::is_rounded_id(id) => Fingerprint::Shared(meaning()),
        Some(id) if would_be_rounded(id) => Fingerprint::Fragile { shared: meaning(), id: xxh3_64(id) },
        // A short number may start again in each file, so it holds only for one station and minute.
        Some(id) => Fingerprint::Unique(hash([xxh3_64(text::without_zeros(id)), (start / 60) as u64, from])),
    }
}

/// Whether a ride id has letters. A number may be only the row's place in one export.
#[inline]
pub fn is_lasting_id(id: &[u8]) -> bool {
    !id.iter().all(|byte| byte.is_ascii_digit() || b".,+Ee".contains(byte))
}

/// A number's significant digits, which are the same for `1214`, `1,214.00` and `1.214`, whatever the locale.
fn significant_digits(number: &[u8]) -> u64 {
    let end = number.iter().rposition(|byte| (b'1'..=b'9').contains(byte)).map_or(0, |last| last + 1);
    let digits = number[..end].iter().filter(|byte| byte.is_ascii_digit()).take(9);
    digits.fold(0, |value, digit| value * 10 + u64::from(digit - b'0'))
}

/// A spreadsheet rounds numerals of twelve digits or more. Some hexadecimal ids pass for one, with or without
/// an exponent.
fn would_be_rounded(id: &[u8]) -> bool {
    let digits = id.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_numeral = match &id[digits..] {
        [] => true,
        [b'E' | b'e', exponent @ ..] => {
            (1..=3).contains(&exponent.len()) && exponent.iter().all(u8::is_ascii_digit)
        }
        _ => false,
    };
    is_numeral && text::without_zeros(&id[..digits]).len() >= 12
}

/// The fingerprint of a row with a count of trips that started before its file's month. Files are cut by end
/// time, so it stands for other trips than an equal row in the previous month's file.
pub fn carried_over(fingerprint: u64) -> u64 {
    ranked(fingerprint, u64::MAX)
}

/// The fingerprint of a row that follows `rank` equal ones.
pub fn ranked(shared: u64, rank: u64) -> u64 {
    if rank == 0 { shared } else { xxh3_64_with_seed(&shared.to_le_bytes(), rank) }
}

fn hash<const N: usize>(words: [u64; N]) -> u64 {
    xxh3_64(words.map(u64::to_le_bytes).as_flattened())
}

//! Which ids and names are one station.
//!
//! Each id has a row, and counts are stored by row. A merge only links rows, so undoing it loses nothing.

mod evidence;
mod groups;
mod resolve;
#[cfg(test)]
mod tests;

pub use groups::{Station, group, in_area};
pub use resolve::{Resolution, resolve};

use crate::{text, time::Span};

/// Stations in one upload, and ids and former names in one system.
pub const MOST_STATIONS: usize = 100_000;

#[derive(Debug, thiserror::Error)]
pub enum StationError {
    #[error("{0}")]
    Invalid(String),
    #[error("there are more than {MOST_STATIONS} stations; check that the station columns hold stations")]
    TooMany,
}

type Result<T, E = StationError> = std::result::Result<T, E>;

fn invalid(message: impl Into<String>) -> StationError {
    StationError::Invalid(message.into())
}

pub fn check_count(stations: usize) -> Result<()> {
    if stations > MOST_STATIONS { Err(StationError::TooMany) } else { Ok(()) }
}

/// A station as one upload shows it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sighting {
    pub id: Option<String>,
    pub name: Option<String>,
    pub position: Option<[f64; 2]>,
    pub capacity: Option<u32>,
    /// A feed's second id, which trip files often use.
    pub short_name: Option<String>,
    /// The hours of any use. Station lists have none.
    pub seen: Option<Span>,
    /// The hours in which a trip left it or a record names it.
    pub departed: Option<Span>,
}

/// A row of a system's stations. Its key is its index among them, for good.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StationRow {
    /// The operator's id, or the name where there is none. An id that came back elsewhere has two rows.
    pub id: String,
    pub has_id: bool,
    pub name: Option<String>,
    pub position: Option<[f64; 2]>,
    pub capacity: Option<u32>,
    /// The hours of any use.
    pub seen: Option<Span>,
    /// The hours in which trips left it or records name it.
    pub departed: Option<Span>,
    /// Links form a forest, never a cycle.
    pub merged_into: Option<u32>,
    pub merge_reason: Option<String>,
    /// The operator undid its merge, so it joins no known station again unless asked.
    pub kept_apart: bool,
}

/// Makes two stations one, at the operator's word.
pub fn merge(stations: &mut [StationRow], key: u32, into: u32) -> Result<()> {
    let (first, second) = (row(stations, key)?, row(stations, into)?);
    let mut sets = Sets::of(stations);
    if sets.root(key) == sets.root(into) {
        return Err(invalid(format!("{} and {} are already one station", first.id, second.id)));
    }
    link(stations, key, into, "merged by the operator");
    Ok(())
}

/// Cuts a row from the one that it was merged into. A row that just one id was merged into is cut from that.
pub fn unmerge(stations: &mut [StationRow], key: u32) -> Result<()> {
    let station = row(stations, key)?;
    let joined = || (0..stations.len()).filter(|&other| stations[other].merged_into == Some(key));
    let with_id: Vec<_> = joined().filter(|&other| stations[other].has_id).collect();
    let cut = match (station.merged_into, with_id.as_slice()) {
        (Some(_), _) => key as usize,
        (None, &[only]) => only,
        (None, []) => return Err(invalid(format!("{} is not merged with another id", station.id))),
        (None, several) => {
            let ids: Vec<_> = several.iter().take(10).map(|&other| stations[other].id.as_str()).collect();
            return Err(invalid(format!(
                "{} were merged into {}; name the one to part",
                ids.join(", "),
                station.id
            )));
        }
    };
    let station = &mut stations[cut];
    (station.merged_into, station.merge_reason, station.kept_apart) = (None, None, true);
    Ok(())
}

fn row(stations: &[StationRow], key: u32) -> Result<&StationRow> {
    stations.get(key as usize).ok_or_else(|| invalid(format!("there is no station with the key {key}")))
}

/// Links two rows of different groups. The links above `key` are turned round, so that each link still joins
/// the very two rows that its reason is about, and can be undone alone.
fn link(stations: &mut [StationRow], key: u32, into: u32, reason: &str) {
    let (mut next, mut into, mut reason) = (Some(key), into, Some(reason.to_owned()));
    while let Some(key) = next
        && let Some(station) = stations.get_mut(key as usize)
    {
        next = station.merged_into.replace(into);
        reason = std::mem::replace(&mut station.merge_reason, reason);
        into = key;
    }
}

/// Which rows are linked, directly or not: a union-find whose roots are the smallest keys.
struct Sets(Vec<u32>);

impl Sets {
    fn of(stations: &[StationRow]) -> Self {
        let mut sets = Self((0..stations.len() as u32).collect());
        for (key, station) in (0..).zip(stations) {
            if let Some(into) = station.merged_into.filter(|&into| (into as usize) < stations.len()) {
                sets.join(key, into);
            }
        }
        sets
    }

    fn root(&mut self, key: u32) -> u32 {
        let mut key = key as usize;
        while self.0[key] as usize != key {
            self.0[key] = self.0[self.0[key] as usize];
            key = self.0[key] as usize;
        }
        key as u32
    }

    fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b) as usize] = a.min(b);
    }
}

/// A name without what changes when it is retyped: case, accents, punctuation, "and" for "&", "Street" for "St".
fn name_key(name: &str) -> String {
    const SHORT: [(&str, &str); 7] = [
        ("and", ""),
        ("street", "st"),
        ("avenue", "ave"),
        ("road", "rd"),
        ("drive", "dr"),
        ("boulevard", "blvd"),
        ("place", "pl"),
    ];
    let mut key = String::new();
    for word in name.split([' ', '&', '/', '-', ',']).map(text::fold) {
        let word = SHORT.iter().find(|(long, _)| *long == word).map_or(word.as_str(), |(_, short)| short);
        // "1 & 23" is not "12 & 3".
        if key.ends_with(|c: char| c.is_ascii_digit()) && word.starts_with(|c: char| c.is_ascii_digit()) {
            key.push(' ');
        }
        key.push_str(word);
    }
    if key.is_empty() { name.to_owned() } else { key }
}

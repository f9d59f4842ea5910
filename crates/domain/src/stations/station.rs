//! Stations as users see them, each made of its linked rows.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{links::DisjointSets, row::StationRow};
use crate::{
    place::{self, Position},
    time::{Span, hull},
};

/// One physical station: the rows that are linked, with the latest of what they know.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Station {
    /// Every id that it answers to, with the one that it is listed under first. No other station has any of
    /// them.
    pub ids: Vec<String>,
    /// The keys of its rows, ascending.
    pub keys: Vec<u32>,
    /// The name of the row that was used last, of those that have one.
    pub name: Option<String>,
    /// Its latest exact position or, failing that, its latest rounded one.
    pub position: Option<Position>,
    /// Its number of docks.
    pub capacity: Option<u32>,
    /// From the first to the last hour in which a trip left it or a record names it.
    pub departed: Option<Span>,
}

impl Station {
    /// The id that it is listed under.
    pub fn id(&self) -> &str {
        self.ids.first().map_or("", String::as_str)
    }
}

/// Greater for the row that was used last. Real ids come before names.
fn recency(row: &StationRow) -> impl Ord + use<> {
    (row.has_id, row.departed.map(|span| span.to), row.seen.map(|span| span.to))
}

/// Gathers a system's rows into its stations, ordered by their smallest key.
pub fn from_rows(rows: &[StationRow]) -> Vec<Station> {
    let mut sets = DisjointSets::of(rows);
    let roots: Vec<u32> = (0..rows.len() as u32).map(|key| sets.root(key)).collect();
    let ids = unique_ids(rows, &roots);
    let mut keys: Vec<usize> = (0..rows.len()).collect();
    keys.sort_by_key(|&key| (roots[key], Reverse(recency(&rows[key]))));
    let gather = |keys: &[usize]| {
        let members = || keys.iter().map(|&key| &rows[key]);
        let positions = || members().filter_map(|row| row.position);
        let mut station = Station {
            ids: Vec::new(),
            keys: keys.iter().map(|&key| key as u32).collect(),
            name: members().find_map(|row| row.name.clone()),
            position: positions()
                .find(|&position| !place::is_coarse(position))
                .or_else(|| positions().next()),
            capacity: members().find_map(|row| row.capacity),
            departed: members().fold(None, |span, row| hull(span, row.departed)),
        };
        station.keys.sort_unstable();
        let mut listed = HashSet::default();
        // A name serves as an id only if the station may ever have been listed under it.
        let serves = |&&key: &&usize| key == keys[0] || rows[key].has_id || rows[key].departed.is_some();
        station.ids.extend(
            keys.iter().filter(serves).map(|&key| &ids[key]).filter(|&id| listed.insert(id)).cloned(),
        );
        station
    };
    keys.chunk_by(|&a, &b| roots[a] == roots[b]).map(gather).collect()
}

/// Each row's id. Where stations share one, the station that used it last keeps it, and the others get `~2`, `~3`.
fn unique_ids(rows: &[StationRow], roots: &[u32]) -> Vec<String> {
    let mut keys: Vec<usize> = (0..rows.len()).collect();
    // A row that only a feed has named is the id's present holder, as the feed's reports will use the id.
    keys.sort_by_key(|&key| {
        let row = &rows[key];
        Reverse((row.has_id, row.seen.is_none(), recency(row), key))
    });
    let written: HashSet<&str> = rows.iter().map(|row| row.id.as_str()).collect();
    let (mut holders, mut ids) = (HashMap::<&str, (u32, u32)>::default(), vec![String::new(); rows.len()]);
    for key in keys {
        let id = rows[key].id.as_str();
        let (holder, suffix) = holders.entry(id).or_insert((roots[key], 1));
        ids[key] = id.to_owned();
        while *holder != roots[key] && written.contains(ids[key].as_str()) {
            *suffix += 1;
            ids[key] = format!("{id}~{suffix}");
        }
    }
    ids
}

//! Stations as users see them.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{Sets, StationRow};
use crate::{
    place::{
        METRES_PER_DEGREE, Position, {self},
    },
    time::{DAY, Hour, Span, WEEK, hull},
};

/// A system's area reaches this far from the stations that trips leave. The Hudson is wider.
const AREA_METRES: f64 = 1000.0;

/// A station in regular use saw a trip leave within this many hours of when the others last did.
const IDLE_HOURS: Hour = 3 * DAY;
/// With this many stations in regular use, one that has none of them nearby marks no area.
const MANY_STATIONS: usize = 20;

/// The rows that are one station.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Station {
    /// The listed id first. No other group has any of them.
    pub ids: Vec<String>,
    /// Ascending.
    pub keys: Vec<u32>,
    pub name: Option<String>,
    pub position: Option<[f64; 2]>,
    pub capacity: Option<u32>,
    pub departed: Option<Span>,
}

impl Station {
    /// The id that it is listed under.
    pub fn id(&self) -> &str {
        self.ids.first().map_or("", String::as_str)
    }
}

/// Greater for the row that was used last. Real ids come before names.
fn recency(station: &StationRow) -> impl Ord + use<> {
    (station.has_id, station.departed.map(|span| span.to), station.seen.map(|span| span.to))
}

/// A system's stations, ordered by their smallest key.
pub fn group(stations: &[StationRow]) -> Vec<Station> {
    let mut sets = Sets::of(stations);
    let roots: Vec<u32> = (0..stations.len() as u32).map(|key| sets.root(key)).collect();
    let ids = unique_ids(stations, &roots);
    let mut keys: Vec<usize> = (0..stations.len()).collect();
    keys.sort_by_key(|&key| (roots[key], Reverse(recency(&stations[key]))));
    let gather = |keys: &[usize]| {
        let rows = || keys.iter().map(|&key| &stations[key]);
        let positions = || rows().filter_map(|station| station.position);
        let mut group = Station {
            ids: Vec::new(),
            keys: keys.iter().map(|&key| key as u32).collect(),
            name: rows().find_map(|station| station.name.clone()),
            position: positions()
                .find(|&position| !place::is_coarse(position))
                .or_else(|| positions().next()),
            capacity: rows().find_map(|station| station.capacity),
            departed: rows().fold(None, |span, station| hull(span, station.departed)),
        };
        group.keys.sort_unstable();
        let mut listed = HashSet::default();
        // A name serves as an id only if the station may ever have been listed under it.
        let serves =
            |&&key: &&usize| key == keys[0] || stations[key].has_id || stations[key].departed.is_some();
        group.ids.extend(
            keys.iter().filter(serves).map(|&key| &ids[key]).filter(|&id| listed.insert(id)).cloned(),
        );
        group
    };
    keys.chunk_by(|&a, &b| roots[a] == roots[b]).map(gather).collect()
}

/// Each row's id. Where groups share one, the group that used it last keeps it, and the others get `~2`, `~3`.
fn unique_ids(stations: &[StationRow], roots: &[u32]) -> Vec<String> {
    let mut keys: Vec<usize> = (0..stations.len()).collect();
    // A row that only a feed has named is the id's present holder, as the feed's reports will use the id.
    keys.sort_by_key(|&key| {
        let station = &stations[key];
        Reverse((station.has_id, station.seen.is_none(), recency(station), key))
    });
    let written: HashSet<&str> = stations.iter().map(|station| station.id.as_str()).collect();
    let (mut holders, mut ids) =
        (HashMap::<&str, (u32, u32)>::default(), vec![String::new(); stations.len()]);
    for key in keys {
        let id = stations[key].id.as_str();
        let (holder, suffix) = holders.entry(id).or_insert((roots[key], 1));
        ids[key] = id.to_owned();
        while *holder != roots[key] && written.contains(ids[key].as_str()) {
            *suffix += 1;
            ids[key] = format!("{id}~{suffix}");
        }
    }
    ids
}

/// Whether each group lies near one in regular use or, without a position, is one that trips leave from.
/// Before any trip, all are in the area.
///
/// A system's files also hold a few departures from a neighbouring network, which must not widen the area.
pub fn in_area(groups: &[Station]) -> Vec<bool> {
    let median = |of: fn(Span) -> Hour| {
        let mut values: Vec<Hour> = groups.iter().filter_map(|group| group.departed).map(of).collect();
        values.sort_unstable();
        values.get(values.len() / 2).copied()
    };
    let (Some(end), Some(length)) = (median(|span| span.to), median(|span| span.to - span.from)) else {
        return vec![true; groups.len()];
    };
    let is_regular =
        |span: Span| span.to >= end - IDLE_HOURS && span.to - span.from >= (length / 2).min(4 * WEEK);
    let regular = groups.iter().filter(|group| group.departed.is_some_and(is_regular));
    let mut served: Vec<Position> = regular.filter_map(|group| group.position).collect();
    served.sort_by(|a, b| a[0].total_cmp(&b[0]));
    if served.len() >= MANY_STATIONS {
        served =
            served.iter().copied().filter(|&position| nearby(&served, position).nth(1).is_some()).collect();
    }
    let is_near = |position| nearby(&served, position).next().is_some();
    groups.iter().map(|group| group.position.map_or(group.departed.is_some(), is_near)).collect()
}

/// Those of `sorted`, which is ascending by latitude, that are within reach of `position`.
fn nearby(sorted: &[Position], position: Position) -> impl Iterator<Item = &Position> {
    let reach = AREA_METRES / METRES_PER_DEGREE;
    let band = &sorted[sorted.partition_point(|other| other[0] < position[0] - reach)..];
    let band = band.iter().take_while(move |other| other[0] <= position[0] + reach);
    band.filter(move |&&other| place::metres(position, other) <= AREA_METRES)
}

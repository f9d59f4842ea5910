//! Stations as users see them, each made of its linked rows.

use std::{borrow::Cow, cmp::Reverse};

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
    /// Those of `ids` that are labels such as `7~2`, each with the operator's own id. A label changes whenever
    /// another station takes the id or gives it up.
    pub labels: Vec<(String, String)>,
    /// The indexes of its rows, ascending.
    pub rows: Vec<u32>,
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

    /// Its `ids` as the operator writes them, which other stations may share.
    pub fn own_ids(&self) -> impl Iterator<Item = &str> {
        let own = |id: &String| self.labels.iter().find(|(label, _)| label == id).map(|(_, own)| own);
        self.ids.iter().map(move |id| own(id).unwrap_or(id).as_str())
    }
}

/// Greater for the row that was used last. Real ids come before names.
fn recency(row: &StationRow) -> impl Ord + use<> {
    (row.has_id, row.departed.map(|span| span.to), row.seen.map(|span| span.to))
}

/// Least for the row that its station is listed under.
fn precedence(row: &StationRow) -> impl Ord + use<> {
    (!row.yields_to.is_empty(), Reverse(recency(row)))
}

/// For each row, the id that its station is listed under. This costs far less than [`from_rows`].
pub fn listed_ids(rows: &[StationRow]) -> Vec<Cow<'_, str>> {
    let roots = DisjointSets::of(rows).roots();
    let mut leaders: Vec<usize> = (0..rows.len()).collect();
    for (index, &root) in roots.iter().enumerate().filter(|&(index, &root)| index != root as usize) {
        let leader = &mut leaders[root as usize];
        *leader = std::cmp::min_by_key(*leader, index, |&index| precedence(&rows[index]));
    }
    let ids = unique_ids(rows, &roots);
    roots.iter().map(|&root| ids[leaders[root as usize]].clone()).collect()
}

/// Gathers a system's rows into its stations, in the order of their first rows.
pub fn from_rows(rows: &[StationRow]) -> Vec<Station> {
    let roots = DisjointSets::of(rows).roots();
    let ids = unique_ids(rows, &roots);
    let mut indexes: Vec<usize> = (0..rows.len()).collect();
    indexes.sort_by_key(|&index| (roots[index], precedence(&rows[index])));
    let gather = |indexes: &[usize]| {
        let mut members: Vec<_> = indexes.iter().map(|&index| &rows[index]).collect();
        members.sort_by_key(|row| (precedence(row), Reverse(row.listed.newest())));
        let members = || members.iter().copied();
        let measured = members().filter(|row| row.capacity.is_some()).min_by_key(|row| {
            (!row.yields_to.is_empty(), Reverse(row.listed.capacity.map(|date| date.from)))
        });
        let labelled = indexes.iter().filter(|&&index| ids[index] != rows[index].id);
        let positions = || members().filter_map(|row| row.position);
        let mut station = Station {
            ids: Vec::new(),
            labels: labelled.map(|&index| (ids[index].to_string(), rows[index].id.clone())).collect(),
            rows: indexes.iter().map(|&index| index as u32).collect(),
            name: members().find_map(|row| row.name.clone()),
            position: positions()
                .find(|&position| !place::is_coarse(position))
                .or_else(|| positions().next()),
            capacity: measured.and_then(|row| row.capacity),
            departed: members().fold(None, |span, row| hull(span, row.departed)),
        };
        station.rows.sort_unstable();
        let mut listed = HashSet::default();
        // A name serves as an id only if the station may ever have been listed under it.
        let serves =
            |&&index: &&usize| index == indexes[0] || rows[index].has_id || rows[index].departed.is_some();
        station.ids.extend(
            indexes
                .iter()
                .filter(serves)
                .map(|&index| &ids[index])
                .filter(|&id| listed.insert(id))
                .map(Cow::to_string),
        );
        station
    };
    indexes.chunk_by(|&a, &b| roots[a] == roots[b]).map(gather).collect()
}

/// Each row's id. Where stations share one, the station that used it last keeps it, and the others get `~2`, `~3`.
pub fn unique_ids<'a>(rows: &'a [StationRow], roots: &[u32]) -> Vec<Cow<'a, str>> {
    let mut written = HashSet::with_capacity_and_hasher(rows.len(), Default::default());
    let shared: HashSet<&str> =
        rows.iter().map(|row| row.id.as_str()).filter(|&id| !written.insert(id)).collect();
    let mut indexes: Vec<usize> =
        (0..rows.len()).filter(|&index| shared.contains(rows[index].id.as_str())).collect();
    // A row that only a feed has named is the id's present holder, as the feed's reports will use the id.
    indexes.sort_by_key(|&index| {
        let row = &rows[index];
        Reverse((row.has_id, row.seen.is_none(), recency(row), row.listed.newest(), index))
    });
    let mut holders = HashMap::<&str, (u32, u32)>::default();
    let mut ids: Vec<_> = rows.iter().map(|row| Cow::from(&row.id)).collect();
    for index in indexes {
        let id = rows[index].id.as_str();
        let (holder, suffix) = holders.entry(id).or_insert((roots[index], 1));
        while *holder != roots[index] && written.contains(&*ids[index]) {
            *suffix += 1;
            ids[index] = format!("{id}~{suffix}").into();
        }
    }
    ids
}

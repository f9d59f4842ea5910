//! Merges rows on the evidence of name and place together.

use super::{
    links::{DisjointSets, link},
    names::name_key,
    row::StationRow,
};
use crate::{place, text, time::WEEK};

/// Two ids with one name are one station if they are this close.
const SAME_SPOT_METRES: f64 = 30.0;
/// Two ids with one name are one station at this distance too, if one took over from the other.
const SAME_CORNER_METRES: f64 = 150.0;
/// A name without an id is a station of that name within this distance, which allows for rounding.
const SAME_AREA_METRES: f64 = 1500.0;
/// How many rows of one name, neighbours by latitude, each is compared with.
const NEIGHBOURS: usize = 32;

/// Links a system's rows, and notes what it did.
pub struct Merger<'a> {
    rows: &'a mut [StationRow],
    sets: DisjointSets,
    /// By root: whether the operator parted one of the station's rows from another.
    parted: Vec<bool>,
    /// Rows from this index on came with the current upload.
    first_new: u32,
    notes: &'a mut Vec<String>,
}

impl<'a> Merger<'a> {
    pub fn new(rows: &'a mut [StationRow], first_new: usize, notes: &'a mut Vec<String>) -> Self {
        let (mut sets, mut parted) = (DisjointSets::of(rows), vec![false; rows.len()]);
        for (index, row) in (0..).zip(rows.iter()) {
            parted[sets.root(index) as usize] |= row.kept_apart;
        }
        Self { rows, sets, parted, first_new: first_new as u32, notes }
    }

    /// Links two rows, unless they are one station already or the operator keeps them apart.
    fn join(&mut self, index: u32, into: u32, reason: &str) -> bool {
        let (a, b) = (self.sets.root(index), self.sets.root(into));
        let parted = self.parted[a as usize] || self.parted[b as usize];
        if a == b || (parted && a.max(b) < self.first_new) {
            return false;
        }
        link(self.rows, index, into, reason);
        self.sets.join(a, b);
        self.parted[a.min(b) as usize] = parted;
        true
    }

    /// Links the newer of two rows to the older, without a note.
    pub fn join_quietly(&mut self, index: u32, into: u32, reason: &str) {
        self.join(index.max(into), index.min(into), reason);
    }

    /// Links the rows that share a name, where their places agree.
    pub fn join_on_evidence(&mut self) {
        let named = (0..).zip(self.rows.iter()).filter_map(|(index, row)| {
            Some((name_key(row.name.as_deref()?), row.position.map_or(0.0, |[lat, _]| lat), index))
        });
        let mut named: Vec<(String, f64, u32)> = named.collect();
        named.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        for namesakes in named.chunk_by(|a, b| a.0 == b.0).filter(|namesakes| namesakes.len() > 1) {
            let indexes: Vec<u32> = namesakes.iter().map(|&(.., index)| index).collect();
            self.join_by_place(&indexes);
            self.join_by_name_alone(&indexes);
        }
    }

    fn join_by_place(&mut self, indexes: &[u32]) {
        for (at, &a) in indexes.iter().enumerate() {
            for &b in indexes[at + 1..].iter().take(NEIGHBOURS) {
                let (old, new) = (a.min(b), a.max(b));
                let (first, second) = (&self.rows[old as usize], &self.rows[new as usize]);
                let Some(reason) = grounds(first, second) else { continue };
                let name = second.name.as_deref().unwrap_or_default();
                let note = format!("{} and {} are one station, {name}: {reason}.", first.id, second.id);
                let has_ids = first.has_id && second.has_id;
                if self.join(new, old, reason) && has_ids {
                    self.notes.push(note);
                }
            }
        }
    }

    /// Joins a name that has no id yet to the one station that it can mean.
    fn join_by_name_alone(&mut self, indexes: &[u32]) {
        if indexes.len() > NEIGHBOURS {
            return;
        }
        for &index in indexes {
            let (row, root) = (&self.rows[index as usize], self.sets.root(index));
            if row.has_id || row.merged_into.is_some() {
                continue;
            }
            let (own, others): (Vec<u32>, Vec<u32>) =
                indexes.iter().partition(|&&other| self.sets.root(other) == root);
            let may_be = |&other: &u32| {
                let other = &self.rows[other as usize];
                let metres = row.position.zip(other.position).map(|(a, b)| place::metres(a, b));
                let only_arrivals = row.seen.is_some() && row.departed.is_none();
                (other.has_id || other.merged_into.is_some())
                    && (only_arrivals || metres.is_none_or(|metres| metres <= SAME_AREA_METRES))
            };
            let candidates: Vec<u32> = others.into_iter().filter(may_be).collect();
            if let Some(&first) = candidates.first()
                && own.iter().all(|&own| !self.rows[own as usize].has_id)
                && candidates.iter().all(|&other| self.sets.root(other) == self.sets.root(first))
            {
                self.join(index, first, "the same name, given without an id");
            }
        }
    }
}

/// Why two rows with one name are one station, if they are.
fn grounds(a: &StationRow, b: &StationRow) -> Option<&'static str> {
    let metres = a.position.zip(b.position).map(|(a, b)| place::metres(a, b));
    let is_rounded = [a, b].iter().any(|row| row.position.is_some_and(place::is_coarse));
    if a.has_id && b.has_id && text::without_zeros(a.id.as_bytes()) == text::without_zeros(b.id.as_bytes()) {
        let most = if is_rounded { SAME_AREA_METRES } else { SAME_CORNER_METRES };
        return metres
            .is_none_or(|metres| metres <= most)
            .then_some("the same name, and ids that differ only in zeros");
    }
    // One list's two entries are two stations, and a rounded position is no place for a name without an id.
    if (a.seen.is_none() && b.seen.is_none()) || (is_rounded && !(a.has_id && b.has_id)) {
        return None;
    }
    let ran_together = a.departed.zip(b.departed).is_some_and(|(a, b)| a.intersect(b).len() > WEEK as usize);
    (metres? <= if ran_together { SAME_SPOT_METRES } else { SAME_CORNER_METRES })
        .then_some("the same name and place")
}

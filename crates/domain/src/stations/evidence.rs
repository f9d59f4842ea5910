//! Merges rows on the evidence of name and place together.

use super::{Sets, StationRow, link, name_key};
use crate::{place, text, time::WEEK};

/// Two ids with one name are one station if they are this close.
const SAME_SPOT_METRES: f64 = 30.0;
/// Or this close, if one took over from the other.
const SAME_CORNER_METRES: f64 = 150.0;
/// A name without an id is a station of that name within this distance, which allows for rounding.
const SAME_AREA_METRES: f64 = 1500.0;
/// How many rows of one name, neighbours by latitude, each is compared with.
const NEIGHBOURS: usize = 32;

pub struct Merger<'a> {
    stations: &'a mut [StationRow],
    sets: Sets,
    /// By root: whether the operator parted one of the group's rows from another.
    parted: Vec<bool>,
    /// Rows from this key on came with the current upload.
    first_new: u32,
    notes: &'a mut Vec<String>,
}

impl<'a> Merger<'a> {
    pub fn new(stations: &'a mut [StationRow], first_new: usize, notes: &'a mut Vec<String>) -> Self {
        let (mut sets, mut parted) = (Sets::of(stations), vec![false; stations.len()]);
        for (key, station) in (0..).zip(stations.iter()) {
            parted[sets.root(key) as usize] |= station.kept_apart;
        }
        Self { stations, sets, parted, first_new: first_new as u32, notes }
    }

    /// Links two rows, unless they are one station already or the operator keeps them apart.
    fn join(&mut self, key: u32, into: u32, reason: &str) -> bool {
        let (a, b) = (self.sets.root(key), self.sets.root(into));
        let parted = self.parted[a as usize] || self.parted[b as usize];
        if a == b || (parted && a.max(b) < self.first_new) {
            return false;
        }
        link(self.stations, key, into, reason);
        self.sets.join(a, b);
        self.parted[a.min(b) as usize] = parted;
        true
    }

    pub fn join_quietly(&mut self, key: u32, into: u32, reason: &str) {
        self.join(key.max(into), key.min(into), reason);
    }

    pub fn join_on_evidence(&mut self) {
        let named = (0..).zip(self.stations.iter()).filter_map(|(key, station)| {
            Some((name_key(station.name.as_deref()?), station.position.map_or(0.0, |[lat, _]| lat), key))
        });
        let mut named: Vec<(String, f64, u32)> = named.collect();
        named.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        for namesakes in named.chunk_by(|a, b| a.0 == b.0).filter(|namesakes| namesakes.len() > 1) {
            let keys: Vec<u32> = namesakes.iter().map(|&(.., key)| key).collect();
            self.join_by_place(&keys);
            self.join_by_name_alone(&keys);
        }
    }

    fn join_by_place(&mut self, keys: &[u32]) {
        for (at, &a) in keys.iter().enumerate() {
            for &b in keys[at + 1..].iter().take(NEIGHBOURS) {
                let (old, new) = (a.min(b), a.max(b));
                let (first, second) = (&self.stations[old as usize], &self.stations[new as usize]);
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
    fn join_by_name_alone(&mut self, keys: &[u32]) {
        if keys.len() > NEIGHBOURS {
            return;
        }
        for &key in keys {
            let (station, root) = (&self.stations[key as usize], self.sets.root(key));
            if station.has_id || station.merged_into.is_some() {
                continue;
            }
            let (own, others): (Vec<u32>, Vec<u32>) =
                keys.iter().partition(|&&other| self.sets.root(other) == root);
            let may_be = |&other: &u32| {
                let other = &self.stations[other as usize];
                let metres = station.position.zip(other.position).map(|(a, b)| place::metres(a, b));
                let only_arrivals = station.seen.is_some() && station.departed.is_none();
                (other.has_id || other.merged_into.is_some())
                    && (only_arrivals || metres.is_none_or(|metres| metres <= SAME_AREA_METRES))
            };
            let candidates: Vec<u32> = others.into_iter().filter(may_be).collect();
            if let Some(&first) = candidates.first()
                && own.iter().all(|&own| !self.stations[own as usize].has_id)
                && candidates.iter().all(|&other| self.sets.root(other) == self.sets.root(first))
            {
                self.join(key, first, "the same name, given without an id");
            }
        }
    }
}

/// Why two rows with one name are one station, if they are.
fn grounds(a: &StationRow, b: &StationRow) -> Option<&'static str> {
    let metres = a.position.zip(b.position).map(|(a, b)| place::metres(a, b));
    let is_rounded = [a, b].iter().any(|station| station.position.is_some_and(place::is_coarse));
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

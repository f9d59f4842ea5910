//! A system's rows, with the keys by which stored counts name them.

use foldhash::{HashMap, HashSet};

use super::{
    error::{Result, invalid},
    links::{DisjointSets, link, merge, part},
    resolve::{Resolution, resolve},
    row::StationRow,
    sighting::Sighting,
};
use crate::time::Span;

/// A row's index changes when an upload before it is undone. Its key does not, and is never given to another.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Register {
    /// In the order in which they were first named.
    pub rows: Vec<StationRow>,
    /// The key of each row.
    pub keys: Vec<u32>,
    /// No key from this one on has been given out.
    pub next_key: u32,
}

/// What the operator has said of two rows, which it names by their keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    /// The first one's station is merged into the second one's.
    Merge([u32; 2]),
    /// They are two stations.
    Part([u32; 2]),
}

impl Decision {
    /// The keys of its rows.
    pub fn keys(self) -> [u32; 2] {
        let (Self::Merge(keys) | Self::Part(keys)) = self;
        keys
    }
}

/// A row's `seen` and `departed`.
pub type Use = [Option<Span>; 2];

impl Register {
    /// The index of the row that has this key.
    pub fn index_of(&self, key: u32) -> Option<u32> {
        self.keys.iter().position(|&own| own == key).map(|index| index as u32)
    }

    /// Takes in an upload's sightings, and returns the key of each. After an error, it must not be stored.
    pub fn take_in(&mut self, sightings: &[Sighting]) -> Result<(Vec<u32>, Resolution)> {
        let resolution = resolve(&mut self.rows, sightings)?;
        let added = (self.rows.len() - self.keys.len()) as u32;
        self.keys.extend(self.next_key..self.next_key + added);
        self.next_key += added;
        Ok((resolution.rows.iter().map(|&index| self.keys[index as usize]).collect(), resolution))
    }

    /// Carries out the operator's word.
    pub fn decide(&mut self, decision: Decision) -> Result<()> {
        let [Some(first), Some(second)] = decision.keys().map(|key| self.index_of(key)) else {
            return Err(invalid("one of the stations has gone, with an import that was undone"));
        };
        match decision {
            Decision::Merge(_) => merge(&mut self.rows, first, second),
            Decision::Part(_) => {
                part(&mut self.rows, first, second);
                Ok(())
            }
        }
    }

    /// Where the uploads that made the rows cannot be replayed: gives those with the `affected` keys the use that is
    /// `left`, by key. Those without use or capacity then go, with the former names that they alone had.
    pub fn reduce_use(&mut self, affected: &HashSet<u32>, left: &HashMap<u32, Use>) {
        let mut goes = vec![false; self.rows.len()];
        for ((row, key), goes) in self.rows.iter_mut().zip(&self.keys).zip(&mut goes) {
            if affected.contains(key) {
                let [seen, departed] = left.get(key).copied().unwrap_or_default();
                (row.seen, row.departed) = (seen, departed);
                *goes = seen.is_none() && row.capacity.is_none();
            }
        }
        let roots = DisjointSets::of(&self.rows).roots();
        let mut stays = vec![false; self.rows.len()];
        for (index, row) in self.rows.iter().enumerate() {
            let is_former_name =
                !row.has_id && row.merged_into.is_some() && !left.contains_key(&self.keys[index]);
            stays[roots[index] as usize] |= !goes[index] && !is_former_name;
        }
        let mut kept = 0..;
        let moved = (0..goes.len())
            .map(|index| (!goes[index] && stays[roots[index] as usize]).then(|| kept.next())?);
        let moved: Vec<Option<u32>> = moved.collect();

        let (rows, keys) = (std::mem::take(&mut self.rows), std::mem::take(&mut self.keys));
        let mut orphans = Vec::new();
        for (index, (mut row, key)) in rows.into_iter().zip(keys).enumerate() {
            let Some(new_index) = moved[index] else { continue };
            row.merged_into = row.merged_into.and_then(|into| moved[into as usize]);
            row.yields_to = row.yields_to.iter().filter_map(|&other| moved[other as usize]).collect();
            if row.merged_into.is_none() {
                orphans.push((roots[index], new_index, row.merge_reason.take()));
            }
            self.rows.push(row);
            self.keys.push(key);
        }
        // Rows that were linked only through one that has gone stay one station.
        orphans.sort_by_key(|(root, _, reason)| (*root, reason.is_some()));
        for station in orphans.chunk_by(|a, b| a.0 == b.0) {
            for (_, index, reason) in &station[1..] {
                link(&mut self.rows, *index, station[0].1, reason.as_deref().unwrap_or_default());
            }
        }
    }
}

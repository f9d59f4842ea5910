//! Derives a system's rows anew, from the uploads that stand and the operator's decisions.
//!
//! The rows come out as they would have on a system that got nothing else. Only their keys differ: a row keeps the
//! key that its counts are stored under, so that few counts have to move.

use foldhash::{HashMap, HashSet};

use super::{
    error::Result,
    links::DisjointSets,
    register::{Decision, Register},
    resolve::resolve,
    row::StationRow,
    sighting::Sighting,
    station::unique_ids,
    vicinity::ELSEWHERE_METRES,
};
use crate::place;

/// A derivation under way.
pub struct Replay {
    /// The rows that are being replaced, whose keys the uploads and decisions name.
    old: Register,
    old_by_id: HashMap<String, Vec<usize>>,
    new: Register,
    taken: HashSet<u32>,
    /// By old key: the index of the new row that its latest sighting went to.
    went_to: Vec<Option<u32>>,
    /// Decisions, with their numbers, on rows that no upload has named yet.
    waiting: Vec<(i64, Decision)>,
    rekeyed: Vec<(i64, Decision)>,
}

/// What a replay came to.
pub struct Replayed {
    /// The new rows.
    pub register: Register,
    /// Pairs of an old key and the different key of the row that now stands for it.
    pub successors: Vec<(u32, u32)>,
    /// The decisions that now name other keys, by number.
    pub rekeyed: Vec<(i64, Decision)>,
    /// The decisions on a station that is no more, by number.
    pub void: Vec<(i64, Decision)>,
}

impl Replay {
    /// Starts from the rows as they were at some earlier time, to replace `old`.
    pub fn new(start: Register, old: Register) -> Self {
        let mut went_to = vec![None; old.next_key as usize];
        (0..).zip(&start.keys).for_each(|(index, &key)| went_to[key as usize] = Some(index));
        let mut old_by_id = HashMap::<String, Vec<usize>>::default();
        for (index, row) in old.rows.iter().enumerate() {
            old_by_id.entry(row.id.clone()).or_default().push(index);
        }
        let (taken, new) =
            (start.keys.iter().copied().collect(), Register { next_key: old.next_key, ..start });
        Self { old, old_by_id, new, taken, went_to, waiting: Vec::new(), rekeyed: Vec::new() }
    }

    /// The rows so far, unless a decision is waiting, which a replay that started from them would miss.
    pub fn checkpoint(&self) -> Option<&Register> {
        self.waiting.is_empty().then_some(&self.new)
    }

    /// Takes in an upload whose sightings had `keys`, and returns the keys that they have now.
    pub fn take_in(&mut self, sightings: &[Sighting], keys: &[u32]) -> Result<Vec<u32>> {
        let known = self.new.rows.len();
        let rows = resolve(&mut self.new.rows, sightings)?.rows;
        let mut added = vec![None; self.new.rows.len() - known];
        for (&row, &key) in rows.iter().zip(keys) {
            self.went_to[key as usize] = Some(row);
            if let Some(own @ None) = (row as usize).checked_sub(known).map(|index| &mut added[index]) {
                *own = self.taken.insert(key).then_some(key);
            }
        }
        for (index, key) in (known..).zip(added) {
            let key = key.unwrap_or_else(|| self.spare_key(index));
            self.new.keys.push(key);
        }
        for (number, decision) in std::mem::take(&mut self.waiting) {
            self.decide(number, decision);
        }
        Ok(rows.iter().map(|&row| self.new.keys[row as usize]).collect())
    }

    /// For a row that no sighting brings a key for, such as a former name: that of its like, or else a new one.
    fn spare_key(&mut self, index: usize) -> u32 {
        let row = &self.new.rows[index];
        let alike = self.old_by_id.get(&row.id).into_iter().flatten();
        let mut keys =
            alike.filter(|&&old| is_alike(&self.old.rows[old], row)).map(|&old| self.old.keys[old]);
        if let Some(key) = keys.find(|&key| self.taken.insert(key)) {
            self.went_to[key as usize] = Some(index as u32);
            return key;
        }
        self.new.next_key += 1;
        self.new.next_key - 1
    }

    /// Carries out a decision now or, if the upload that first named its rows is gone, once another names them.
    pub fn decide(&mut self, number: i64, decision: Decision) {
        if !self.carry_out(number, decision, decision.keys().map(|key| self.successor(key))) {
            self.waiting.push((number, decision));
        }
    }

    fn carry_out(&mut self, number: i64, old: Decision, rows: [Option<u32>; 2]) -> bool {
        let [Some(first), Some(second)] = rows else { return false };
        let keys = [first, second].map(|row| self.new.keys[row as usize]);
        let decision = match old {
            Decision::Merge(_) => Decision::Merge(keys),
            Decision::Part(_) => Decision::Part(keys),
        };
        if first != second {
            // It is refused only if the two are one station already, which is what it asks for.
            let _ = self.new.decide(decision);
        }
        self.rekeyed.extend((decision != old).then_some((number, decision)));
        true
    }

    /// The index of the new row that has an old row's counts or, failing that, its id and place.
    fn successor(&self, key: u32) -> Option<u32> {
        self.went_to.get(key as usize)?.or_else(|| {
            let old = &self.old.rows[self.old.index_of(key)? as usize];
            self.new.rows.iter().rposition(|row| is_alike(old, row)).map(|index| index as u32)
        })
    }

    /// Ends the replay. What was said of an id while a row that is now gone held it was meant for its holder.
    pub fn finish(mut self) -> Replayed {
        let listed = |rows| unique_ids(rows, &DisjointSets::of(rows).roots());
        let holders: HashMap<_, u32> = listed(&self.new.rows).into_iter().zip(0..).collect();
        let old = self.old.rows.iter().zip(&self.old.keys).zip(listed(&self.old.rows));
        let heirs = old.filter_map(|((row, &key), id)| {
            let holder = holders.get(&id).copied().filter(|_| id == row.id);
            Some((key, self.successor(key).or(holder)?))
        });
        let heirs: HashMap<u32, u32> = heirs.collect();
        let mut void = std::mem::take(&mut self.waiting);
        void.retain(|&(number, decision)| {
            !self.carry_out(number, decision, decision.keys().map(|key| heirs.get(&key).copied()))
        });
        let successors = heirs.into_iter().map(|(key, row)| (key, self.new.keys[row as usize]));
        let successors = successors.filter(|(old, new)| old != new).collect();
        Replayed { register: self.new, successors, rekeyed: self.rekeyed, void }
    }
}

/// Whether two rows have one id, and are not known to lie apart.
fn is_alike(a: &StationRow, b: &StationRow) -> bool {
    (a.has_id, &a.id) == (b.has_id, &b.id)
        && a.position.zip(b.position).is_none_or(|(a, b)| place::metres(a, b) <= ELSEWHERE_METRES)
}

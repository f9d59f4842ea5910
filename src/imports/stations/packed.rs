//! An upload's sightings as a journal entry. This is a stored format.
//!
//! Uploads name the same stations again and again. So each station, as one kind of upload describes it, has a
//! numbered slot, and an entry holds only its slots' numbers and what has changed in them. Slots start anew at each
//! checkpoint.

use std::io::Read;

use dockcast_domain::{place::Position, stations::Sighting, time::Span};
use flate2::{
    Compression,
    read::{DeflateDecoder, DeflateEncoder},
};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Result;

/// A sighting's id, name and short name, which never change in a slot.
type Labels = [Option<String>; 3];

/// What may change in a slot.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Facts {
    position: Option<Position>,
    capacity: Option<u32>,
    /// Of the row that the sighting went to when it was uploaded.
    key: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct PackedSightings {
    /// The slots that it opens.
    labels: Vec<(u32, Labels)>,
    /// The slots that it opens or changes.
    facts: Vec<(u32, Facts)>,
    /// For each sighting: its slot, less that of the one before it.
    steps: Vec<i32>,
    /// The sightings' `listed`, `seen` and `departed`, each with the number of sightings in a row that have them.
    spans: Vec<([Option<Span>; 3], usize)>,
    /// The sightings, by index, that an undo has moved to a row with another key, and that key.
    moved: Vec<(u32, u32)>,
    /// It is a feed's document that changed nothing about any station but its capacity.
    pub is_slight: bool,
}

/// For each slot, a hash of its labels and one of its facts: enough to write the next entry.
pub struct Digests(Vec<[u64; 2]>);

impl Digests {
    pub fn read(bytes: &[u8]) -> Self {
        let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Self(words.as_chunks().0.to_vec())
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.iter().flatten().flat_map(|word| word.to_le_bytes()).collect()
    }
}

fn hash(value: &impl Serialize, buffer: &mut Vec<u8>) -> Result<u64> {
    buffer.clear();
    Ok(xxh3_64(postcard::to_io(value, buffer)?))
}

impl PackedSightings {
    /// Packs sightings that went to the rows with `keys`, and brings `digests` up to date.
    pub fn new(sightings: &[Sighting], keys: &[u32], Digests(digests): &mut Digests) -> Result<Self> {
        let mut slots: HashMap<u64, u32> = digests.iter().map(|&[labels, _]| labels).zip(0..).collect();
        let (mut packed, mut previous, mut buffer) = (Self::default(), 0, Vec::new());
        let mut is_used = vec![false; digests.len() + sightings.len()];
        for (sighting, &key) in sightings.iter().zip(keys) {
            let Sighting { id, name, short_name, position, capacity, listed, seen, departed } = sighting;
            let kind = [position.is_some(), capacity.is_some(), seen.is_some()];
            let mut labels = hash(&([id, name, short_name], kind), &mut buffer)?;
            // The lists in one archive may each describe a station, so each time it comes it has another slot.
            let slot = loop {
                let slot = *slots.entry(labels).or_insert(digests.len() as u32);
                if !std::mem::replace(&mut is_used[slot as usize], true) {
                    break slot;
                }
                labels = labels.wrapping_add(1);
            };
            let facts = Facts { position: *position, capacity: *capacity, key };
            let digest = [labels, hash(&facts, &mut buffer)?];
            if digests.get(slot as usize) != Some(&digest) {
                if slot as usize == digests.len() {
                    digests.push(digest);
                    packed.labels.push((slot, [id, name, short_name].map(Clone::clone)));
                }
                digests[slot as usize] = digest;
                packed.facts.push((slot, facts));
            }
            packed.steps.push(slot.cast_signed() - std::mem::replace(&mut previous, slot.cast_signed()));
            match (packed.spans.last_mut(), [*listed, *seen, *departed]) {
                (Some((last, count)), spans) if *last == spans => *count += 1,
                (_, spans) => packed.spans.push((spans, 1)),
            }
        }
        Ok(packed)
    }

    pub fn pack(&self) -> Result<Vec<u8>> {
        let mut packed = Vec::new();
        DeflateEncoder::new(&postcard::to_stdvec(self)?[..], Compression::new(3)).read_to_end(&mut packed)?;
        Ok(packed)
    }

    pub fn unpack(packed: &[u8]) -> Result<Self> {
        let mut bytes = Vec::new();
        DeflateDecoder::new(packed).read_to_end(&mut bytes)?;
        Ok(postcard::from_bytes(&bytes)?)
    }

    pub fn changes_slots(&self) -> bool {
        !self.facts.is_empty()
    }

    /// Whether it says just what `last`, the entry before it, does.
    pub fn repeats(&self, last: &Self) -> bool {
        !self.changes_slots() && self.steps == last.steps && self.spans == last.spans
    }

    /// Whether a feed's document leaves no trace of the one before it, which came straight after `first`. The first
    /// of a run always stays, as it may be what corrects an import.
    pub fn supersedes(&self, [first, last]: [&Self; 2]) -> bool {
        let is_later = self.spans().zip(last.spans()).all(|(own, last)| own >= last);
        let is_same_day = self.spans == last.spans && last.spans == first.spans;
        last.is_slight
            && [first, last].iter().all(|earlier| earlier.steps == self.steps)
            && (is_same_day || (is_later && !self.changes_slots()))
    }

    /// Makes it fit to take the place of the entry that it supersedes.
    pub fn absorb(&mut self, last: Self) {
        self.facts.extend(last.facts);
        // The sort is stable, so a slot keeps the later facts.
        self.facts.sort_by_key(|&(slot, _)| slot);
        self.facts.dedup_by_key(|&mut (slot, _)| slot);
    }

    fn spans(&self) -> impl Iterator<Item = [Option<Span>; 3]> {
        self.spans.iter().flat_map(|&(spans, count)| std::iter::repeat_n(spans, count))
    }

    fn slots(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().scan(0, |slot, step| {
            *slot += step;
            Some(*slot as usize)
        })
    }
}

/// The slots, for reading entries in order from a checkpoint.
#[derive(Default)]
pub struct Slots(Vec<(Labels, Facts)>);

impl Slots {
    /// Every entry must be taken in, even one that is undone.
    pub fn take_in(&mut self, entry: &PackedSightings) {
        for (slot, labels) in &entry.labels {
            self.0.truncate(*slot as usize);
            self.0.push((labels.clone(), Facts::default()));
        }
        entry.facts.iter().for_each(|&(slot, facts)| self.0[slot as usize].1 = facts);
    }

    /// The sightings of the entry that was taken in last, and the keys of their rows.
    pub fn sightings(&self, entry: &PackedSightings) -> (Vec<Sighting>, Vec<u32>) {
        let sighting = |(slot, [listed, seen, departed]): (usize, [Option<Span>; 3])| {
            let ([id, name, short_name], Facts { position, capacity, key }) = self.0[slot].clone();
            (Sighting { id, name, short_name, position, capacity, listed, seen, departed }, key)
        };
        let (sightings, mut keys): (_, Vec<_>) = entry.slots().zip(entry.spans()).map(sighting).unzip();
        entry.moved.iter().for_each(|&(index, key)| keys[index as usize] = key);
        (sightings, keys)
    }

    /// Gives the sightings of the entry that was taken in last other keys.
    pub fn rekey(&self, entry: &mut PackedSightings, keys: &[u32]) {
        let keys = (0..).zip(keys.iter().copied()).zip(entry.slots());
        entry.moved =
            keys.filter(|&((_, key), slot)| self.0[slot].1.key != key).map(|(moved, _)| moved).collect();
    }
}

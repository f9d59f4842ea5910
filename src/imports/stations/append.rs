//! Adds an entry to the journal, and applies it to the stored stations.

use std::collections::BTreeMap;

use dockcast_domain::{
    stations::{Decision, Register, Sighting, StationRow, check_vicinity, describe_changes, later_date},
    time::{DAY, Span},
};
use dockcast_files::{ReadReport, StationList, StationTraits, date_in};

use super::packed::{Digests, PackedSightings};
use crate::{
    compute,
    error::{Error, Result},
    store,
    store::{
        Change,
        imports::Summary,
        journal::{ENTRIES_A_CHECKPOINT, Entry, EntryKind, Head},
        stations::Difference,
    },
};

/// The stored stations, and the end of their journal.
struct Journal {
    stored: Register,
    head: Head,
}

impl Journal {
    async fn open(change: &mut Change) -> Result<Self> {
        let system_id = change.system.id;
        let (stored, head) =
            (store::stations::list(change.db(), system_id).await?, store::journal::head(change).await?);
        let mut journal =
            Self { stored: Register { next_key: stored.next_key.max(head.next_key), ..stored }, head };
        if journal.is_at_checkpoint() {
            journal.head.digests.clear();
            store::journal::set_checkpoint(change, journal.head.next_number, Some(&journal.stored)).await?;
        }
        Ok(journal)
    }

    fn is_at_checkpoint(&self) -> bool {
        self.head.next_number % ENTRIES_A_CHECKPOINT == 0
    }

    /// The last two entries since the checkpoint, as far as they are a feed's documents. Oldest first.
    async fn last_documents(&self, change: &mut Change) -> Result<Vec<PackedSightings>> {
        let next = self.head.next_number;
        let entries =
            store::journal::entries(change, next - (next % ENTRIES_A_CHECKPOINT).min(2)..next).await?;
        let documents = entries.rsplit(|entry| entry.kind != EntryKind::Feed).next().unwrap_or_default();
        documents.iter().filter_map(|entry| entry.packed.as_deref()).map(PackedSightings::unpack).collect()
    }
}

/// Where sightings come from.
#[derive(Clone, Copy)]
enum Origin {
    Counts(i64),
    List(i64),
    Feed,
}

/// Finds or adds the stations of trips or records. Returns the key of each, and the start of the import's summary.
pub async fn identify(
    change: &mut Change,
    import_id: i64,
    sightings: Vec<Sighting>,
    report: ReadReport,
) -> Result<(Vec<u32>, Summary)> {
    append(change, Origin::Counts(import_id), sightings, report).await
}

/// Takes in a station list, whose `label` may tell its date.
pub async fn take_list(
    change: &mut Change,
    import_id: i64,
    label: Option<&str>,
    StationList { mut sightings, traits }: StationList,
    report: ReadReport,
) -> Result<Summary> {
    store_traits(change, Some(import_id), &traits).await?;
    let named = label.and_then(date_in);
    // An archive's name says less about its members than their own do.
    let is_archive = report.files.len() > 1;
    set_dates(
        change,
        &mut sightings,
        |date| if is_archive { date.or(named) } else { later_date(date, named) },
    )?;
    Ok(append(change, Origin::List(import_id), sightings, report).await?.1)
}

/// Takes in a `station_information`. One that was polled speaks of today, whenever it was last updated.
pub async fn take_feed(
    change: &mut Change,
    is_polled: bool,
    StationList { mut sightings, traits }: StationList,
    report: ReadReport,
) -> Result<Summary> {
    store_traits(change, None, &traits).await?;
    let midnight = change.system.clock()?.current_hour() / DAY * DAY;
    set_dates(change, &mut sightings, |date| {
        if is_polled { Some(Span::new(midnight, midnight + DAY)) } else { date }
    })?;
    Ok(append(change, Origin::Feed, sightings, report).await?.1)
}

/// Traits are kept by id, outside the journal, since they do not decide which station an id means.
async fn store_traits(
    change: &mut Change,
    import_id: Option<i64>,
    traits: &BTreeMap<String, StationTraits>,
) -> Result<()> {
    let dockless = traits.iter().filter_map(|(id, traits)| Some((id.as_str(), traits.dockless?)));
    store::stock::mark_dockless(change, import_id, dockless.collect()).await?;
    let districts = traits.iter().filter_map(|(id, traits)| Some((id.as_str(), traits.district.as_deref()?)));
    store::districts::assign(change, import_id, districts.collect()).await
}

/// A date that has not come is no date, as it would shut out every list until then.
fn set_dates(
    change: &Change,
    sightings: &mut [Sighting],
    date: impl Fn(Option<Span>) -> Option<Span>,
) -> Result<()> {
    let now = change.system.clock()?.current_hour();
    for sighting in sightings {
        sighting.listed = date(sighting.listed).filter(|date| date.from <= now + DAY);
    }
    Ok(())
}

async fn append(
    change: &mut Change,
    origin: Origin,
    sightings: Vec<Sighting>,
    mut report: ReadReport,
) -> Result<(Vec<u32>, Summary)> {
    let journal = Journal::open(change).await?;
    let (import_id, mut documents) = match origin {
        Origin::Counts(id) | Origin::List(id) => (Some(id), Vec::new()),
        Origin::Feed => (None, journal.last_documents(change).await?),
    };
    let clock = change.system.clock()?;
    // The sun crosses a degree in four minutes.
    let meridian = f64::from(clock.zone().to_offset(jiff::Timestamp::now()).seconds()) / 240.0;
    let work = compute::briefly(move || {
        let mut register = journal.stored.clone();
        check_vicinity(&register.rows, &sightings, meridian)?;
        let (keys, resolution) = register.take_in(&sightings)?;
        let mut digests = Digests::read(&journal.head.digests);
        let mut packed = PackedSightings::new(&sightings, &keys, &mut digests)?;
        let before = &journal.stored.rows;
        if !matches!(origin, Origin::Counts(_)) && *before != register.rows {
            report.notes.extend(describe_changes(before, &register.rows));
        }
        packed.is_slight = import_id.is_none() && differ_in_capacity_alone(before, &register.rows);
        report.notes.extend(resolution.notes);
        // A feed's documents of one day follow each other, and do not disagree.
        let is_dated_feed = import_id.is_none() && sightings.iter().all(|sighting| sighting.listed.is_some());
        report.notes.extend(resolution.conflict.filter(|_| !is_dated_feed));

        let digests = (packed.changes_slots() || journal.is_at_checkpoint()).then(|| digests.bytes());
        let (next_key, mut number) = (register.next_key, journal.head.next_number);
        let difference = Difference::between(journal.stored, &register);
        let is_repeat = difference.is_empty() && documents.last().is_some_and(|last| packed.repeats(last));
        if matches!(&documents[..], [first, last] if packed.supersedes([first, last])) {
            packed.absorb(documents.swap_remove(1));
            number -= 1;
        }
        let entry = (!is_repeat).then(|| packed.pack()).transpose()?;
        let entry = entry.map(|packed| (Entry::of_sightings(number, import_id, packed), next_key, digests));
        let summary = Summary { report, new_stations: resolution.created, ..Default::default() };
        Ok::<_, Error>((keys, summary, difference, entry))
    });
    let (keys, summary, difference, entry) = work.await??;
    difference.store(change).await?;
    if let Some((entry, next_key, digests)) = entry {
        store::journal::set_head(change, entry.number + 1, next_key, digests).await?;
        store::journal::put(change, entry).await?;
    }
    Ok((keys, summary))
}

fn differ_in_capacity_alone(before: &[StationRow], after: &[StationRow]) -> bool {
    let is_same = |(old, new): (&StationRow, &StationRow)| {
        StationRow { capacity: new.capacity, listed: new.listed, ..old.clone() } == *new
    };
    before.len() == after.len() && before.iter().zip(after).all(is_same)
}

/// Merges or parts two stations, at the operator's word.
pub async fn decide(change: &mut Change, decision: Decision) -> Result<()> {
    let journal = Journal::open(change).await?;
    let (number, digests) = (journal.head.next_number, journal.is_at_checkpoint().then(Vec::new));
    let work = compute::briefly(move || {
        let mut register = journal.stored.clone();
        register.decide(decision)?;
        Ok::<_, Error>((register.next_key, Difference::between(journal.stored, &register)))
    });
    let (next_key, difference) = work.await??;
    difference.store(change).await?;
    store::journal::set_head(change, number + 1, next_key, digests).await?;
    store::journal::put(change, Entry::of_decision(number, decision)).await
}

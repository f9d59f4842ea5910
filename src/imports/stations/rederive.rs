//! Derives the stations anew once an import is undone, and moves what names their keys.

use std::collections::BTreeSet;

use dockcast_domain::stations::{Decision, Register, Replay, Replayed};
use foldhash::HashMap;

use super::{
    named::Named,
    packed::{PackedSightings, Slots},
    unjournalled,
};
use crate::{
    compute,
    error::{Error, Result},
    imports::{records, trips},
    monitoring::IssuedStation,
    store,
    store::{
        Change,
        imports::{Import, ImportKind},
        journal::{ENTRIES_A_CHECKPOINT, Entry},
        stations::Difference,
    },
};

/// Few enough to bound the memory, and the time for which the transaction is idle. Checkpoints fall between batches.
const ENTRIES_A_BATCH: i64 = ENTRIES_A_CHECKPOINT / 10;

/// An entry whose sightings have gone to rows with other keys.
struct Moved {
    entry: Entry,
    /// The keys of its sightings, before and after.
    keys: [Vec<u32>; 2],
}

/// `undone` is marked so, and its counts are removed. `named` is its use of rows, if it has no entry. Returns notes
/// for its report.
pub async fn rederive(change: &mut Change, undone: &Import, named: Option<Named>) -> Result<Vec<String>> {
    let system_id = change.system.id;
    let (stored, head) =
        (store::stations::list(change.db(), system_id).await?, store::journal::head(change).await?);
    let old = Register { next_key: stored.next_key.max(head.next_key), ..stored };
    let number = store::journal::number_of(change, undone.id).await?.unwrap_or(0);
    let checkpoint = store::journal::checkpoint_before(change, number).await?;
    let (first, mut start) = checkpoint.unwrap_or_else(|| (0, old.clone()));
    let mut notes = Vec::new();
    if let Some(named) = named {
        unjournalled::withdraw(change, &mut start, named).await?;
        notes.push(unjournalled::NOTE.into());
    }

    let replay = replay(change, Replay::new(start, old.clone()), first..head.next_number).await?;
    let Replayed { register, successors, rekeyed, void } = compute::briefly(|| replay.finish()).await?;
    for (number, decision) in rekeyed {
        store::journal::put(change, Entry::of_decision(number, decision)).await?;
    }
    for (number, decision) in void {
        store::journal::put(change, Entry::of_decision(number, decision).voided()).await?;
        let [first, second] =
            decision.keys().map(|key| old.index_of(key).map(|row| &old.rows[row as usize].id));
        if let (Decision::Merge(_), Some(first), Some(second)) = (decision, first, second) {
            notes.push(format!(
                "Undoing it ended the merge of {first} into {second}, as no other upload has both."
            ));
        }
    }
    let successors: HashMap<i32, i32> =
        successors.into_iter().map(|(old, new)| (old.cast_signed(), new.cast_signed())).collect();
    move_forecasts(change, &successors, undone).await?;
    notes.extend(move_closures(change, &successors, &register, undone).await?);
    store::journal::set_head(change, head.next_number, register.next_key, None).await?;
    compute::briefly(move || Difference::between(old, &register)).await?.store(change).await?;
    Ok(notes)
}

/// Replays the entries from a checkpoint on, with the later checkpoints and the counts following suit.
async fn replay(change: &mut Change, mut replay: Replay, numbers: std::ops::Range<i64>) -> Result<Replay> {
    let (mut slots, mut days_of_records) = (Slots::default(), BTreeSet::new());
    for first in numbers.step_by(ENTRIES_A_BATCH as usize) {
        if first % ENTRIES_A_CHECKPOINT == 0 {
            store::journal::set_checkpoint(change, first, replay.checkpoint()).await?;
        }
        let moved;
        let entries = store::journal::entries(change, first..first + ENTRIES_A_BATCH).await?;
        let work = compute::briefly(move || {
            let moved =
                entries.into_iter().filter_map(|entry| step(&mut replay, &mut slots, entry).transpose());
            Ok::<_, Error>((moved.collect::<Result<Vec<_>>>()?, replay, slots))
        });
        (moved, replay, slots) = work.await??;
        for Moved { entry, keys } in moved {
            if let Some(id) = entry.import_id {
                let system_id = change.system.id;
                let import = store::imports::get(change.db(), system_id, id).await?;
                match import.kind {
                    ImportKind::Trips => trips::rekey(change, id, &import.summary, keys).await?,
                    ImportKind::Records => days_of_records.extend(records::rekey(change, id, keys).await?),
                    _ => {}
                }
            }
            store::journal::put(change, entry).await?;
        }
    }
    records::recount(change, days_of_records).await?;
    Ok(replay)
}

fn step(replay: &mut Replay, slots: &mut Slots, entry: Entry) -> Result<Option<Moved>> {
    if let Some(decision) = entry.decision() {
        replay.decide(entry.number, decision);
    }
    let Some(mut packed) = entry.packed.as_deref().map(PackedSightings::unpack).transpose()? else {
        return Ok(None);
    };
    slots.take_in(&packed);
    if entry.is_undone {
        return Ok(None);
    }
    let (sightings, before) = slots.sightings(&packed);
    let after = replay.take_in(&sightings, &before)?;
    if after == before {
        return Ok(None);
    }
    slots.rekey(&mut packed, &after);
    Ok(Some(Moved {
        entry: Entry::of_sightings(entry.number, entry.import_id, packed.pack()?),
        keys: [before, after],
    }))
}

/// Forecasts that were issued since the import stay as they were, but under the keys that have the counts.
async fn move_forecasts(change: &mut Change, successors: &HashMap<i32, i32>, undone: &Import) -> Result<()> {
    if successors.is_empty() {
        return Ok(());
    }
    let system_id = change.system.id;
    for from_hour in store::issued::since_import(change, undone.id).await? {
        let Some(packed) = store::issued::packed(change.db(), system_id, from_hour).await? else { continue };
        let mut stations: Vec<IssuedStation> = postcard::from_bytes(&packed)?;
        if stations.iter().any(|station| successors.contains_key(&station.key)) {
            stations
                .iter_mut()
                .for_each(|station| station.key = *successors.get(&station.key).unwrap_or(&station.key));
            store::issued::repack(change, from_hour, &postcard::to_stdvec(&stations)?).await?;
        }
    }
    Ok(())
}

/// Returns a note for each closure that is left without a station.
async fn move_closures(
    change: &mut Change,
    successors: &HashMap<i32, i32>,
    register: &Register,
    undone: &Import,
) -> Result<Vec<String>> {
    let (system_id, mut notes) = (change.system.id, Vec::new());
    let keys: foldhash::HashSet<_> = register.keys.iter().map(|key| key.cast_signed()).collect();
    for closure in store::closures::list(change.db(), system_id).await? {
        let Some(before) = &closure.stations else { continue };
        let is_earlier = closure.created_at.0 < undone.created_at.0;
        let follow = |key: &i32| {
            let own = keys.get(key);
            if is_earlier { own.or(successors.get(key)) } else { successors.get(key).or(own) }.copied()
        };
        let after: Vec<_> = before.iter().filter_map(follow).collect();
        if after.is_empty() {
            store::closures::delete(change, closure.id).await?;
            notes.push(format!(
                "Undoing it removed closure {}, as no other upload has its stations.",
                closure.id
            ));
        } else if after != *before {
            store::closures::set_stations(change, &closure, after.into_iter().collect::<BTreeSet<_>>())
                .await?;
        }
    }
    Ok(notes)
}

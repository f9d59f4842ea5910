//! Imports from before there was a journal. Their packed days tell which rows they used, and when, but no more.

use dockcast_domain::{stations::Register, time::Span};
use foldhash::HashSet;

use super::named::Named;
use crate::{
    compute,
    error::{Error, Result},
    imports::{records, trips},
    store,
    store::{
        Change,
        imports::{Import, ImportKind},
    },
};

pub const NOTE: &str = "It was imported by a release that kept no record of what an import said about stations. \
    Its counts are undone, and the stations that only it had counts for are gone, unless a list gave them a capacity. \
    Names, positions and merges that it brought to other stations remain; a station list corrects the first two.";

/// The use in what the imports without an entry said about some UTC days.
async fn read(change: &mut Change, days: impl IntoIterator<Item = i32>) -> Result<Named> {
    let mut named = Named::default();
    for day in days {
        let imports = store::journal::earlier_days(change, day).await?;
        let work = compute::briefly(move || {
            for (is_records, packed) in imports {
                if is_records {
                    records::name(&packed, &mut named)
                } else {
                    trips::name(day, &packed, &mut named)
                }?;
            }
            Ok::<_, Error>(named)
        });
        named = work.await??;
    }
    Ok(named)
}

/// For an import without an entry, which is about to be undone: the use that is made of rows on its days.
pub async fn uses_of(change: &mut Change, import: &Import) -> Result<Option<Named>> {
    if store::journal::number_of(change, import.id).await?.is_some() {
        return Ok(None);
    }
    if import.kind == ImportKind::Stations {
        return Err(Error::Conflict(
            "this station list was imported by a release that kept no record of what it changed, so it cannot be \
             undone; upload a corrected one"
                .into(),
        ));
    }
    let days = store::imports::days(change, import.id).await?;
    read(change, days).await.map(Some)
}

/// Takes an import, whose days are removed by now, out of the rows from before the journal.
pub async fn withdraw(change: &mut Change, rows: &mut Register, Named(named): Named) -> Result<()> {
    let sets_an_end = |(all, own): (Option<Span>, &Option<Span>)| {
        all.zip(*own).is_some_and(|(all, own)| own.from <= all.from || own.to >= all.to)
    };
    let affected = rows.rows.iter().zip(&rows.keys).filter(|(row, key)| {
        named.get(key).is_some_and(|own| [row.seen, row.departed].into_iter().zip(own).any(sets_an_end))
    });
    let affected: HashSet<u32> = affected.map(|(_, &key)| key).collect();
    if !affected.is_empty() {
        let days = store::journal::days_before_journal(change).await?;
        rows.reduce_use(&affected, &read(change, days).await?.0);
    }
    Ok(())
}

//! Station-hour records: the last upload that gave a count sets it.

use std::collections::BTreeMap;

use dockcast_domain::time::{DAY, Hour, Span};
use dockcast_files::Records;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::stations::Named;
use crate::{
    error::Result,
    store,
    store::{
        Change,
        counts::{HourRow, NOT_GIVEN, Source},
        imports::Summary,
    },
};

/// One hour of one import. A day of these is a stored format.
#[derive(Serialize, Deserialize)]
struct RecordedHour {
    hour: Hour,
    /// The hour was complete when it was uploaded. If not, its counts are provisional.
    complete: bool,
    /// Station keys, with their departures and arrivals.
    cells: Vec<(i32, [i32; 2])>,
}

/// Hours from `incomplete` on are provisional.
pub async fn add(change: &mut Change, import_id: i64, upload: Records, incomplete: Hour) -> Result<Summary> {
    let (keys, mut summary) =
        super::stations::identify(change, import_id, upload.sightings, upload.report).await?;
    for day in upload.records.chunk_by(|a, b| a.hour.div_euclid(DAY) == b.hour.div_euclid(DAY)) {
        let hours = day.chunk_by(|a, b| a.hour == b.hour).map(|records| {
            let cells = records.iter().map(|record| {
                let arrivals = record.arrivals.map_or(NOT_GIVEN, u32::cast_signed);
                (keys[record.station as usize].cast_signed(), [record.departures.cast_signed(), arrivals])
            });
            RecordedHour {
                hour: records[0].hour,
                complete: records[0].hour < incomplete,
                cells: cells.collect(),
            }
        });
        let hours: Vec<_> = hours.collect();
        let (day, packed) = (day[0].hour.div_euclid(DAY), postcard::to_stdvec(&hours)?);
        store::imports::add_day(change, Source::Records, day, import_id, &packed).await?;

        let numbers: Vec<_> = hours.iter().map(|recorded| recorded.hour).collect();
        for (source, hours) in by_source(hours) {
            let mut rows = store::counts::take(
                change,
                source,
                &hours.iter().map(|recorded| recorded.hour).collect::<Vec<_>>(),
            )
            .await?;
            rows.iter_mut().zip(hours).for_each(|(row, recorded)| overlay(row, recorded));
            store::counts::put(change, rows).await?;
        }
        for hour in numbers.into_iter().filter(|&hour| hour < incomplete) {
            match summary.coverage.last_mut() {
                Some(span) if span.to == hour => span.to += 1,
                _ => summary.coverage.push(Span::new(hour, hour + 1)),
            }
        }
    }
    if upload.records.last().is_some_and(|record| record.hour >= incomplete) {
        let note = "Counts for hours that are not complete are provisional: they are not learnt from, and any later count replaces them.";
        summary.report.notes.push(note.into());
    }
    Ok(summary)
}

/// Rebuilds the import's days from the other imports.
pub async fn remove(change: &mut Change, import_id: i64) -> Result<()> {
    let days = store::imports::days(change, import_id).await?;
    store::imports::remove_days(change, import_id).await?;
    recount(change, days).await
}

/// Moves an import's records from the keys that its sightings had to those that they have now. Returns its days,
/// which are still to be recounted.
pub async fn rekey(change: &mut Change, import_id: i64, keys: [Vec<u32>; 2]) -> Result<Vec<i32>> {
    let [before, after] = keys.map(|keys| keys.into_iter().map(u32::cast_signed));
    let moved: HashMap<_, _> = before.zip(after).collect();
    let days = store::imports::days(change, import_id).await?;
    for &day in &days {
        let mut hours: Vec<RecordedHour> =
            postcard::from_bytes(&store::imports::packed_day(change, import_id, day).await?)?;
        hours.iter_mut().flat_map(|recorded| &mut recorded.cells).for_each(|(key, _)| *key = moved[key]);
        store::imports::replace_day(change, import_id, day, &postcard::to_stdvec(&hours)?).await?;
    }
    Ok(days)
}

/// Adds the use that a packed day makes of stations.
pub fn name(packed: &[u8], named: &mut Named) -> Result<()> {
    for RecordedHour { hour, cells, .. } in postcard::from_bytes::<Vec<_>>(packed)? {
        cells.iter().for_each(|(key, _)| named.add(key.cast_unsigned(), hour, true));
    }
    Ok(())
}

/// Makes the counts of some UTC days those of the imports that stand.
pub async fn recount(change: &mut Change, days: impl IntoIterator<Item = i32>) -> Result<()> {
    for day in days {
        let hours: Vec<_> = (day * DAY..(day + 1) * DAY).collect();
        let mut standing = Vec::new();
        for other in store::imports::packed_days(change, Source::Records, day).await? {
            standing.extend(postcard::from_bytes::<Vec<RecordedHour>>(&other.packed)?);
        }
        for (source, standing) in by_source(standing) {
            store::counts::take(change, source, &hours).await?;
            let mut rows: Vec<_> = hours.iter().map(|&hour| HourRow::empty(hour, source)).collect();
            for recorded in standing {
                overlay(&mut rows[recorded.hour.rem_euclid(DAY) as usize], recorded);
            }
            store::counts::put(change, rows).await?;
        }
    }
    Ok(())
}

fn by_source(hours: Vec<RecordedHour>) -> [(Source, Vec<RecordedHour>); 2] {
    let (complete, provisional) = hours.into_iter().partition(|recorded| recorded.complete);
    [(Source::Records, complete), (Source::Provisional, provisional)]
}

/// Blank arrivals leave those that were stored.
fn overlay(row: &mut HourRow, recorded: RecordedHour) {
    let mut cells: BTreeMap<_, _> = row.cells().collect();
    let mut added = Vec::new();
    for (key, [departures, arrivals]) in recorded.cells {
        match cells.get_mut(&key) {
            Some(cell) => *cell = [departures, if arrivals == NOT_GIVEN { cell[1] } else { arrivals }],
            None => added.push((key, [departures, arrivals])),
        }
    }
    // Collecting builds the tree in bulk, several times as fast as inserting.
    cells.append(&mut added.into_iter().collect());
    row.set_cells(cells.into_iter());
    row.covers_departures = row.covers_departures.max(recorded.complete.into());
}

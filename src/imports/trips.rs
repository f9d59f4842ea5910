//! Trips: each is counted once, as the earliest import that holds it describes it.

use std::{collections::BTreeMap, sync::Arc};

use dockcast_domain::time::{DAY, Hour};
use dockcast_files::{NO_STATION, Trip, Trips};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    compute,
    error::{Error, Result},
    store,
    store::{
        Change,
        counts::{HourRow, Source},
        imports::{PackedDay, Summary},
    },
};

/// A trip within its UTC day, in about 15 bytes. A day of these, by fingerprint, is a stored format.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct PackedTrip {
    #[serde(with = "postcard::fixint::le")]
    fingerprint: u64,
    /// Hours after the day's start.
    start: Hour,
    end: Hour,
    /// Station keys.
    from: u32,
    to: u32,
    weight: u32,
}

/// Changes to departures and arrivals, by hour and station key.
#[derive(Default)]
struct Difference(HashMap<Hour, HashMap<i32, [i64; 2]>>);

impl Difference {
    /// Adds the trips of a day's imports, oldest import first, times `sign`. Returns their number.
    fn count<'a>(&mut self, day: i32, imports: impl Iterator<Item = &'a Vec<PackedTrip>>, sign: i64) -> u64 {
        let mut trips: Vec<PackedTrip> = imports.flatten().copied().collect();
        // The sort is stable, so the earliest import's version stays.
        trips.sort_by_key(|trip| trip.fingerprint);
        trips.dedup_by_key(|trip| trip.fingerprint);
        for trip in &trips {
            for (flow, hour, key) in [(0, trip.start, trip.from), (1, trip.end, trip.to)] {
                if key != NO_STATION {
                    let hour = self.0.entry(day * DAY + hour).or_default();
                    hour.entry(key.cast_signed()).or_default()[flow] += sign * i64::from(trip.weight);
                }
            }
        }
        trips.iter().map(|trip| u64::from(trip.weight)).sum()
    }

    fn into_changes(self) -> Changes {
        let sorted = |(hour, stations): (Hour, HashMap<i32, [i64; 2]>)| {
            let mut cells: Vec<_> = stations.into_iter().filter(|(_, counts)| *counts != [0, 0]).collect();
            cells.sort_unstable_by_key(|(key, _)| *key);
            (!cells.is_empty()).then_some((hour, cells))
        };
        Changes(self.0.into_iter().filter_map(sorted).collect())
    }
}

/// A `Difference` in the order of the stored rows, without the cells that do not change.
struct Changes(BTreeMap<Hour, Vec<(i32, [i64; 2])>>);

impl Changes {
    async fn store(self, change: &mut Change, source: Source) -> Result<()> {
        let hours: Vec<_> = self.0.keys().copied().collect();
        let mut rows = store::counts::take(change, source, &hours).await?;
        rows.iter_mut().zip(self.0.into_values()).try_for_each(|(row, cells)| apply(row, cells))?;
        store::counts::put(change, rows).await
    }
}

fn apply(row: &mut HourRow, mut cells: Vec<(i32, [i64; 2])>) -> Result<()> {
    cells.extend(row.cells().map(|(key, counts)| (key, counts.map(i64::from))));
    cells.sort_by_key(|(key, _)| *key);
    let sum = |station: &[(i32, [i64; 2])]| {
        let total =
            |flow: usize| i32::try_from(station.iter().map(|(_, counts)| counts[flow]).sum::<i64>()).ok();
        Some((station[0].0, [total(0)?, total(1)?]))
    };
    let sums: Option<Vec<_>> = cells.chunk_by(|a, b| a.0 == b.0).map(sum).collect();
    let sums = sums.ok_or_else(|| Error::Invalid("a station-hour would pass two billion trips".into()))?;
    row.set_cells(sums.into_iter().filter(|(_, counts)| *counts != [0, 0]));
    Ok(())
}

fn unpack(imports: &[PackedDay]) -> Result<Vec<Vec<PackedTrip>>> {
    imports.iter().map(|import| Ok(postcard::from_bytes(&import.packed)?)).collect()
}

fn source(tallied: bool) -> Source {
    if tallied { Source::Tallies } else { Source::Trips }
}

/// What one day of an import changes.
struct NewDay {
    day: i32,
    packed: Vec<u8>,
    changes: Changes,
    already_counted: u64,
}

impl NewDay {
    fn new(day: i32, trips: Vec<Trip>, keys: &[u32], earlier: &[PackedDay]) -> Result<Self> {
        let key = |sighting: u32| keys.get(sighting as usize).copied().unwrap_or(NO_STATION);
        let pack = |trip: Trip| PackedTrip {
            fingerprint: trip.fingerprint,
            start: trip.start - day * DAY,
            end: trip.end - day * DAY,
            from: key(trip.from),
            to: key(trip.to),
            weight: trip.weight,
        };
        let (trips, earlier) = (trips.into_iter().map(pack).collect::<Vec<_>>(), unpack(earlier)?);
        let mut difference = Difference::default();
        let before = difference.count(day, earlier.iter(), -1);
        let after = difference.count(day, earlier.iter().chain([&trips]), 1);
        let sent: u64 = trips.iter().map(|trip| u64::from(trip.weight)).sum();
        Ok(Self {
            day,
            packed: postcard::to_stdvec(&trips)?,
            changes: difference.into_changes(),
            already_counted: before + sent - after,
        })
    }

    /// Returns how many of its trips were already counted.
    async fn store(self, change: &mut Change, source: Source, import_id: i64) -> Result<u64> {
        store::imports::add_day(change, source, self.day, import_id, &self.packed).await?;
        self.changes.store(change, source).await?;
        Ok(self.already_counted)
    }
}

pub async fn add(change: &mut Change, import_id: i64, upload: Trips) -> Result<Summary> {
    let (keys, summary) = super::stations::identify(change, upload.sightings, upload.report).await?;
    let mut summary = Summary { coverage: upload.coverage, tallied: upload.tallied, ..summary };
    let (keys, source) = (Arc::new(keys), source(upload.tallied));
    // One day is counted while the database stores the day before it.
    let mut counted: Option<NewDay> = None;
    for (day, trips) in upload.days {
        let (keys, earlier) = (keys.clone(), store::imports::packed_days(change, source, day).await?);
        let counting = tokio::task::spawn_blocking(move || NewDay::new(day, trips, &keys, &earlier));
        if let Some(previous) = counted {
            summary.already_counted += previous.store(change, source, import_id).await?;
        }
        counted = Some(counting.await??);
    }
    if let Some(last) = counted {
        summary.already_counted += last.store(change, source, import_id).await?;
    }
    cover(change, &summary, 1).await?;
    Ok(summary)
}

pub async fn remove(change: &mut Change, import_id: i64, summary: &Summary) -> Result<()> {
    let source = source(summary.tallied);
    for day in store::imports::days(change, import_id).await? {
        let imports = store::imports::packed_days(change, source, day).await?;
        let changes = compute::briefly(move || {
            let (trips, mut difference) = (unpack(&imports)?, Difference::default());
            let others = imports.iter().zip(&trips).filter(|(import, _)| import.import_id != import_id);
            difference.count(day, trips.iter(), -1);
            difference.count(day, others.map(|(_, trips)| trips), 1);
            Ok::<_, Error>(difference.into_changes())
        });
        changes.await??.store(change, source).await?;
    }
    store::imports::remove_days(change, import_id).await?;
    cover(change, summary, -1).await
}

/// A file without end stations says nothing about arrivals.
async fn cover(change: &mut Change, summary: &Summary, sign: i32) -> Result<()> {
    let arrivals = if summary.report.arrivals > 0 { sign } else { 0 };
    for &span in &summary.coverage {
        store::counts::cover(change, source(summary.tallied), span, [sign, arrivals]).await?;
    }
    Ok(())
}

//! Adds an import's trips to the counts, and takes them out again.

use std::{collections::BTreeMap, sync::Arc};

use dockcast_domain::time::{Clock, DAY, Hour};
use dockcast_files::{NO_STATION, Trips};
use foldhash::HashMap;

use super::{
    packed_trips::{DayOfTrips, PackedTrip, Part, Standing, TripKind, total},
    stations::Named,
};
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

/// Changes to departures and arrivals, by hour and station key.
#[derive(Default)]
struct Difference(HashMap<Hour, HashMap<i32, [i64; 2]>>);

impl Difference {
    fn add(&mut self, day: i32, trips: &[PackedTrip], sign: i64) {
        for trip in trips {
            for (flow, hour, key) in [(0, trip.start, trip.from), (1, trip.end, trip.to)] {
                if key != NO_STATION {
                    let hour = self.0.entry(day * DAY + hour).or_default();
                    hour.entry(key.cast_signed()).or_default()[flow] += sign * i64::from(trip.weight);
                }
            }
        }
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

fn source(tallied: bool) -> Source {
    if tallied { Source::Tallies } else { Source::Trips }
}

/// What a day's counts change by, when its standing trips do.
struct Recount {
    trips: Changes,
    false_starts: Changes,
}

impl Recount {
    fn new(day: i32, before: &Standing, after: &Standing) -> Self {
        let changes = |of: fn(&Standing) -> &[PackedTrip]| {
            let mut difference = Difference::default();
            difference.add(day, of(before), -1);
            difference.add(day, of(after), 1);
            difference.into_changes()
        };
        Self {
            trips: changes(|standing| &standing.trips),
            false_starts: changes(|standing| &standing.false_starts),
        }
    }

    async fn store(self, change: &mut Change, source: Source) -> Result<()> {
        self.trips.store(change, source).await?;
        self.false_starts.store(change, Source::FalseStarts).await
    }
}

/// What the stored imports said about a day, not yet unpacked.
struct StoredDay {
    day: i32,
    clock: Clock,
    imports: Vec<PackedDay>,
}

impl StoredDay {
    async fn read(change: &mut Change, source: Source, day: i32) -> Result<Self> {
        Ok(Self {
            day,
            clock: change.system.clock()?,
            imports: store::imports::packed_days(change, source, day).await?,
        })
    }

    fn part(&self, import_id: i64, trips: DayOfTrips, first_covered: Option<Hour>) -> Part {
        let Self { day, clock, .. } = self;
        Part {
            import_id,
            day: trips,
            month_start: first_covered.map_or(Hour::MIN, |hour| clock.month_start(hour) - day * DAY),
        }
    }

    /// Oldest import first.
    fn parts(&self) -> Result<Vec<Part>> {
        self.imports
            .iter()
            .map(|stored| {
                Ok(self.part(stored.import_id, DayOfTrips::unpack(&stored.packed)?, stored.first_covered))
            })
            .collect()
    }
}

/// What one day of an import changes.
struct NewDay {
    day: i32,
    packed: Vec<u8>,
    recount: Recount,
    already_counted: u64,
    replaced: u64,
}

impl NewDay {
    fn new(stored: &StoredDay, new: Part) -> Result<Self> {
        let (day, earlier) = (stored.day, stored.parts()?);
        let (before, after) = (Standing::of(earlier.iter()), Standing::of(earlier.iter().chain([&new])));
        let replaced = after.replaced.saturating_sub(before.replaced);
        let added = (total(&after.trips) + replaced).saturating_sub(total(&before.trips));
        let already_counted = total(&new.day.trips).saturating_sub(added);
        Ok(Self {
            day,
            packed: new.day.pack()?,
            recount: Recount::new(day, &before, &after),
            already_counted,
            replaced,
        })
    }

    /// Returns how many of its trips were already counted, and how many earlier ones it replaced.
    async fn store(self, change: &mut Change, source: Source, import_id: i64) -> Result<[u64; 2]> {
        store::imports::add_day(change, source, self.day, import_id, &self.packed).await?;
        self.recount.store(change, source).await?;
        Ok([self.already_counted, self.replaced])
    }
}

pub async fn add(change: &mut Change, import_id: i64, upload: Trips) -> Result<Summary> {
    let (keys, summary) =
        super::stations::identify(change, import_id, upload.sightings, upload.report).await?;
    let mut summary = Summary { coverage: upload.coverage, tallied: upload.tallied, ..summary };
    let kind = TripKind { tallied: upload.tallied, has_lasting_ids: upload.has_lasting_ids };
    let (keys, tallied, first_covered) =
        (Arc::new(keys), upload.tallied, summary.coverage.first().map(|span| span.from));
    // One day is counted while the database stores the day before it.
    let (mut counted, mut overlaps): (Option<NewDay>, _) = (None, Vec::new());
    for (day, trips) in upload.days {
        let (keys, stored) = (keys.clone(), StoredDay::read(change, source(tallied), day).await?);
        let counting = tokio::task::spawn_blocking(move || {
            NewDay::new(
                &stored,
                stored.part(import_id, DayOfTrips::new(day, &trips, &keys, kind), first_covered),
            )
        });
        if let Some(previous) = counted {
            overlaps.push(previous.store(change, source(tallied), import_id).await?);
        }
        counted = Some(counting.await??);
    }
    if let Some(last) = counted {
        overlaps.push(last.store(change, source(tallied), import_id).await?);
    }
    let [already_counted, replaced] = [0, 1].map(|which| overlaps.iter().map(|day| day[which]).sum());
    summary.already_counted = already_counted;
    if replaced > 0 {
        summary.report.notes.push(format!(
            "Its counts replace {replaced} trips that earlier uploads gave for the same times and stations."
        ));
    }
    cover(change, &summary, 1).await?;
    Ok(summary)
}

pub async fn remove(change: &mut Change, import_id: i64, summary: &Summary) -> Result<()> {
    let source = source(summary.tallied);
    for day in store::imports::days(change, import_id).await? {
        let stored = StoredDay::read(change, source, day).await?;
        let recount = compute::briefly(move || {
            let parts = stored.parts()?;
            let others = parts.iter().filter(|part| part.import_id != import_id);
            Ok::<_, Error>(Recount::new(day, &Standing::of(parts.iter()), &Standing::of(others)))
        });
        recount.await??.store(change, source).await?;
    }
    store::imports::remove_days(change, import_id).await?;
    cover(change, summary, -1).await
}

/// Moves an import's trips from the keys that its sightings had to those that they have now.
pub async fn rekey(
    change: &mut Change,
    import_id: i64,
    summary: &Summary,
    keys: [Vec<u32>; 2],
) -> Result<()> {
    let (source, keys) = (source(summary.tallied), Arc::new(keys));
    for day in store::imports::days(change, import_id).await? {
        let (keys, stored) = (keys.clone(), StoredDay::read(change, source, day).await?);
        let work = compute::briefly(move || {
            let mut parts = stored.parts()?;
            let before = Standing::of(parts.iter());
            let own = parts.partition_point(|part| part.import_id < import_id);
            parts[own].day.rekey(&keys);
            Ok::<_, Error>((parts[own].day.pack()?, Recount::new(day, &before, &Standing::of(parts.iter()))))
        });
        let (packed, recount) = work.await??;
        store::imports::replace_day(change, import_id, day, &packed).await?;
        recount.store(change, source).await?;
    }
    Ok(())
}

/// Adds the use that a packed day makes of stations.
pub fn name(day: i32, packed: &[u8], named: &mut Named) -> Result<()> {
    for trip in DayOfTrips::unpack(packed)?.trips {
        named.add(trip.from, day * DAY + trip.start, true);
        named.add(trip.to, day * DAY + trip.end, false);
    }
    Ok(())
}

/// A file without end stations says nothing about arrivals.
async fn cover(change: &mut Change, summary: &Summary, sign: i32) -> Result<()> {
    let arrivals = if summary.report.arrivals > 0 { sign } else { 0 };
    for &span in &summary.coverage {
        store::counts::cover(change, source(summary.tallied), span, [sign, arrivals]).await?;
    }
    Ok(())
}

//! The rows that station identity works on.

use dockcast_domain::{
    stations::StationRow,
    time::{ACCEPTED, Hour, Span},
};
use sqlx::{FromRow, PgExecutor};

use super::Change;
use crate::error::Result;

#[derive(FromRow)]
struct Row {
    id: String,
    has_id: bool,
    name: Option<String>,
    lat: Option<f64>,
    lon: Option<f64>,
    capacity: Option<i32>,
    seen_from: Option<Hour>,
    seen_to: Option<Hour>,
    departed_from: Option<Hour>,
    departed_to: Option<Hour>,
    merged_into: Option<i32>,
    merge_reason: Option<String>,
    kept_apart: bool,
}

impl From<Row> for StationRow {
    fn from(row: Row) -> Self {
        let span = |from: Option<Hour>, to| from.zip(to).map(|(from, to)| Span::new(from, to));
        Self {
            id: row.id,
            has_id: row.has_id,
            name: row.name,
            position: row.lat.zip(row.lon).map(Into::into),
            capacity: row.capacity.map(i32::cast_unsigned),
            seen: span(row.seen_from, row.seen_to),
            departed: span(row.departed_from, row.departed_to),
            merged_into: row.merged_into.map(i32::cast_unsigned),
            merge_reason: row.merge_reason,
            kept_apart: row.kept_apart,
        }
    }
}

/// Indexed by key.
pub async fn list(db: impl PgExecutor<'_>, system_id: i32) -> Result<Vec<StationRow>> {
    let query = sqlx::query_as("select * from stations where system_id = $1 order by key").bind(system_id);
    let rows: Vec<Row> = query.fetch_all(db).await?;
    Ok(rows.into_iter().map(StationRow::from).collect())
}

/// Lets `edit` change and add stations, off the async threads, and stores the difference.
pub async fn edit<T: Send + 'static>(
    change: &mut Change,
    edit: impl FnOnce(&mut Vec<StationRow>) -> Result<T> + Send + 'static,
) -> Result<T> {
    let system_id = change.system.id;
    let before = list(change.db(), system_id).await?;
    let mut after = before.clone();
    let (outcome, after) = crate::compute::briefly(move || (edit(&mut after), after)).await?;
    let outcome = outcome?;
    if before.iter().zip(&after).any(|(before, after)| before.merged_into != after.merged_into) {
        change.recounts(ACCEPTED).await?;
    }
    let (keys, changed): (Vec<i32>, Vec<&StationRow>) =
        (0..).zip(&after).filter(|(key, station)| before.get(*key as usize) != Some(station)).unzip();
    save(change, &keys, &changed).await?;
    Ok(outcome)
}

async fn save(change: &mut Change, keys: &[i32], stations: &[&StationRow]) -> Result<()> {
    fn column<'a, T>(stations: &[&'a StationRow], field: impl Fn(&'a StationRow) -> T) -> Vec<T> {
        stations.iter().copied().map(field).collect()
    }
    sqlx::query(
        "insert into stations
         select $1, * from unnest($2::int[], $3::text[], $4::bool[], $5::text[], $6::float8[], $7::float8[],
             $8::int[], $9::int[], $10::int[], $11::int[], $12::int[], $13::int[], $14::text[], $15::bool[])
         on conflict (system_id, key) do update set
             (id, has_id, name, lat, lon, capacity, seen_from, seen_to, departed_from, departed_to,
              merged_into, merge_reason, kept_apart) =
             (excluded.id, excluded.has_id, excluded.name, excluded.lat, excluded.lon, excluded.capacity,
              excluded.seen_from, excluded.seen_to, excluded.departed_from, excluded.departed_to,
              excluded.merged_into, excluded.merge_reason, excluded.kept_apart)",
    )
    .bind(change.system.id)
    .bind(keys)
    .bind(column(stations, |station| station.id.as_str()))
    .bind(column(stations, |station| station.has_id))
    .bind(column(stations, |station| station.name.as_deref()))
    .bind(column(stations, |station| station.position.map(|[lat, _]| lat)))
    .bind(column(stations, |station| station.position.map(|[_, lon]| lon)))
    .bind(column(stations, |station| station.capacity.map(u32::cast_signed)))
    .bind(column(stations, |station| station.seen.map(|span| span.from)))
    .bind(column(stations, |station| station.seen.map(|span| span.to)))
    .bind(column(stations, |station| station.departed.map(|span| span.from)))
    .bind(column(stations, |station| station.departed.map(|span| span.to)))
    .bind(column(stations, |station| station.merged_into.map(u32::cast_signed)))
    .bind(column(stations, |station| station.merge_reason.as_deref()))
    .bind(column(stations, |station| station.kept_apart))
    .execute(change.db())
    .await?;
    Ok(())
}

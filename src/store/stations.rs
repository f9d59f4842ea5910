//! The rows that station identity works on.

use dockcast_domain::{
    stations::{ListDates, Register, StationRow, listed_ids},
    time::{ACCEPTED, Hour, Span},
};
use foldhash::HashMap;
use serde::Serialize;
use sqlx::{Connection, PgConnection, PgExecutor, Row, postgres::PgRow, types::Json};

use super::{Change, columns::Integers};
use crate::error::Result;

/// Selects what [`register`] reads.
macro_rules! select_stations {
    ($rest:literal) => {
        concat!(
            "select ordinal, key, id, has_id, name, lat, lon, capacity, listed, seen_from, seen_to, departed_from,
                    departed_to, merged_into, merge_reason, kept_apart, yields_to ",
            $rest
        )
    };
}
pub(super) use select_stations;

/// Every upload reads every row, so columns are taken by their place and not looked up by name.
pub(super) fn register(stored: &[PgRow]) -> Result<Register> {
    let read = |row: &PgRow| {
        let number = |column: usize| row.try_get_unchecked::<Option<i32>, _>(column);
        let numbers = |column: usize| row.try_get_unchecked::<Integers, _>(column).map(Vec::from);
        let span = |from: Option<Hour>, to| from.zip(to).map(|(from, to)| Span::new(from, to));
        let (lat, lon): (Option<f64>, Option<f64>) = (row.try_get_unchecked(5)?, row.try_get_unchecked(6)?);
        let listed = numbers(8)?;
        let [name, position, capacity] = [0, 1, 2].map(|index| {
            let &[from, to] = listed.as_chunks().0.get(index)?;
            (from < to).then(|| Span::new(from, to))
        });
        let station = StationRow {
            id: row.try_get_unchecked(2)?,
            has_id: row.try_get_unchecked(3)?,
            name: row.try_get_unchecked(4)?,
            position: lat.zip(lon).map(Into::into),
            capacity: number(7)?.map(i32::cast_unsigned),
            listed: ListDates { name, position, capacity },
            seen: span(number(9)?, number(10)?),
            departed: span(number(11)?, number(12)?),
            merged_into: number(13)?.map(i32::cast_unsigned),
            merge_reason: row.try_get_unchecked(14)?,
            kept_apart: row.try_get_unchecked(15)?,
            yields_to: numbers(16)?.into_iter().map(i32::cast_unsigned).collect(),
        };
        Ok((station, row.try_get_unchecked::<i32, _>(1)?.cast_unsigned()))
    };
    let mut ordered: Vec<_> = stored.iter().collect();
    ordered.sort_by_cached_key(|row| row.get_unchecked::<i32, _>(0));
    let (rows, keys): (_, Vec<u32>) = ordered.into_iter().map(read).collect::<sqlx::Result<_>>()?;
    let next_key = keys.iter().max().map_or(0, |last| last + 1);
    Ok(Register { rows, keys, next_key })
}

/// Its `next_key` does not allow for rows that have gone.
pub async fn list(db: impl PgExecutor<'_>, system_id: i32) -> Result<Register> {
    register(
        &sqlx::query(select_stations!("from stations where system_id = $1"))
            .bind(system_id)
            .fetch_all(db)
            .await?,
    )
}

/// A row of `stations` as JSON, under the names of its columns. A checkpoint holds a list of these.
#[derive(Serialize)]
pub(super) struct Columns {
    key: u32,
    ordinal: usize,
    id: String,
    has_id: bool,
    name: Option<String>,
    lat: Option<f64>,
    lon: Option<f64>,
    capacity: Option<u32>,
    listed: Vec<Hour>,
    seen_from: Option<Hour>,
    seen_to: Option<Hour>,
    departed_from: Option<Hour>,
    departed_to: Option<Hour>,
    merged_into: Option<u32>,
    merge_reason: Option<String>,
    kept_apart: bool,
    yields_to: Vec<u32>,
    listed_as: Option<String>,
}

impl Columns {
    pub(super) fn new(register: &Register, ordinal: usize, listed_as: Option<&str>) -> Self {
        let row = register.rows[ordinal].clone();
        let [seen_from, seen_to, departed_from, departed_to] = uses(&row);
        let dates = [row.listed.name, row.listed.position, row.listed.capacity];
        let given = &dates[..dates.iter().rposition(Option::is_some).map_or(0, |last| last + 1)];
        Self {
            key: register.keys[ordinal],
            ordinal,
            id: row.id,
            has_id: row.has_id,
            name: row.name,
            lat: row.position.map(|[lat, _]| lat),
            lon: row.position.map(|[_, lon]| lon),
            capacity: row.capacity,
            listed: given.iter().flat_map(|date| date.map_or([0; 2], |date| [date.from, date.to])).collect(),
            seen_from,
            seen_to,
            departed_from,
            departed_to,
            merged_into: row.merged_into,
            merge_reason: row.merge_reason,
            kept_apart: row.kept_apart,
            yields_to: row.yields_to,
            listed_as: listed_as.map(Into::into),
        }
    }
}

fn uses(row: &StationRow) -> [Option<Hour>; 4] {
    let [seen, departed] = [row.seen, row.departed].map(|span| span.map(|span| (span.from, span.to)).unzip());
    [seen.0, seen.1, departed.0, departed.1]
}

/// What must be written to turn some rows into others.
#[derive(Default)]
pub struct Difference {
    /// The keys of the rows of which only the use has changed, as it does each hour, and those four columns.
    used: (Vec<i32>, [Vec<Option<Hour>>; 4]),
    written: Vec<Columns>,
    removed: Vec<u32>,
    relinks: bool,
}

impl Difference {
    pub fn between(mut before: Register, after: &Register) -> Self {
        let (listed_before, listed) = (listed_ids(&before.rows), listed_ids(&after.rows));
        let is_listed_alike: Vec<bool> =
            listed_before.iter().zip(&listed).map(|(old, new)| old == new).collect();
        let mut ordinals: HashMap<u32, usize> = before.keys.iter().copied().zip(0..).collect();
        let mut difference = Self::default();
        for (ordinal, (row, key)) in after.rows.iter().zip(&after.keys).enumerate() {
            if let Some(old_ordinal) = ordinals.remove(key) {
                let old = &mut before.rows[old_ordinal];
                let is_used = uses(old) != uses(row);
                (old.seen, old.departed) = (row.seen, row.departed);
                difference.relinks |= old.merged_into != row.merged_into;
                if old_ordinal == ordinal && is_listed_alike[ordinal] && old == row {
                    if is_used {
                        difference.used.0.push(key.cast_signed());
                        difference
                            .used
                            .1
                            .iter_mut()
                            .zip(uses(row))
                            .for_each(|(column, hour)| column.push(hour));
                    }
                    continue;
                }
            }
            difference.written.push(Columns::new(after, ordinal, Some(&listed[ordinal])));
        }
        Self { removed: ordinals.into_keys().collect(), ..difference }
    }

    pub fn is_empty(&self) -> bool {
        self.used.0.is_empty() && self.written.is_empty() && self.removed.is_empty()
    }

    pub async fn store(self, change: &mut Change) -> Result<()> {
        if self.relinks {
            change.recounts(ACCEPTED).await?;
        }
        let system_id = change.system.id;
        Ok(self.write(change.db(), system_id).await?)
    }

    async fn write(self, db: &mut PgConnection, system_id: i32) -> sqlx::Result<()> {
        let (keys, [seen_from, seen_to, departed_from, departed_to]) = self.used;
        if !keys.is_empty() {
            // An upsert finds each row by its key, whatever the planner believes about the table's size.
            let query = sqlx::query(
                "insert into stations
                     (system_id, id, has_id, kept_apart, ordinal, key, seen_from, seen_to, departed_from, departed_to)
                 select $1, '', false, false, 0, * from unnest($2::int[], $3::int[], $4::int[], $5::int[], $6::int[])
                 on conflict (system_id, key) do update set (seen_from, seen_to, departed_from, departed_to) =
                     (excluded.seen_from, excluded.seen_to, excluded.departed_from, excluded.departed_to)",
            );
            let query = query.bind(system_id).bind(keys).bind(seen_from).bind(seen_to);
            query.bind(departed_from).bind(departed_to).execute(&mut *db).await?;
        }
        let replaced = self.written.iter().map(|row| row.key);
        let removed: Vec<_> = self.removed.into_iter().chain(replaced).map(u32::cast_signed).collect();
        if !removed.is_empty() {
            let query = sqlx::query("delete from stations where system_id = $1 and key = any($2)");
            query.bind(system_id).bind(removed).execute(&mut *db).await?;
            let query = sqlx::query(
                "insert into stations select * from jsonb_populate_recordset(
                     jsonb_populate_record(null::stations, jsonb_build_object('system_id', $1::int)), $2)",
            );
            query.bind(system_id).bind(Json(self.written)).execute(db).await?;
        }
        Ok(())
    }
}

/// Fills in `listed_as` where an earlier schema had none. No answer of the API changes by it.
pub(super) async fn fill_listed_ids(connection: &mut PgConnection) -> Result<()> {
    let mut db = connection.begin().await?;
    let query = sqlx::query_scalar(
        "select id from systems where id in (select system_id from stations where listed_as is null)
         order by id for no key update",
    );
    let systems: Vec<i32> = query.fetch_all(&mut *db).await?;
    for system_id in systems {
        let rows = list(&mut *db, system_id).await?;
        Difference::between(Register::default(), &rows).write(&mut db, system_id).await?;
    }
    Ok(db.commit().await?)
}

//! The journal that a system's stations are derived from, and its checkpoints.

use std::ops::Range;

use dockcast_domain::stations::{Decision, Register};
use sqlx::{FromRow, types::Json};

use super::{
    Change,
    stations::{Columns, register, select_stations},
};
use crate::error::Result;

/// A checkpoint comes before each entry whose number is a multiple of this.
pub const ENTRIES_A_CHECKPOINT: i64 = 1000;

/// What the next entry needs to know.
#[derive(Default, FromRow)]
pub struct Head {
    pub next_number: i64,
    /// Above the keys of rows that have gone, too.
    #[sqlx(try_from = "i32")]
    pub next_key: u32,
    pub digests: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum EntryKind {
    Import,
    Feed,
    Merge,
    Part,
}

#[derive(FromRow)]
pub struct Entry {
    pub number: i64,
    pub kind: EntryKind,
    pub import_id: Option<i64>,
    pub is_undone: bool,
    /// The sightings of an import or a feed.
    pub packed: Option<Vec<u8>>,
    keys: Option<[i32; 2]>,
}

impl Entry {
    /// Of an import, or else of a feed's document.
    pub fn of_sightings(number: i64, import_id: Option<i64>, packed: Vec<u8>) -> Self {
        let kind = if import_id.is_some() { EntryKind::Import } else { EntryKind::Feed };
        Self { number, kind, import_id, is_undone: false, packed: Some(packed), keys: None }
    }

    pub fn of_decision(number: i64, decision: Decision) -> Self {
        let kind = if matches!(decision, Decision::Merge(_)) { EntryKind::Merge } else { EntryKind::Part };
        let keys = Some(decision.keys().map(u32::cast_signed));
        Self { number, kind, import_id: None, is_undone: false, packed: None, keys }
    }

    /// The same, but deciding nothing.
    pub fn voided(self) -> Self {
        Self { keys: None, ..self }
    }

    pub fn decision(&self) -> Option<Decision> {
        let keys = self.keys?.map(i32::cast_unsigned);
        Some(if self.kind == EntryKind::Merge { Decision::Merge(keys) } else { Decision::Part(keys) })
    }
}

pub async fn head(change: &mut Change) -> Result<Head> {
    let query = sqlx::query_as("select * from station_journals where system_id = $1").bind(change.system.id);
    Ok(query.fetch_optional(change.db()).await?.unwrap_or_default())
}

/// Without `digests`, the stored ones stay.
pub async fn set_head(
    change: &mut Change,
    next_number: i64,
    next_key: u32,
    digests: Option<Vec<u8>>,
) -> Result<()> {
    let query = sqlx::query(
        "insert into station_journals values ($1, $2, $3, coalesce($4, ''::bytea)) on conflict (system_id) do update
         set next_number = $2, next_key = $3, digests = coalesce($4, station_journals.digests)",
    );
    let query = query.bind(change.system.id).bind(next_number).bind(next_key.cast_signed()).bind(digests);
    query.execute(change.db()).await?;
    Ok(())
}

/// Adds an entry, or replaces the one of its number.
pub async fn put(change: &mut Change, entry: Entry) -> Result<()> {
    let query = sqlx::query(
        "insert into station_entries values ($1, $2, $3, $4, $5, $6)
         on conflict (system_id, number) do update set packed = $5, keys = $6",
    );
    let query = query.bind(change.system.id).bind(entry.number).bind(entry.kind).bind(entry.import_id);
    query.bind(entry.packed).bind(entry.keys).execute(change.db()).await?;
    Ok(())
}

/// Oldest first.
pub async fn entries(change: &mut Change, numbers: Range<i64>) -> Result<Vec<Entry>> {
    let query = sqlx::query_as(
        "select *, coalesce((select undone_at is not null from imports where id = import_id), false) as is_undone
         from station_entries where system_id = $1 and number >= $2 and number < $3 order by number",
    );
    Ok(query.bind(change.system.id).bind(numbers.start).bind(numbers.end).fetch_all(change.db()).await?)
}

/// The number of an import's entry. One from before there was a journal has none.
pub async fn number_of(change: &mut Change, import_id: i64) -> Result<Option<i64>> {
    let query = sqlx::query_scalar("select number from station_entries where import_id = $1");
    Ok(query.bind(import_id).fetch_optional(change.db()).await?)
}

/// The last checkpoint at or before an entry, with its number.
pub async fn checkpoint_before(change: &mut Change, number: i64) -> Result<Option<(i64, Register)>> {
    let system_id = change.system.id;
    let query = sqlx::query_scalar(
        "select max(number) from station_checkpoints where system_id = $1 and number <= $2",
    );
    let number: Option<i64> = query.bind(system_id).bind(number).fetch_one(change.db()).await?;
    let Some(number) = number else { return Ok(None) };
    let query = sqlx::query(select_stations!(
        "from jsonb_populate_recordset(null::stations,
             (select stations from station_checkpoints where system_id = $1 and number = $2))"
    ));
    Ok(Some((number, register(&query.bind(system_id).bind(number).fetch_all(change.db()).await?)?)))
}

/// Replaces the checkpoint of this number, or just removes it.
pub async fn set_checkpoint(change: &mut Change, number: i64, register: Option<&Register>) -> Result<()> {
    let system_id = change.system.id;
    let query = sqlx::query("delete from station_checkpoints where system_id = $1 and number = $2");
    query.bind(system_id).bind(number).execute(change.db()).await?;
    if let Some(register) = register {
        let rows: Vec<_> =
            (0..register.rows.len()).map(|ordinal| Columns::new(register, ordinal, None)).collect();
        let query = sqlx::query("insert into station_checkpoints values ($1, $2, $3)");
        query.bind(system_id).bind(number).bind(Json(rows)).execute(change.db()).await?;
    }
    Ok(())
}

/// What the standing imports without an entry said about one UTC day: whether as records, and the packed day.
pub async fn earlier_days(change: &mut Change, day: i32) -> Result<Vec<(bool, Vec<u8>)>> {
    let query = sqlx::query_as(
        "select source = 'records', packed from import_days
         where system_id = $1 and source in ('records', 'trips', 'tallies') and day = $2
         and not exists (select from station_entries where station_entries.import_id = import_days.import_id)",
    );
    Ok(query.bind(change.system.id).bind(day).fetch_all(change.db()).await?)
}

/// The UTC days that the standing imports without an entry said something about.
pub async fn days_before_journal(change: &mut Change) -> Result<Vec<i32>> {
    let query = sqlx::query_scalar(
        "select distinct day from import_days where system_id = $1
         and not exists (select from station_entries where station_entries.import_id = import_days.import_id)",
    );
    Ok(query.bind(change.system.id).fetch_all(change.db()).await?)
}

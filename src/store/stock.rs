//! Bikes and docks, as feeds report them.

use dockcast_domain::time::{Clock, Hour, Span};
use dockcast_files::{Docks, Poll, StationStatus};
use jiff::Timestamp;
use sqlx::{FromRow, PgExecutor, PgPool};

use super::{Change, Stamp};
use crate::error::Result;

/// What a station's reports have shown of its docks.
#[derive(Clone, Copy, Debug, PartialEq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "kebab-case")]
pub enum DocksSeen {
    /// It has docks, and counts them.
    Free,
    /// It has held bikes, and never shown a free dock.
    NoneFree,
    /// The feed gives no number for them.
    Uncounted,
}

impl DocksSeen {
    fn of(report: &StationStatus) -> Option<Self> {
        match report.docks {
            Docks::Free(0) => (report.bikes > Some(0)).then_some(Self::NoneFree),
            Docks::Free(_) | Docks::Unreadable => Some(Self::Free),
            Docks::Uncounted => report.bikes.map(|_| Self::Uncounted),
        }
    }
}

/// One report of a station.
#[derive(Clone, FromRow)]
pub struct Stock {
    pub feed_id: String,
    /// `None` if it never reported.
    pub reported_at: Option<Stamp>,
    /// When the feed last showed this report.
    pub listed_at: Stamp,
    pub bikes: Option<i32>,
    pub docks: Option<i32>,
    pub installed: bool,
    pub renting: bool,
    pub accepting: bool,
    pub docks_seen: Option<DocksSeen>,
}

/// Keeps each station's newest report, overall and within its hour. Where a report has no time of its own to be
/// compared by, the newer poll wins.
pub async fn record(change: &mut Change, poll: &Poll) -> Result<()> {
    fn column<'a, T>(poll: &'a Poll, field: impl Fn(&'a StationStatus) -> T) -> Vec<T> {
        poll.stations.iter().map(field).collect()
    }
    let clock = change.system.clock()?;
    let free = |docks| if let Docks::Free(free) = docks { Some(free.cast_signed()) } else { None };
    sqlx::query(
        "with reports as (
             select *, to_timestamp(second) as reported_at
             from unnest($3::text[], $4::bigint[], $5::int[], $6::int[], $7::int[], $8::bool[], $9::bool[], $10::bool[],
                     $11::bool[], $12::text[])
                 as report (feed_id, second, hour, bikes, docks, installed, renting, accepting, own_time, docks_seen)
         ), latest as (
             insert into stock (system_id, feed_id, reported_at, bikes, docks, installed, renting, accepting,
                 listed_at, own_time, docks_seen)
             select $1, feed_id, reported_at, bikes, docks, installed, renting, accepting,
                 to_timestamp($2::bigint), own_time, docks_seen
             from reports
             on conflict (system_id, feed_id) do update set
                 (reported_at, bikes, docks, installed, renting, accepting, listed_at, own_time) =
                     (excluded.reported_at, excluded.bikes, excluded.docks, excluded.installed, excluded.renting,
                      excluded.accepting, excluded.listed_at, excluded.own_time),
                 docks_seen = case when stock.docks_seen = 'free' and excluded.docks_seen = 'none-free' then 'free'
                     else coalesce(excluded.docks_seen, stock.docks_seen) end
             where case when stock.own_time and excluded.reported_at <> stock.reported_at
                 then excluded.reported_at > stock.reported_at
                 else stock.listed_at is null or excluded.listed_at >= stock.listed_at end
         )
         insert into stock_history (system_id, feed_id, hour, reported_at, bikes, docks, installed, renting, accepting)
         select $1, feed_id, hour, reported_at, bikes, docks, installed, renting, accepting
         from reports where reported_at is not null and bikes is not null
         on conflict (system_id, feed_id, hour) do update set
             (reported_at, bikes, docks, installed, renting, accepting) = (excluded.reported_at, excluded.bikes,
                 excluded.docks, excluded.installed, excluded.renting, excluded.accepting)
         where excluded.reported_at > stock_history.reported_at
             -- A station that falls silent must not cost its hour the last true report.
             and (excluded.bikes = 0 and excluded.docks = 0 and stock_history.docks > 0) is not true",
    )
    .bind(change.system.id)
    .bind(poll.updated.as_second())
    .bind(column(poll, |report| report.id.as_str()))
    .bind(column(poll, |report| report.reported.map(Timestamp::as_second)))
    .bind(column(poll, |report| report.reported.map(|at| clock.hour_at(at))))
    .bind(column(poll, |report| report.bikes.map(u32::cast_signed)))
    .bind(column(poll, |report| free(report.docks)))
    .bind(column(poll, |report| report.installed))
    .bind(column(poll, |report| report.renting))
    .bind(column(poll, |report| report.returning))
    .bind(column(poll, |report| report.own_time))
    .bind(column(poll, DocksSeen::of))
    .execute(change.db())
    .await?;
    Ok(())
}

/// When a station was last heard of, and whether it was on the street.
#[derive(FromRow)]
pub struct LastHeard {
    pub feed_id: String,
    /// When it reported or, if it never has, when the feed showed it.
    pub at: Stamp,
    pub has_reported: bool,
    pub installed: bool,
}

/// Oldest report first.
pub async fn latest(db: impl PgExecutor<'_>, system_id: i32) -> Result<Vec<LastHeard>> {
    let query = sqlx::query_as(
        "select feed_id, coalesce(reported_at, listed_at) as at, reported_at is not null as has_reported, installed
         from stock where system_id = $1 order by reported_at nulls first, feed_id",
    );
    Ok(query.bind(system_id).fetch_all(db).await?)
}

/// The last report at or before `until` under each id, or each of `ids`, oldest first. That the feed repeated it
/// after `until` is not told.
pub async fn as_of(
    pool: &PgPool,
    system_id: i32,
    ids: Option<&[String]>,
    clock: &Clock,
    until: Timestamp,
) -> Result<Vec<Stock>> {
    let query = sqlx::query_as(
        "with chosen as (
             select *, coalesce(reported_at, listed_at) <= to_timestamp($3::bigint) as is_known
             from stock where system_id = $1 and ($2::text[] is null or feed_id = any($2))
         )
         select feed_id, reported_at,
             case when listed_at <= to_timestamp($3::bigint) then listed_at else reported_at end as listed_at,
             bikes, docks, installed, renting, accepting, docks_seen
         from chosen where is_known
         union all
         select chosen.feed_id, past.reported_at, past.reported_at,
             past.bikes, past.docks, past.installed, past.renting, past.accepting, docks_seen
         from chosen cross join lateral (
             select * from stock_history
             where system_id = $1 and feed_id = chosen.feed_id and hour <= $4 and reported_at <= to_timestamp($3::bigint)
             order by hour desc limit 1
         ) as past
         where not is_known
         order by reported_at nulls first, feed_id",
    );
    Ok(query
        .bind(system_id)
        .bind(ids)
        .bind(until.as_second())
        .bind(clock.hour_at(until))
        .fetch_all(pool)
        .await?)
}

/// The last report of an hour.
#[derive(FromRow)]
pub struct PastReport {
    pub hour: Hour,
    pub reported_at: Stamp,
    pub bikes: i32,
    pub docks: Option<i32>,
}

/// Each hour's last report under any of a station's ids, while it was installed.
pub async fn history(pool: &PgPool, system_id: i32, ids: &[String], span: Span) -> Result<Vec<PastReport>> {
    let query = sqlx::query_as(
        "select distinct on (hour) hour, reported_at, bikes, docks from stock_history
         where system_id = $1 and feed_id = any($2) and hour >= $3 and hour < $4 and installed
         order by hour, reported_at desc",
    );
    Ok(query.bind(system_id).bind(ids).bind(span.from).bind(span.to).fetch_all(pool).await?)
}

/// Keeps, by id, whether a feed or an import says that a station is virtual or has valet service.
pub async fn mark_dockless(
    change: &mut Change,
    import_id: Option<i64>,
    (ids, dockless): (Vec<&str>, Vec<bool>),
) -> Result<()> {
    let query = sqlx::query(
        "insert into dockless_stations (system_id, feed_id, import_id, dockless)
         select $1, feed_id, $2, dockless from unnest($3::text[], $4::bool[]) as listed (feed_id, dockless)
         where dockless or feed_id in (select feed_id from dockless_stations where system_id = $1)
         on conflict (system_id, feed_id, import_id) do update set dockless = excluded.dockless
         where dockless_stations.dockless <> excluded.dockless",
    );
    query.bind(change.system.id).bind(import_id).bind(ids).bind(dockless).execute(change.db()).await?;
    Ok(())
}

/// The ids of the stations that are virtual, or have valet service.
pub async fn dockless(pool: &PgPool, system_id: i32) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "select feed_id from (
             select distinct on (feed_id) feed_id, dockless
             from dockless_stations as marks left join imports on imports.id = marks.import_id
             where marks.system_id = $1 and undone_at is null order by feed_id, import_id desc nulls first
         ) as winners where dockless",
    );
    Ok(query.bind(system_id).fetch_all(pool).await?)
}

//! Bikes and docks, as feeds report them.

use dockcast_domain::time::{Hour, Span};
use dockcast_files::StationStatus;
use sqlx::{FromRow, PgExecutor, PgPool};

use super::{Change, Stamp};
use crate::error::Result;

#[derive(Clone, FromRow)]
pub struct Stock {
    pub feed_id: String,
    pub reported_at: Stamp,
    pub bikes: i32,
    pub docks: Option<i32>,
    pub installed: bool,
    pub renting: bool,
    pub accepting: bool,
}

/// Keeps each station's newest report, overall and within its hour.
pub async fn record(change: &mut Change, reports: &[StationStatus]) -> Result<()> {
    fn column<'a, T>(reports: &'a [StationStatus], field: impl Fn(&'a StationStatus) -> T) -> Vec<T> {
        reports.iter().map(field).collect()
    }
    let clock = change.system.clock()?;
    sqlx::query(
        "with reports as (
             select *, to_timestamp(second) as reported_at
             from unnest($2::text[], $3::bigint[], $4::int[], $5::int[], $6::int[], $7::bool[], $8::bool[], $9::bool[])
                 as report (feed_id, second, hour, bikes, docks, installed, renting, accepting)
         ), latest as (
             insert into stock
             select $1, feed_id, reported_at, bikes, docks, installed, renting, accepting from reports
             on conflict (system_id, feed_id) do update set
                 (reported_at, bikes, docks, installed, renting, accepting) = (excluded.reported_at, excluded.bikes,
                     excluded.docks, excluded.installed, excluded.renting, excluded.accepting)
             where excluded.reported_at >= stock.reported_at
         )
         insert into stock_history select $1, feed_id, hour, reported_at, bikes, docks from reports where installed
         on conflict (system_id, feed_id, hour) do update set
             (reported_at, bikes, docks) = (excluded.reported_at, excluded.bikes, excluded.docks)
         where excluded.reported_at > stock_history.reported_at",
    )
    .bind(change.system.id)
    .bind(column(reports, |report| report.id.as_str()))
    .bind(column(reports, |report| report.reported.as_second()))
    .bind(column(reports, |report| clock.hour_at(report.reported)))
    .bind(column(reports, |report| report.bikes.cast_signed()))
    .bind(column(reports, |report| report.docks.map(u32::cast_signed)))
    .bind(column(reports, |report| report.installed))
    .bind(column(reports, |report| report.renting))
    .bind(column(reports, |report| report.returning))
    .execute(change.db())
    .await?;
    Ok(())
}

/// Oldest report first.
pub async fn latest(db: impl PgExecutor<'_>, system_id: i32) -> Result<Vec<Stock>> {
    let query = sqlx::query_as("select * from stock where system_id = $1 order by reported_at, feed_id");
    Ok(query.bind(system_id).fetch_all(db).await?)
}

/// The hour, bikes and docks of each hour's last report under any of a station's ids.
pub async fn history(
    pool: &PgPool,
    system_id: i32,
    ids: &[String],
    span: Span,
) -> Result<Vec<(Hour, i32, Option<i32>)>> {
    let query = sqlx::query_as(
        "select distinct on (hour) hour, bikes, docks from stock_history
         where system_id = $1 and feed_id = any($2) and hour >= $3 and hour < $4 order by hour, reported_at desc",
    );
    Ok(query.bind(system_id).bind(ids).bind(span.from).bind(span.to).fetch_all(pool).await?)
}

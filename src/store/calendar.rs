//! Uploaded holidays and events.

use dockcast_domain::{calendar::CalendarDay, time::Hour};
use jiff::civil::Date;
use sqlx::PgPool;

use super::Change;
use crate::error::{Error, Result};

pub async fn add(change: &mut Change, import_id: i64, days: &[CalendarDay]) -> Result<()> {
    change.outdates(Hour::MIN);
    sqlx::query(
        "insert into calendar_days (system_id, import_id, date, kind, name)
         select $1, $2, * from unnest($3::text[]::date[], $4::text[], $5::text[])",
    )
    .bind(change.system.id)
    .bind(import_id)
    .bind(days.iter().map(|day| day.date.to_string()).collect::<Vec<_>>())
    .bind(days.iter().map(|day| day.kind.as_str()).collect::<Vec<_>>())
    .bind(days.iter().map(|day| day.name.as_str()).collect::<Vec<_>>())
    .execute(change.db())
    .await?;
    Ok(())
}

/// The uploaded days from `first` to `last`, both included.
pub async fn list(pool: &PgPool, system_id: i32, first: Date, last: Date) -> Result<Vec<CalendarDay>> {
    let query = sqlx::query_as(
        "select distinct on (date) to_char(date, 'YYYY-MM-DD'), kind, name from calendar_days
         where system_id = $1 and date between $2::date and $3::date order by date, import_id desc",
    );
    let rows: Vec<(String, String, String)> =
        query.bind(system_id).bind(first.to_string()).bind(last.to_string()).fetch_all(pool).await?;
    let day = |(date, kind, name): (String, String, String)| {
        let kind =
            kind.parse().map_err(|_| Error::internal(format!("a calendar day has the kind {kind:?}")))?;
        Ok(CalendarDay { date: date.parse().map_err(Error::internal)?, kind, name })
    };
    rows.into_iter().map(day).collect()
}

pub async fn remove(change: &mut Change, import_id: i64) -> Result<()> {
    change.outdates(Hour::MIN);
    sqlx::query("delete from calendar_days where import_id = $1")
        .bind(import_id)
        .execute(change.db())
        .await?;
    Ok(())
}

//! Times in which a feed said that a station gave out, or took in, no bikes.

use dockcast_domain::time::{Hour, Span};
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgExecutor};
use utoipa::ToSchema;

use super::Change;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Flow {
    Departures,
    Arrivals,
}

#[derive(Clone, Debug, PartialEq, FromRow)]
pub struct FeedClosure {
    pub feed_id: String,
    pub flow: Flow,
    pub from_hour: Hour,
    /// The end of the last hour in which it was seen closed.
    pub to_hour: Hour,
    /// It has not been seen open since.
    pub ongoing: bool,
    /// Where it began as one did the day before: the hour at which that one ended, a day later.
    pub usual_end: Option<Hour>,
}

impl FeedClosure {
    pub fn span(&self) -> Span {
        Span::new(self.from_hour, self.to_hour)
    }

    /// Whether it is only the station's daily closing time, so far. Such hours are learnt like any other.
    pub fn is_daily(&self) -> bool {
        self.usual_end.is_some_and(|end| self.to_hour <= end + DAILY_SLACK)
    }
}

/// Hours by which a daily closure may start or end otherwise than the day before.
pub const DAILY_SLACK: Hour = 2;

/// Those that are ongoing, or lasted past `since`. Earliest first.
pub async fn list(db: impl PgExecutor<'_>, system_id: i32, since: Hour) -> Result<Vec<FeedClosure>> {
    let query = sqlx::query_as(
        "select * from feed_closures where system_id = $1 and (ongoing or to_hour > $2) order by from_hour, feed_id, flow",
    );
    Ok(query.bind(system_id).bind(since).fetch_all(db).await?)
}

/// Deletes the rows `old`, and adds the rows `new`. Nothing before `changed_from` differs between them.
pub async fn replace(
    change: &mut Change,
    old: &[FeedClosure],
    new: &[FeedClosure],
    changed_from: Hour,
) -> Result<()> {
    change.outdates(changed_from);
    fn column<'a, T>(rows: &'a [FeedClosure], field: impl Fn(&'a FeedClosure) -> T) -> Vec<T> {
        rows.iter().map(field).collect()
    }
    let keyed = |statement: &'static str, rows: &[FeedClosure], system_id: i32| {
        (sqlx::query(statement).bind(system_id))
            .bind(column(rows, |row| row.feed_id.as_str()))
            .bind(column(rows, |row| row.flow))
            .bind(column(rows, |row| row.from_hour))
    };
    let delete = "delete from feed_closures where system_id = $1
         and (feed_id, flow, from_hour) in (select * from unnest($2::text[], $3::text[], $4::int[]))";
    keyed(delete, old, change.system.id).execute(change.db()).await?;
    let insert =
        "insert into feed_closures (system_id, feed_id, flow, from_hour, to_hour, ongoing, usual_end)
         select $1, * from unnest($2::text[], $3::text[], $4::int[], $5::int[], $6::bool[], $7::int[])";
    keyed(insert, new, change.system.id)
        .bind(column(new, |row| row.to_hour))
        .bind(column(new, |row| row.ongoing))
        .bind(column(new, |row| row.usual_end))
        .execute(change.db())
        .await?;
    Ok(())
}

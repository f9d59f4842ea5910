//! The rows of polls, and the one sequence that all sources merge into.

use std::collections::BTreeMap;

use dockcast_domain::time::Hour;
use foldhash::HashMap;
use sqlx::{FromRow, PgConnection, PgExecutor};

use super::packed::{PackedPoll, Poll, Run};
use crate::{compute, error::Result, store::Change};

/// A batch has as many hours as make this many station-hours, and at least one. That bounds its memory.
const STATION_HOURS_A_BATCH: usize = 4000;

/// The hour by which a poll is stored. It is no local hour, so a change of time zone moves no poll.
pub fn utc_hour(second: i64) -> Hour {
    (second - 1).div_euclid(3600) as Hour
}

/// Polls of one UTC hour, ready to be stored.
pub struct NewRow {
    /// The times of the first and the last.
    pub seconds: [u32; 2],
    pub polls: Vec<PackedPoll>,
}

pub async fn insert(change: &mut Change, import_id: Option<i64>, row: NewRow) -> Result<()> {
    let query = sqlx::query(
        "insert into stock_polls (system_id, utc_hour, import_id, first_second, last_second, packed)
         values ($1, $2, $3, $4, $5, $6)",
    );
    let [first, last] = row.seconds.map(i64::from);
    let query = query.bind(change.system.id).bind(utc_hour(first)).bind(import_id).bind(first).bind(last);
    query.bind(postcard::to_stdvec(&row.polls)?).execute(change.db()).await?;
    Ok(())
}

/// The live polls that one at `second` would follow.
pub async fn live_rows(change: &mut Change, second: u32) -> Result<Vec<Vec<u8>>> {
    let query = sqlx::query_scalar(
        "select packed from stock_polls where system_id = $1 and utc_hour = $2 and import_id is null order by id",
    );
    Ok(query.bind(change.system.id).bind(utc_hour(second.into())).fetch_all(change.db()).await?)
}

/// Returns the times of the first and the last poll that went.
pub async fn delete_import(change: &mut Change, import_id: i64) -> Result<Option<[i64; 2]>> {
    let query = sqlx::query_scalar(
        "with gone as (delete from stock_polls where import_id = $1 returning first_second, last_second)
         select array[min(first_second), max(last_second)] from gone having count(*) > 0",
    );
    Ok(query.bind(import_id).fetch_optional(change.db()).await?)
}

/// The systems that have polls which were stored over `days` ago.
pub async fn systems_with_old(db: impl PgExecutor<'_>, days: u16) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "select slug from systems
         where id in (select system_id from stock_polls where stored_at < now() - $1 * interval '1 day')",
    );
    Ok(query.bind(i32::from(days)).fetch_all(db).await?)
}

/// As `delete_import`, for what was stored over `days` ago. Rows that rest on each other go together.
/// The newest hour stays, so that a feed which has stopped still shows its last reports, with their age.
pub async fn delete_old(change: &mut Change, days: u16) -> Result<Option<[i64; 2]>> {
    let query = sqlx::query_scalar(
        "with old as (
             select utc_hour, import_id from stock_polls where system_id = $1
                 and utc_hour < (select max(utc_hour) from stock_polls where system_id = $1)
             group by 1, 2 having max(stored_at) < now() - $2 * interval '1 day'
         ), gone as (
             delete from stock_polls as polls using old
             where system_id = $1 and polls.utc_hour = old.utc_hour and polls.import_id is not distinct from old.import_id
             returning first_second, last_second
         )
         select array[min(first_second), max(last_second)] from gone having count(*) > 0",
    );
    Ok(query.bind(change.system.id).bind(i32::from(days)).fetch_optional(change.db()).await?)
}

/// The time of the newest poll.
pub async fn last_second(db: impl PgExecutor<'_>, system_id: i32) -> Result<Option<i64>> {
    let query = sqlx::query_scalar(
        "select max(last_second) from stock_polls
         where system_id = $1 and utc_hour = (select max(utc_hour) from stock_polls where system_id = $1)",
    );
    Ok(query.bind(system_id).fetch_one(db).await?)
}

/// The first `count` UTC hours that may have a poll after `after`, and at or before `until`.
pub async fn utc_hours(
    db: impl PgExecutor<'_>,
    system_id: i32,
    [after, until]: [i64; 2],
    count: usize,
) -> Result<Vec<Hour>> {
    let query = sqlx::query_scalar(
        "select distinct utc_hour from stock_polls
         where system_id = $1 and utc_hour between $2 and $3 and last_second > $4 and first_second <= $5
         order by utc_hour limit $6",
    );
    let query = query.bind(system_id).bind(utc_hour(after + 1)).bind(utc_hour(until));
    Ok(query.bind(after).bind(until).bind(count as i64).fetch_all(db).await?)
}

#[derive(FromRow)]
struct StoredRow {
    utc_hour: Hour,
    import_id: Option<i64>,
    packed: Vec<u8>,
}

/// The polls of a stretch of time, read a batch at a time.
pub struct Polls {
    system_id: i32,
    /// Those that are left lie after the first of these Unix times, and at or before the second.
    seconds: [i64; 2],
    hours_a_batch: usize,
}

/// Some hours of polls, still packed.
pub struct Batch {
    rows: Vec<StoredRow>,
    seconds: [i64; 2],
}

impl Polls {
    /// Those after `after`, and at or before `until`, in a system with this many keys.
    pub fn between(system_id: i32, keys: usize, after: i64, until: i64) -> Self {
        let seconds = [after, until].map(|second| second.clamp(0, u32::MAX.into()));
        Self { system_id, seconds, hours_a_batch: (STATION_HOURS_A_BATCH / keys.max(1)).max(1) }
    }

    /// The next batch, if any is left.
    pub async fn next(&mut self, db: &mut PgConnection) -> Result<Option<Batch>> {
        let hours = utc_hours(&mut *db, self.system_id, self.seconds, self.hours_a_batch).await?;
        let Some(&last) = hours.last() else { return Ok(None) };
        let query = sqlx::query_as(
            "select utc_hour, import_id, packed from stock_polls
             where system_id = $1 and utc_hour between $2 and $3 order by utc_hour, id",
        );
        let rows = query.bind(self.system_id).bind(hours[0]).bind(last).fetch_all(db).await?;
        let batch = Batch { rows, seconds: self.seconds };
        self.seconds[0] = (i64::from(last) + 1) * 3600;
        Ok(Some(batch))
    }

    /// Shows `take` every poll in turn, off the async threads.
    pub async fn fold<State: Send + 'static>(
        mut self,
        db: &mut PgConnection,
        mut state: State,
        take: impl Fn(&mut State, &Poll) + Copy + Send + 'static,
    ) -> Result<State> {
        while let Some(batch) = self.next(db).await? {
            state =
                compute::briefly(move || batch.each(|poll| take(&mut state, poll)).map(|()| state)).await??;
        }
        Ok(state)
    }
}

impl Batch {
    /// Shows `take` its polls, earliest first. Those of one time are one poll, in which the later stored report wins.
    pub fn each(&self, mut take: impl FnMut(&Poll)) -> Result<()> {
        let [after, until] = self.seconds;
        for rows in self.rows.chunk_by(|a, b| a.utc_hour == b.utc_hour) {
            let (mut runs, mut merged) = (HashMap::<_, Run>::default(), BTreeMap::<u32, Vec<_>>::new());
            for row in rows {
                runs.entry(row.import_id).or_default().unpack(&row.packed, |second, run| {
                    if (after + 1..=until).contains(&second.into()) {
                        let (reports, mut later) = (merged.entry(second).or_default(), run.reports());
                        reports
                            .iter_mut()
                            .zip(&mut later)
                            .for_each(|(report, later)| *report = later.or(*report));
                        reports.extend(later);
                    }
                })?;
            }
            merged.into_iter().for_each(|(second, reports)| take(&Poll { second, reports }));
        }
        Ok(())
    }
}

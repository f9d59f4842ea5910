//! Adds polls to the history, and takes them out.

use dockcast_domain::time::Hour;
use dockcast_files::{StatusPolls, StockReport};
use sqlx::PgPool;

use super::{
    hours, ids,
    packed::{Poll, Run},
    polls,
    polls::{NewRow, utc_hour},
    reading,
};
use crate::{
    compute,
    error::{Error, Result},
    store::Change,
};

/// Puts the reports of stations with these `keys` in their places among `count`.
fn by_key(
    second: u32,
    reports: impl Iterator<Item = Option<StockReport>>,
    (keys, count): &(Vec<usize>, usize),
) -> Poll {
    let mut poll = Poll { second, reports: vec![None; *count] };
    keys.iter().zip(reports).for_each(|(&key, report)| poll.reports[key] = report);
    poll
}

/// Adds a poll of a feed. One that only repeats the last, time and all, changes nothing.
pub async fn record(change: &mut Change, poll: &dockcast_files::Poll) -> Result<()> {
    let ids: Vec<_> = poll.stations.iter().map(|station| station.id.as_str()).collect();
    let (keys, second) = (ids::keys(change, &ids).await?, poll.updated.as_second() as u32);
    let poll = by_key(second, poll.stations.iter().map(|station| Some(station.into())), &keys);
    let rows = polls::live_rows(change, second).await?;
    let work = compute::briefly(move || {
        let mut run = Run::default();
        rows.iter().try_for_each(|row| run.unpack(row, |_, _| {}))?;
        Ok::<_, Error>(run.pack_if_new(&poll))
    });
    let Some(packed) = work.await?? else { return Ok(()) };
    polls::insert(change, None, NewRow { seconds: [second; 2], polls: vec![packed] }).await?;
    hours::follow(change, [second.into(); 2]).await
}

/// Adds an upload's polls, whose stations have these `ids`.
pub async fn add(change: &mut Change, import_id: i64, ids: &[&str], upload: StatusPolls) -> Result<()> {
    let keys = ids::keys(change, ids).await?;
    let mut left = upload.map(move |(second, reports)| by_key(second, reports.into_iter(), &keys)).peekable();
    let mut changed = None;
    loop {
        let row;
        (row, left) = compute::briefly(move || (pack_hour(&mut left), left)).await?;
        let Some(row) = row else { break };
        changed.get_or_insert(row.seconds)[1] = row.seconds[1];
        polls::insert(change, Some(import_id), row).await?;
    }
    match changed {
        Some(seconds) => hours::follow(change, seconds.map(i64::from)).await,
        None => Ok(()),
    }
}

/// Packs the next UTC hour that has polls.
fn pack_hour(polls: &mut std::iter::Peekable<impl Iterator<Item = Poll>>) -> Option<NewRow> {
    let (first, mut run) = (polls.peek()?.second, Run::default());
    let mut row = NewRow { seconds: [first; 2], polls: Vec::new() };
    while let Some(poll) = polls.next_if(|poll| utc_hour(poll.second.into()) == utc_hour(first.into())) {
        row.seconds[1] = poll.second;
        row.polls.push(run.pack(&poll));
    }
    Some(row)
}

/// Takes an import's polls out, with the keys that only it needed.
pub async fn remove(change: &mut Change, import_id: i64) -> Result<()> {
    let Some(seconds) = polls::delete_import(change, import_id).await? else { return Ok(()) };
    hours::follow(change, seconds).await?;
    let system_id = change.system.id;
    let latest = reading::up_to(change.db(), system_id, Hour::MAX, i64::MAX).await?;
    ids::truncate(change, latest.0.len()).await
}

/// Deletes the polls that were stored over `days` ago.
pub async fn prune(pool: &PgPool, days: u16) -> Result<()> {
    for slug in polls::systems_with_old(pool, days).await? {
        let mut change = Change::begin(pool, &slug, "").await?;
        if let Some(seconds) = polls::delete_old(&mut change, days).await? {
            hours::follow(&mut change, seconds).await?;
            change.commit().await?;
        }
    }
    Ok(())
}

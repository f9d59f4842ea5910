//! What is asked of the history: last reports, a station's hours, and digests.

use std::collections::BTreeMap;

use dockcast_domain::time::{Clock, Hour, Span};
use dockcast_model::feed::HourDigest;
use jiff::Timestamp;
use sqlx::{PgConnection, PgPool};

use super::{
    hours,
    ids::feed_ids,
    latest::{DocksSeen, Heard, Latest},
    polls,
    polls::Polls,
    summary::{Summariser, Summary, Told},
};
use crate::{
    compute,
    error::{Error, Result},
    store::{Stamp, snapshot, systems::SystemRow},
};

/// One report of a station.
#[derive(Clone)]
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

/// When a station was last heard of, and whether it was on the street.
pub struct LastHeard {
    pub feed_id: String,
    /// When it reported or, if it never has, when the feed showed it.
    pub at: Stamp,
    pub has_reported: bool,
    pub installed: bool,
}

/// The last report of an hour.
pub struct PastReport {
    pub hour: Hour,
    pub reported_at: Stamp,
    pub bikes: i32,
    pub docks: Option<i32>,
}

fn stamp(second: u32) -> Stamp {
    Stamp(Timestamp::constant(second.into(), 0))
}

/// What the polls at or before `until` have shown. `hour` holds that time.
pub(super) async fn up_to(db: &mut PgConnection, system_id: i32, hour: Hour, until: i64) -> Result<Latest> {
    let checkpoint = hours::checkpoint_before(&mut *db, system_id, hour).await?;
    let polls = Polls::between(system_id, checkpoint.latest.0.len(), checkpoint.second.into(), until);
    polls.fold(db, checkpoint.latest, |latest, poll| latest.take(poll, |_, _| {})).await
}

/// Oldest report first.
async fn with_ids(db: &mut PgConnection, system_id: i32, latest: Latest) -> Result<Vec<(String, Heard)>> {
    let ids = feed_ids(db, system_id).await?.into_iter();
    let mut heard: Vec<_> = ids.zip(latest.0).filter_map(|(id, heard)| Some((id, heard?))).collect();
    heard.sort_unstable_by(|(a_id, a), (b_id, b)| (a.report.reported, a_id).cmp(&(b.report.reported, b_id)));
    Ok(heard)
}

/// Oldest report first. `db` is in a snapshot.
pub async fn latest(db: &mut PgConnection, system_id: i32) -> Result<Vec<LastHeard>> {
    let latest = up_to(db, system_id, Hour::MAX, i64::MAX).await?;
    let last_heard = |(feed_id, Heard { report, listed, .. })| LastHeard {
        feed_id,
        at: stamp(report.reported.map_or(listed, u32::from)),
        has_reported: report.reported.is_some(),
        installed: report.installed,
    };
    Ok(with_ids(db, system_id, latest).await?.into_iter().map(last_heard).collect())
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
    let (mut db, second) = (snapshot(pool).await?, until.as_second().clamp(0, u32::MAX.into()));
    let mut latest = up_to(&mut db, system_id, clock.hour_at(until), second).await?;
    // A report reaches the feed some time after it is made, so the next polls are looked through too: those of the
    // UTC hour that has the first of them, and of the hour after it.
    if let [next] = polls::utc_hours(&mut *db, system_id, [second, u32::MAX.into()], 1).await?[..] {
        let later = Polls::between(system_id, latest.0.len(), second, (i64::from(next) + 2) * 3600);
        latest = later.fold(&mut db, latest, move |latest, poll| latest.take_late(poll, second)).await?;
    }
    let mut heard = with_ids(&mut db, system_id, latest).await?;
    db.commit().await?;
    heard.retain(|(id, _)| ids.is_none_or(|ids| ids.contains(id)));
    let stock = |(feed_id, Heard { report, listed, docks_seen })| Stock {
        feed_id,
        reported_at: report.reported.map(|second| stamp(second.get())),
        listed_at: stamp(listed),
        bikes: report.bikes.map(i32::from),
        docks: report.docks.free().map(i32::from),
        installed: report.installed,
        renting: report.renting,
        accepting: report.returning,
        docks_seen,
    };
    Ok(heard.into_iter().map(stock).collect())
}

/// The summary of the newest poll's hour, which is not stored, if `span` has that hour.
async fn last_summary(
    db: &mut PgConnection,
    system: &SystemRow,
    keys: usize,
    span: Span,
) -> Result<Option<Summary>> {
    if !hours::last_hour(&mut *db, system).await?.is_some_and(|hour| span.contains(hour)) {
        return Ok(None);
    }
    let checkpoint = hours::checkpoint_before(&mut *db, system.id, Hour::MAX).await?;
    let polls = Polls::between(system.id, keys, checkpoint.second.into(), i64::MAX);
    let mut summariser =
        polls.fold(db, Summariser::new(system.clock()?, keys, checkpoint), Summariser::take).await?;
    summariser.close();
    Ok(summariser.closed.pop())
}

/// Each hour's last report under any of a station's ids, while it was installed.
pub async fn history(
    pool: &PgPool,
    system: &SystemRow,
    ids: &[String],
    span: Span,
) -> Result<Vec<PastReport>> {
    let (mut db, clock) = (snapshot(pool).await?, system.clock()?);
    let all = feed_ids(&mut *db, system.id).await?;
    let keys: Vec<_> = (0..all.len()).filter(|&key| ids.contains(&all[key])).collect();
    // A report on the hour comes with the hour before, and one from an hour's last minutes may come with the next.
    let polled = Span::new(span.from - 1, span.to + 1);
    let stored = hours::reports(&mut *db, system.id, polled).await?;
    let last = last_summary(&mut db, system, all.len(), polled).await?;
    db.commit().await?;
    compute::briefly(move || {
        let mut by_id = vec![Vec::new(); keys.len()];
        let stored = stored.iter().map(|column| hours::inflate::<Vec<Vec<Told>>>(column));
        for reports in stored.chain(last.map(|last| Ok(last.reports))) {
            let reports = reports?;
            for (lasts, &key) in by_id.iter_mut().zip(&keys) {
                reports.get(key).into_iter().flatten().for_each(|told| told.add_to(lasts, &clock));
            }
        }
        let mut told: Vec<Told> = by_id.concat();
        told.sort_by_key(|told| told.second);
        let past = told.into_iter().filter(|told| told.installed).map(|told| PastReport {
            hour: clock.hour_at_second(told.second.into()),
            reported_at: stamp(told.second),
            bikes: told.bikes.into(),
            docks: told.docks.map(i32::from),
        });
        let by_hour: BTreeMap<_, _> =
            past.filter(|past| span.contains(past.hour)).map(|past| (past.hour, past)).collect();
        Ok(by_hour.into_values().collect())
    })
    .await?
}

/// The digest of each hour of `span` that has a poll, earliest first, for a list of `stations`. `place` tells where
/// in that list an id belongs.
pub async fn digests(
    pool: &PgPool,
    system: &SystemRow,
    span: Span,
    stations: usize,
    place: impl Fn(&str) -> Option<usize>,
) -> Result<Vec<(Hour, HourDigest)>> {
    let mut db = snapshot(pool).await?;
    let places: Vec<_> = feed_ids(&mut *db, system.id).await?.iter().map(|id| place(id)).collect();
    let stored = hours::digests(&mut *db, system.id, span).await?;
    let last = last_summary(&mut db, system, places.len(), span).await?;
    db.commit().await?;
    compute::briefly(move || {
        let stored =
            stored.into_iter().map(|(hour, column)| Ok::<_, Error>((hour, hours::inflate(&column)?)));
        let reindexed =
            |(hour, digest): (Hour, HourDigest)| (hour, digest.reindexed(stations, |key| *places.get(key)?));
        stored
            .chain(last.map(|last| Ok((last.hour, last.digest))))
            .map(|digest| digest.map(reindexed))
            .collect()
    })
    .await?
}

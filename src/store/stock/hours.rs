//! The cache of summaries. It has every hour with a poll except the last, which a live feed changes each minute.

use std::io::{Read, Write};

use dockcast_domain::time::{ACCEPTED, Hour, Span};
use flate2::{Compression, bufread::DeflateDecoder, write::DeflateEncoder};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{PgConnection, PgExecutor, PgPool};

use super::{
    ids::feed_ids,
    polls,
    polls::Polls,
    summary::{Checkpoint, Summariser, Summary, hour_of_poll},
};
use crate::{
    compute,
    error::{Error, Result},
    store::{Change, risk_scores, systems::SystemRow},
};

/// Every hour that a poll can have.
const ALWAYS: Span = Span { from: 0, to: ACCEPTED.to };

/// A summary as it is stored.
struct PackedSummary {
    hour: Hour,
    latest: Vec<u8>,
    reports: Vec<u8>,
    digest: Vec<u8>,
}

impl PackedSummary {
    fn new(Summary { hour, checkpoint, reports, digest }: Summary) -> Result<Self> {
        Ok(Self {
            hour,
            latest: deflate(&checkpoint)?,
            reports: deflate(&reports)?,
            digest: deflate(&digest)?,
        })
    }
}

fn deflate(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(&postcard::to_stdvec(value)?)?;
    Ok(encoder.finish()?)
}

/// Reads any of a summary's columns.
pub fn inflate<T: DeserializeOwned>(column: &[u8]) -> Result<T> {
    let mut bytes = Vec::new();
    DeflateDecoder::new(column).read_to_end(&mut bytes)?;
    Ok(postcard::from_bytes(&bytes)?)
}

/// That of the last stored hour before `hour`.
pub async fn checkpoint_before(db: impl PgExecutor<'_>, system_id: i32, hour: Hour) -> Result<Checkpoint> {
    let query = sqlx::query_scalar(
        "select latest from stock_hours where system_id = $1 and hour < $2 order by hour desc limit 1",
    );
    let stored: Option<Vec<u8>> = query.bind(system_id).bind(hour).fetch_optional(db).await?;
    stored.map_or(Ok(Checkpoint::default()), |stored| inflate(&stored))
}

/// The stored digests of a span, earliest first.
pub async fn digests(db: impl PgExecutor<'_>, system_id: i32, span: Span) -> Result<Vec<(Hour, Vec<u8>)>> {
    let query = sqlx::query_as(
        "select hour, digest from stock_hours where system_id = $1 and hour >= $2 and hour < $3 order by hour",
    );
    Ok(query.bind(system_id).bind(span.from).bind(span.to).fetch_all(db).await?)
}

/// The stored reports of a span, earliest first.
pub async fn reports(db: impl PgExecutor<'_>, system_id: i32, span: Span) -> Result<Vec<Vec<u8>>> {
    let query = sqlx::query_scalar(
        "select reports from stock_hours where system_id = $1 and hour >= $2 and hour < $3 order by hour",
    );
    Ok(query.bind(system_id).bind(span.from).bind(span.to).fetch_all(db).await?)
}

/// The hour of the newest poll.
pub async fn last_hour(db: impl PgExecutor<'_>, system: &SystemRow) -> Result<Option<Hour>> {
    let clock = system.clock()?;
    Ok(polls::last_second(db, system.id).await?.map(|second| hour_of_poll(&clock, second)))
}

/// The hours from `since` on that have a poll after their start, and at or before their end.
pub async fn polled_hours(db: &mut PgConnection, system: &SystemRow, since: Hour) -> Result<Vec<Hour>> {
    let query =
        sqlx::query_scalar("select array(select hour from stock_hours where system_id = $1 and hour >= $2)");
    let mut hours: Vec<Hour> = query.bind(system.id).bind(since).fetch_one(&mut *db).await?;
    hours.extend(last_hour(db, system).await?.filter(|&last| last >= since));
    Ok(hours)
}

/// Follows a change to the polls from the first to the second of these Unix times.
pub async fn follow(change: &mut Change, seconds: [i64; 2]) -> Result<()> {
    let clock = change.system.clock()?;
    let [first, last] = seconds.map(|second| hour_of_poll(&clock, second));
    change.outdates(first);
    risk_scores::forget(change, Span::new(first, last + 1)).await?;
    rewrite(change, Span::new(first, last + 1)).await
}

/// Cuts the polls into the hours of a new time zone.
pub async fn follow_zone(change: &mut Change) -> Result<()> {
    rewrite(change, ALWAYS).await
}

/// Fills the cache of each system for which a migration has left it empty.
pub async fn summarise_all(pool: &PgPool) -> Result<()> {
    let query = sqlx::query_scalar(
        "select slug from systems where not exists (select from stock_hours where system_id = systems.id)
             and exists (select from stock_polls where system_id = systems.id)",
    );
    let slugs: Vec<String> = query.fetch_all(pool).await?;
    for slug in slugs {
        let mut change = Change::begin(pool, &slug, "").await?;
        rewrite(&mut change, ALWAYS).await?;
        if change.outdated_from() < Hour::MAX {
            change.commit().await?;
        }
    }
    Ok(())
}

/// Rewrites the summaries of the `changed` hours, and those after them until one ends as it did before.
async fn rewrite(change: &mut Change, changed: Span) -> Result<()> {
    let (system, clock) = (change.system.clone(), change.system.clock()?);
    let last = last_hour(change.db(), &system).await?.unwrap_or(0);
    for stale in [changed, Span::new(last, Hour::MAX)] {
        let query = sqlx::query("delete from stock_hours where system_id = $1 and hour >= $2 and hour < $3");
        query.bind(system.id).bind(stale.from).bind(stale.to).execute(change.db()).await?;
    }
    let checkpoint = checkpoint_before(change.db(), system.id, changed.from).await?;
    let keys = feed_ids(change.db(), system.id).await?.len();
    let mut polls = Polls::between(system.id, keys, checkpoint.second.into(), clock.start(last).as_second());
    let mut summariser = Summariser::new(clock, keys, checkpoint);
    loop {
        let batch = polls.next(change.db()).await?;
        let is_last = batch.is_none();
        let work = compute::briefly(move || {
            match batch {
                Some(batch) => batch.each(|poll| summariser.take(poll))?,
                None => summariser.close(),
            }
            let packed = summariser.closed.drain(..).map(PackedSummary::new).collect::<Result<Vec<_>>>()?;
            Ok::<_, Error>((packed, summariser))
        });
        let summaries;
        (summaries, summariser) = work.await??;
        for summary in summaries {
            if changed == ALWAYS {
                change.outdates(summary.hour);
            }
            if put(change, summary).await? {
                return Ok(());
            }
        }
        if is_last {
            return Ok(());
        }
    }
}

/// Returns whether the hour had this checkpoint already. A column that is the same is not written again.
async fn put(change: &mut Change, summary: PackedSummary) -> Result<bool> {
    let query = sqlx::query_scalar(
        "with earlier as (select from stock_hours where system_id = $1 and hour = $2 and latest = $3)
         insert into stock_hours as stored values ($1, $2, $3, $4, $5)
         on conflict (system_id, hour) do update set latest = $3,
             reports = case when stored.reports = $4 then stored.reports else $4 end,
             digest = case when stored.digest = $5 then stored.digest else $5 end
         returning exists (select from earlier)",
    );
    let query = query.bind(change.system.id).bind(summary.hour).bind(summary.latest);
    Ok(query.bind(summary.reports).bind(summary.digest).fetch_one(change.db()).await?)
}

//! The durable queue. Leases run on the database's clock, and the attempt number fences each worker's writes.

use dockcast_domain::time::Hour;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::{FromRow, PgPool};
use utoipa::ToSchema;

use super::{Change, Newest, Stamp, audit, notifications::Topic, systems::SystemRow};
use crate::error::{Error, Result};

/// A job fails when this many workers have gone silent on it.
const MAX_CRASHES: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum JobKind {
    Adaptation,
    Evaluation,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum JobState {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(FromRow)]
pub struct Job {
    pub id: i64,
    pub slug: String,
    pub timezone: String,
    pub kind: JobKind,
    pub request: Value,
    pub plan: Value,
    pub state: JobState,
    pub stage: Option<String>,
    pub progress: f32,
    pub attempt: i32,
    pub result: Option<Value>,
    pub error: Option<String>,
    pub created_by: String,
    pub created_at: Stamp,
    pub started_at: Option<Stamp>,
    pub finished_at: Option<Stamp>,
}

pub struct NewJob<'a> {
    pub kind: JobKind,
    /// As the caller sent it, to tell a repeat from another request under the same key.
    pub request: Value,
    pub plan: Value,
    pub idempotency_key: Option<&'a str>,
    pub actor: &'a str,
}

macro_rules! select_jobs {
    ($rest:literal) => {
        concat!("select jobs.*, slug, timezone from jobs join systems on systems.id = system_id ", $rest)
    };
}

pub async fn get(pool: &PgPool, id: i64) -> Result<Job> {
    let job = sqlx::query_as(select_jobs!("where jobs.id = $1")).bind(id).fetch_optional(pool).await?;
    job.ok_or_else(|| Error::NotFound(format!("there is no job {id}")))
}

/// Without plans and results, which can be large.
pub async fn list(pool: &PgPool, slug: Option<&str>, page: Newest) -> Result<Vec<Job>> {
    let query = sqlx::query_as(
        "select jobs.id, slug, timezone, kind, request, 'null'::jsonb as plan, state, stage, progress, attempt,
                null::jsonb as result, error, created_by, created_at, started_at, finished_at
         from jobs join systems on systems.id = system_id
         where ($1::text is null or slug = $1) and ($2::bigint is null or jobs.id < $2)
         order by jobs.id desc limit $3",
    );
    Ok(query.bind(slug).bind(page.before_id).bind(page.limit).fetch_all(pool).await?)
}

pub async fn count_by_state(pool: &PgPool) -> Result<Vec<(String, i64)>> {
    let query = sqlx::query_as(
        "select state, count(id) from unnest('{queued,running,succeeded,failed,cancelled}'::text[]) as states (state)
         left join jobs using (state) group by state",
    );
    Ok(query.fetch_all(pool).await?)
}

/// Queues the job, or returns the one that its idempotency key already started.
pub async fn enqueue(pool: &PgPool, system: &SystemRow, job: NewJob<'_>, max_unfinished: u32) -> Result<Job> {
    let mut transaction = pool.begin().await?;
    // Callers take turns, so that the checks below hold at the insert.
    let turn = sqlx::query("select pg_advisory_xact_lock(hashtext('dockcast jobs'), $1)").bind(system.id);
    turn.execute(&mut *transaction).await?;
    let query = sqlx::query_as(select_jobs!("where system_id = $1 and idempotency_key = $2"));
    let earlier: Option<Job> =
        query.bind(system.id).bind(job.idempotency_key).fetch_optional(&mut *transaction).await?;
    if let Some(earlier) = earlier {
        let refusal =
            Error::Invalid(format!("this Idempotency-Key started job {}, from another request", earlier.id));
        return if (earlier.kind, &earlier.request) == (job.kind, &job.request) {
            Ok(earlier)
        } else {
            Err(refusal)
        };
    }
    let query = sqlx::query_scalar(
        "insert into jobs (system_id, kind, request, plan, idempotency_key, created_by) select $1, $2, $3, $4, $5, $6
         where (select count(*) from jobs where system_id = $1 and state in ('queued', 'running')) < $7 returning id",
    );
    let query =
        query.bind(system.id).bind(job.kind).bind(job.request).bind(job.plan).bind(job.idempotency_key);
    let id: i64 =
        (query.bind(job.actor).bind(i64::from(max_unfinished)).fetch_optional(&mut *transaction).await?)
            .ok_or_else(|| {
                Error::Busy(format!("this system has {max_unfinished} unfinished jobs; wait, or cancel one"))
            })?;
    audit::record(&mut *transaction, Some(&system.slug), job.actor, &format!("queued job {id}")).await?;
    super::notifications::notify(&mut *transaction, Topic::Jobs).await?;
    transaction.commit().await?;
    get(pool, id).await
}

pub async fn cancel(pool: &PgPool, job: &Job, actor: &str) -> Result<()> {
    let mut transaction = pool.begin().await?;
    let query = sqlx::query(
        "update jobs set state = 'cancelled', finished_at = now() where id = $1 and state in ('queued', 'running')",
    );
    if query.bind(job.id).execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::Conflict(format!("job {} has already ended", job.id)));
    }
    audit::record(&mut *transaction, Some(&job.slug), actor, &format!("cancelled job {}", job.id)).await?;
    Ok(transaction.commit().await?)
}

/// Queues again the jobs whose workers have gone silent, or fails them after `MAX_CRASHES`.
pub async fn reap(pool: &PgPool) -> Result<()> {
    let query = sqlx::query(
        "update jobs set crashes = crashes + 1,
             state = case when crashes + 1 < $1 then 'queued' else 'failed' end,
             finished_at = case when crashes + 1 >= $1 then now() end,
             error = case when crashes + 1 >= $1 then format(
                 'its worker crashed or stalled %s times, last in the stage %s', $1, coalesce(stage, 'loading')) end
         where id in (select id from jobs where state = 'running' and lease_until < now() for update skip locked)",
    );
    query.bind(MAX_CRASHES).execute(pool).await?;
    Ok(())
}

pub async fn claim(pool: &PgPool, lease_seconds: u32) -> Result<Option<Job>> {
    let query = sqlx::query_as(
        "update jobs set state = 'running', attempt = attempt + 1, stage = 'loading', progress = 0,
             started_at = now(), lease_until = now() + $1 * interval '1 second'
         from systems
         where systems.id = system_id and jobs.id = (
             select id from jobs as next where state = 'queued' and not (kind = 'adaptation' and exists (
                 select from jobs where system_id = next.system_id and kind = 'adaptation' and state = 'running'))
             order by id limit 1 for update skip locked)
         returning jobs.*, slug, timezone",
    );
    match query.bind(f64::from(lease_seconds)).fetch_optional(pool).await {
        Err(sqlx::Error::Database(error)) if error.constraint() == Some("one_running_adaptation") => Ok(None),
        claimed => Ok(claimed?),
    }
}

macro_rules! update_own_job {
    ($job:expr, $set:literal) => {
        sqlx::query(concat!(
            "update jobs set ",
            $set,
            " where id = $1 and attempt = $2 and state = 'running'"
        ))
        .bind($job.id)
        .bind($job.attempt)
    };
}

/// Renews the lease. False means that the job was cancelled, or given to another worker.
pub async fn heartbeat(
    pool: &PgPool,
    job: &Job,
    stage: &str,
    progress: f32,
    lease_seconds: u32,
) -> Result<bool> {
    let query =
        update_own_job!(job, "stage = $3, progress = $4, lease_until = now() + $5 * interval '1 second'");
    Ok(query.bind(stage).bind(progress).bind(f64::from(lease_seconds)).execute(pool).await?.rows_affected()
        > 0)
}

/// Hands the job back, without counting a crash.
pub async fn release(pool: &PgPool, job: &Job) -> Result<()> {
    update_own_job!(job, "state = 'queued', stage = null, progress = 0").execute(pool).await?;
    super::notifications::notify(pool, Topic::Jobs).await
}

pub async fn fail(pool: &PgPool, job: &Job, reason: &str) -> Result<()> {
    update_own_job!(job, "state = 'failed', finished_at = now(), error = $3")
        .bind(reason)
        .execute(pool)
        .await?;
    Ok(())
}

/// Fails if the job is no longer this worker's, so that the change is dropped with all that it stored.
pub async fn succeed(change: &mut Change, job: &Job, result: &Value) -> Result<()> {
    let query = update_own_job!(
        job,
        "state = 'succeeded', finished_at = now(), stage = null, progress = 1, result = $3"
    );
    if query.bind(result).execute(change.db()).await?.rows_affected() == 0 {
        return Err(Error::Conflict("the job was cancelled, or given to another worker".into()));
    }
    Ok(())
}

pub async fn is_adapting(pool: &PgPool, system_id: i32) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select exists (select from jobs where system_id = $1 and kind = 'adaptation' and state in ('queued', 'running'))",
    );
    Ok(query.bind(system_id).fetch_one(pool).await?)
}

/// Where the target ended in the latest adaptation with default settings whose model was worse than `champion`.
pub async fn last_beaten_challenger(pool: &PgPool, system_id: i32, champion: i64) -> Result<Option<Hour>> {
    let query = sqlx::query_scalar(
        "select max((plan #>> '{target,to}')::integer) from jobs
         where system_id = $1 and kind = 'adaptation' and result #>> '{contest,outcome}' = 'worse'
           and (result #>> '{contest,champion}')::bigint = $2 and result ->> 'method' = 'gen-rotda'
           and coalesce(request ->> 'preset', 'full') = 'full'
           and coalesce(request ->> 'source', request ->> 'target', request ->> 'tuning') is null",
    );
    Ok(query.bind(system_id).bind(champion).fetch_one(pool).await?)
}

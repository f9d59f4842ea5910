//! Queues a job.

use serde::Serialize;

use crate::{
    error::Result,
    history::History,
    server::app::App,
    store,
    store::jobs::{Job, JobKind, NewJob},
};

/// Who asks for a job.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub actor: &'a str,
    pub idempotency_key: Option<&'a str>,
}

pub(super) async fn enqueue(
    app: &App,
    history: &History,
    kind: JobKind,
    (request, plan): (impl Serialize, impl Serialize),
    origin: Origin<'_>,
) -> Result<Job> {
    let (request, plan) = (serde_json::to_value(request)?, serde_json::to_value(plan)?);
    let job = NewJob { kind, request, plan, idempotency_key: origin.idempotency_key, actor: origin.actor };
    let job = store::jobs::enqueue(&app.pool, &history.system, job, app.config.max_queued_jobs).await?;
    app.job_queued.notify_waiters();
    Ok(job)
}

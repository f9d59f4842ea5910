//! Work that runs in the background: queued jobs, schedules and feeds.

pub mod adaptation;
mod dataset;
pub mod evaluation;
pub mod feeds;
pub mod upkeep;
pub mod windows;
pub mod worker;

use serde::Serialize;

use crate::{
    app::App,
    error::Result,
    forecast::View,
    store::{
        jobs::{Job, JobKind, NewJob},
        {self},
    },
};

/// Who asks for a job.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub actor: &'a str,
    pub idempotency_key: Option<&'a str>,
}

async fn enqueue(
    app: &App,
    view: &View,
    kind: JobKind,
    (request, plan): (impl Serialize, impl Serialize),
    origin: Origin<'_>,
) -> Result<Job> {
    let (request, plan) = (serde_json::to_value(request)?, serde_json::to_value(plan)?);
    let job = NewJob { kind, request, plan, idempotency_key: origin.idempotency_key, actor: origin.actor };
    let job = store::jobs::enqueue(&app.pool, &view.system, job, app.config.max_queued_jobs).await?;
    app.job_queued.notify_waiters();
    Ok(job)
}

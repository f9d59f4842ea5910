//! The queue's worker loop.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use tracing::Instrument;

use super::status::Status;
use crate::{
    error::Error,
    server::app::App,
    store,
    store::jobs::{Job, JobKind},
};

const IDLE_POLL: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_millis(100);

/// Works until shutdown, when it hands back the job in hand.
pub async fn work(app: Arc<App>) {
    while !app.shutdown.is_cancelled() {
        let queued = app.job_queued.notified();
        let claim = async {
            store::jobs::reap(&app.pool).await?;
            store::jobs::claim(&app.pool, app.config.lease_seconds).await
        };
        if let Ok(Some(job)) = store::promptly(claim).await {
            let span = tracing::info_span!("job", id = job.id, system = job.slug, attempt = job.attempt);
            attend(&app, &job).instrument(span).await;
        } else {
            app.shutdown.run_until_cancelled(tokio::time::timeout(IDLE_POLL, queued)).await;
        }
    }
}

async fn attend(app: &App, job: &Job) {
    let status = Status::new();
    // However this ends, even by being dropped, the computation stops with it.
    let _stop = status.stop_guard();
    status.reach("loading", 0.0);
    let started = Instant::now();
    let run = async {
        let forecaster = app.systems.latest_forecaster(&job.slug).await?;
        match job.kind {
            JobKind::Adaptation => super::adaptation::run(app, &forecaster, job, &status).await,
            JobKind::Evaluation => super::evaluation::run(app, &forecaster.history, job, &status).await,
        }
    };
    let outcome = tokio::select! {
        biased;
        // A panic fails the job, and not the worker with it.
        outcome = AssertUnwindSafe(run).catch_unwind() => Some(outcome.unwrap_or(Err(Error::Internal))),
        () = hold_lease(app, job, &status) => None,
        () = app.shutdown.cancelled() => Some(Err(Error::Unavailable)),
    };

    // Should one of these writes fail, the lease runs out and the job is queued again.
    let (ending, _) = match outcome {
        Some(Ok(())) => ("succeeded", Ok(())),
        Some(Err(Error::Unavailable)) => {
            // A database that answers but cannot store, with a full disk say, must not be asked again at once.
            app.shutdown.run_until_cancelled(tokio::time::sleep(IDLE_POLL)).await;
            ("handed back", store::promptly(store::jobs::release(&app.pool, job)).await)
        }
        Some(Err(cause)) => {
            tracing::warn!(%cause);
            ("failed", store::promptly(store::jobs::fail(&app.pool, job, &cause.to_string())).await)
        }
        None => ("stopped", Ok(())),
    };
    tracing::info!(seconds = started.elapsed().as_secs_f32(), "{ending}");
    metrics::histogram!("dockcast_job_seconds", "ending" => ending).record(started.elapsed());
}

/// Returns when the job is no longer this worker's.
async fn hold_lease(app: &App, job: &Job, status: &Status) {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        let (stage, progress) = status.reached();
        let renewal = store::jobs::heartbeat(&app.pool, job, stage, progress, app.config.lease_seconds);
        if let Ok(false) = store::promptly(renewal).await {
            return;
        }
    }
}

//! How far a running job has come.

use std::{ops::Range, sync::Arc};

use dockcast_model::{ModelError, Progress};
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuardRef};

use crate::{compute, error::Result};

/// Carries a job's progress to its heartbeat, and a cancellation back to its computation.
pub struct Status {
    reached: Mutex<(&'static str, f32)>,
    stopped: CancellationToken,
    /// The job's, since its computation runs on other threads.
    span: tracing::Span,
}

impl Status {
    /// For the job whose span is the current one.
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            reached: Mutex::default(),
            stopped: CancellationToken::new(),
            span: tracing::Span::current(),
        })
    }

    /// Stops the computation when it is dropped.
    pub fn stop_guard(&self) -> DropGuardRef<'_> {
        self.stopped.drop_guard_ref()
    }

    /// The stage, and the progress from 0 to 1.
    pub fn reached(&self) -> (&'static str, f32) {
        *self.reached.lock()
    }

    pub fn reach(&self, stage: &'static str, progress: f32) {
        let mut reached = self.reached.lock();
        if reached.0 != stage {
            tracing::debug!(parent: &self.span, stage, "reached a stage");
        }
        *reached = (stage, progress.max(reached.1));
    }

    /// Runs model code in the background. Its progress from 0 to 1 fills `part` of the job's.
    pub async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        part: Range<f32>,
        work: impl FnOnce(Progress) -> Result<T, ModelError> + Send + 'static,
    ) -> Result<Result<T, ModelError>> {
        let status = self.clone();
        let progress = move |stage, done: f32| {
            status.reach(stage, part.start + done.clamp(0.0, 1.0) * (part.end - part.start));
            if status.stopped.is_cancelled() { Err(ModelError::Cancelled) } else { Ok(()) }
        };
        compute::in_background(move || work(&progress)).await
    }
}

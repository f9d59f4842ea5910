//! How a fit fails, and how it reports progress.

/// Why a model could not be fitted or opened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// A setting or the shape of the data is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The windows hold too few counts to fit on.
    #[error("too little data: {0}")]
    TooLittleData(String),
    /// A solver did not converge, or a figure left its range.
    #[error("the fit failed: {0}")]
    Numerical(String),
    /// A stored model is damaged, or comes from a newer release.
    #[error("unusable artifact: {0}")]
    Artifact(String),
    /// The [`Progress`] asked to stop.
    #[error("cancelled")]
    Cancelled,
}

/// Called with a stage's name and the overall progress, 0 to 1. An error stops the work.
pub type Progress<'a> = &'a (dyn Fn(&'static str, f32) -> Result<(), ModelError> + Sync);

/// The [`Progress`] of work that nobody watches.
pub fn unwatched(_stage: &'static str, _done: f32) -> Result<(), ModelError> {
    Ok(())
}

/// The [`Progress`] of a step that takes up `from..to` of the whole.
pub fn portion(
    whole: Progress<'_>,
    from: f32,
    to: f32,
) -> impl Fn(&'static str, f32) -> Result<(), ModelError> + Sync {
    move |stage, done| whole(stage, from + done * (to - from))
}

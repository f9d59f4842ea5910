//! Why a request or a job failed. Each message is fit to show to the caller.

use dockcast_domain::{stations::StationError, time::InvalidTime};
use dockcast_files::FileError;
use dockcast_model::ModelError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Malformed(String),
    #[error("send a valid key as `Authorization: Bearer KEY`")]
    Unauthenticated,
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("this path does not take that method")]
    WrongMethod,
    #[error("the request's body arrived too slowly")]
    SlowClient,
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Busy(String),
    #[error("the database is not available")]
    Unavailable,
    /// The cause is logged where the error is made, and kept from the caller.
    #[error("an internal error occurred; the server's log has the cause")]
    Internal,
}

impl Error {
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::Internal
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default();
        // SQLSTATE classes: connection lost, out of resources, shutting down, a read-only standby.
        let away = ["08", "53", "57", "25006"].iter().any(|class| code.starts_with(class));
        if away || matches!(error, Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed) {
            tracing::debug!(%error, "the database is not available");
            Self::Unavailable
        } else if matches!(&*code, "22021" | "22P05") {
            Self::Invalid("text may not hold a NUL character".into())
        } else {
            Self::internal(error)
        }
    }
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Invalid(cause) => Self::Invalid(cause),
            FileError::TooLarge(cause) => Self::TooLarge(cause),
            FileError::Io(cause) => Self::internal(cause),
        }
    }
}

impl From<StationError> for Error {
    fn from(error: StationError) -> Self {
        FileError::from(error).into()
    }
}

impl From<InvalidTime> for Error {
    fn from(error: InvalidTime) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        Self::Invalid(error.to_string())
    }
}

macro_rules! internal_errors {
    ($($cause:ty),+) => {$(
        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                Self::internal(cause)
            }
        }
    )+};
}

internal_errors!(std::io::Error, serde_json::Error, postcard::Error, tokio::task::JoinError);

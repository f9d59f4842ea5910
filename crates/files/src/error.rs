//! Why an upload is not read.

use std::io;

use dockcast_domain::stations::StationError;

/// A failure to read an upload.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The upload is wrong or ambiguous. The message names the place, the value and the fix.
    #[error("{0}")]
    Invalid(String),
    /// The upload is past one of the [`limits`](crate::limits).
    #[error("{0}")]
    TooLarge(String),
    /// The server's own disk failed.
    #[error(transparent)]
    Io(io::Error),
}

/// Decoders report damage, and pass on our own refusals, as I/O errors.
impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        match error.downcast::<Self>() {
            Ok(ours) => ours,
            Err(error) if error.raw_os_error().is_some() => Self::Io(error),
            Err(error) => damaged(error),
        }
    }
}

impl From<StationError> for FileError {
    fn from(error: StationError) -> Self {
        match error {
            StationError::Invalid(cause) => Self::Invalid(cause),
            StationError::TooMany => Self::TooLarge(error.to_string()),
        }
    }
}

pub type Result<T, E = FileError> = std::result::Result<T, E>;

pub fn invalid(message: impl Into<String>) -> FileError {
    FileError::Invalid(message.into())
}

pub fn damaged(cause: impl std::fmt::Display) -> FileError {
    invalid(format!("the file is damaged or cut off ({cause}); download or save it again"))
}

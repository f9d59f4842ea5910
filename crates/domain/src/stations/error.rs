//! Why a change to a system's stations is refused.

/// The most stations in one upload, and the most ids and former names in one system.
pub const MOST_STATIONS: usize = 100_000;

/// A refused change to a system's stations.
#[derive(Debug, thiserror::Error)]
pub enum StationError {
    /// The change makes no sense, for the reason given.
    #[error("{0}")]
    Invalid(String),
    /// The change would pass [`MOST_STATIONS`].
    #[error("there are more than {MOST_STATIONS} stations; check that the station columns hold stations")]
    TooMany,
}

pub type Result<T, E = StationError> = std::result::Result<T, E>;

pub fn invalid(message: impl Into<String>) -> StationError {
    StationError::Invalid(message.into())
}

/// Refuses a number of stations over [`MOST_STATIONS`].
pub fn check_count(stations: usize) -> Result<()> {
    if stations > MOST_STATIONS { Err(StationError::TooMany) } else { Ok(()) }
}

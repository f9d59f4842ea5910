//! Turns uploaded bytes into validated trips, counts, stations, weather and calendars.
//!
//! Every reader gets its rows from [`table`], whatever the file's kind. `docs/files.md` states the rules.

mod calendar;
mod cell;
mod gbfs;
mod kind;
pub mod limits;
mod moment;
mod records;
mod report;
mod sightings;
mod station_columns;
mod station_list;
mod station_token;
mod table;
#[cfg(test)]
mod tests;
mod time_columns;
mod trips;
mod weather;

use std::io;

pub use calendar::read_calendar;
use dockcast_domain::stations::StationError;
pub use gbfs::{Discovery, Feed, Gbfs, StationStatus, read_discovery, read_gbfs};
pub use kind::{FileKind, guess_kind};
pub use records::{Absent, Record, Records, read_records};
pub use report::ReadReport;
pub use sightings::NO_STATION;
pub use station_list::read_station_list;
pub use trips::{Trip, TripOptions, Trips, read_trips};
pub use weather::{WeatherHour, read_weather};

/// A request's body. Its kind (zip, gzip, xlsx, JSON, delimited text) is told by its content.
#[derive(Debug)]
pub enum Upload {
    Memory(bytes::Bytes),
    Spooled(tempfile::NamedTempFile),
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The upload is wrong or ambiguous. The message names the place, the value and the fix.
    #[error("{0}")]
    Invalid(String),
    /// The upload is past one of the [`limits`].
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

type Result<T, E = FileError> = std::result::Result<T, E>;

fn invalid(message: impl Into<String>) -> FileError {
    FileError::Invalid(message.into())
}

fn damaged(cause: impl std::fmt::Display) -> FileError {
    invalid(format!("the file is damaged or cut off ({cause}); download or save it again"))
}

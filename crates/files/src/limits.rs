//! The most that one upload, or one system, may hold.

use dockcast_domain::time::{DAY, Span};

use crate::error::{FileError, Result};

/// The request's body, as sent.
pub const UPLOAD_BYTES: u64 = 5 << 30;
/// All that an upload unpacks to.
pub const UNPACKED_BYTES: u64 = 8 << 30;
/// Past [`SMALL_BYTES`], an upload may unpack to this many times its size. Trip files reach about 10.
pub const UNPACKED_RATIO: u64 = 200;
/// What any upload may unpack to, and the most for a part that must be held in memory whole.
pub const SMALL_BYTES: u64 = 128 << 20;
/// Archives within archives.
pub const NESTING: usize = 4;
/// Files in all of an upload's archives.
pub const FILES: usize = 10_000;
/// One row of delimited text.
pub const LINE_BYTES: usize = 64 << 10;
/// Columns of a sheet, or keys of JSON rows, that are looked at.
pub const COLUMNS: usize = 256;
/// A station's id or name.
pub const NAME_BYTES: usize = 250;
/// Trips or station-hours in one upload, filled-in zeros included.
pub const ROWS: u64 = 30_000_000;
/// From the first to the last hour that trips cover or records name.
pub const YEARS: i32 = 20;
/// Trips at one station in one hour.
pub const COUNT: u32 = 30_000;
/// The share of a trip file's rows that may be unreadable.
pub const UNREADABLE_PERCENT: u64 = 5;

pub(super) fn exceeded(what: impl std::fmt::Display) -> FileError {
    FileError::TooLarge(format!("{what}; send it in smaller parts"))
}

pub(super) fn check_rows(rows: u64) -> Result<()> {
    if rows > ROWS {
        return Err(exceeded(format!("the upload comes to more than {ROWS} rows")));
    }
    Ok(())
}

pub(super) fn check_span(span: Span) -> Result<()> {
    if span.to - span.from > YEARS * 366 * DAY {
        return Err(exceeded(format!("the upload's dates span more than {YEARS} years")));
    }
    Ok(())
}

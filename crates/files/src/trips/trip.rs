//! A trip, reduced to what is counted.

use dockcast_domain::time::Hour;

/// One row of a trip file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trip {
    /// The same for the same trip in any upload.
    pub fingerprint: u64,
    /// The hour in which it started.
    pub start: Hour,
    /// The hour in which it ended.
    pub end: Hour,
    /// The start station's index in the upload's sightings, or [`NO_STATION`](crate::NO_STATION).
    pub from: u32,
    /// The end station's index in the upload's sightings, or [`NO_STATION`](crate::NO_STATION).
    pub to: u32,
    /// How many trips the row stands for.
    pub weight: u32,
    /// When it started, in seconds after the start of its hour.
    pub second: u16,
    /// It came back to its own station within a minute, as when a bike turns out to be broken.
    pub is_false_start: bool,
}

//! What a reader tells the sender about an upload.

use dockcast_domain::notes::LISTED;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What was found in an upload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ReadReport {
    /// Rows of data, duplicates and unreadable ones included.
    pub rows: u64,
    /// Rows that repeat another row of this upload, and count once.
    pub duplicates: u64,
    /// Rows that could not be read, and were left out.
    pub unreadable: u64,
    /// The first few unreadable rows, each with its line, column and value.
    pub unreadable_sample: Vec<String>,
    /// Departures from a station.
    pub departures: u64,
    /// Arrivals at a station.
    pub arrivals: u64,
    /// Trips that started away from any station. Their arrivals count.
    pub without_start_station: u64,
    /// Trips that ended away from any station. Their departures count.
    pub without_end_station: u64,
    /// Rows with a local time that a clock change repeats or skips.
    pub ambiguous_times: u64,
    /// Trips that started outside the span that the upload covers. They are kept.
    pub stray_trips: u64,
    /// Trips that came back to their own station within a minute. They count, unless the system leaves them out of its model.
    pub false_starts: u64,
    /// The archive members and sheets that were read.
    pub files: Vec<String>,
    /// The archive members and sheets that were not read, each with the reason.
    pub skipped: Vec<String>,
    /// What was assumed or left out, in plain sentences.
    pub notes: Vec<String>,
}

impl ReadReport {
    pub(super) fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) && self.notes.len() < LISTED {
            self.notes.push(note);
        }
    }
}

//! Counts the rows that cannot be read, and refuses an upload with too many.

use dockcast_domain::notes::LISTED;

use crate::{
    ReadReport,
    error::{FileError, Result, invalid},
    limits,
};

/// Rows seen, and the first few unreadable ones by line.
#[derive(Default)]
pub struct ReadCounts {
    pub rows: u64,
    pub unreadable: u64,
    pub sample: Vec<(u64, String)>,
}

impl ReadCounts {
    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.unreadable += other.unreadable;
        self.sample.extend(other.sample);
        self.sample.sort_unstable();
        self.sample.truncate(LISTED);
    }

    /// Whether so much has failed that reading on would only delay the refusal.
    pub fn is_hopeless(&self) -> bool {
        self.unreadable > 50_000 && self.unreadable * 2 > self.rows
    }
}

/// Refuses an upload with too large a share of unreadable rows.
pub fn require_readable(report: &ReadReport) -> Result<()> {
    match report.unreadable_sample.first() {
        Some(first) if report.unreadable * 100 > report.rows * limits::UNREADABLE_PERCENT => {
            Err(too_many_unreadable(report.unreadable, report.rows, first))
        }
        _ => Ok(()),
    }
}

pub fn too_many_unreadable(unreadable: u64, rows: u64, first: &str) -> FileError {
    let most = limits::UNREADABLE_PERCENT;
    invalid(format!(
        "{unreadable} of {rows} rows are unreadable, which is over {most}%; the first is {first}"
    ))
}

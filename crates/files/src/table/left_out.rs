//! Single values that cannot be true, in rows that are of use without them.

use dockcast_domain::notes::LISTED;

use crate::{ReadReport, error::Result};

/// Leaves room in the report for other notes.
const NAMED: usize = LISTED / 2;

/// The values that were left out: how many, and why the first few were.
#[derive(Default)]
pub struct LeftOut {
    count: usize,
    faults: Vec<String>,
}

impl LeftOut {
    /// A cell's value, or none if it could not be read.
    pub fn or_none<T>(&mut self, value: Result<Option<T>>) -> Option<T> {
        value.unwrap_or_else(|fault| {
            self.count += 1;
            self.faults.extend((self.count <= NAMED).then(|| fault.to_string()));
            None
        })
    }

    pub fn report(self, report: &mut ReadReport) {
        self.faults.iter().for_each(|fault| report.note(format!("A value is left out: {fault}.")));
        if self.count > NAMED {
            report.note(format!("{} more values are left out.", self.count - NAMED));
        }
    }
}

//! Reduces polls to what is cached of each hour.

use dockcast_domain::time::{Clock, Hour};
use dockcast_files::StockReport;
use dockcast_model::feed::{Digester, HourDigest, Reading};
use serde::{Deserialize, Serialize};

use super::{latest::Latest, packed::Poll};

/// The hour that a poll counts for. One that is exactly on the hour ends the hour before.
pub fn hour_of_poll(clock: &Clock, second: i64) -> Hour {
    clock.hour_at_second(second - 1)
}

/// All that later hours need to know of the polls so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub latest: Latest,
    /// The Unix time of the last poll, or 0.
    pub second: u32,
    /// That poll's, as far as `latest` has keys.
    readings: Vec<Option<Reading>>,
}

/// A report with a time and a number of bikes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Told {
    /// Unix time.
    pub second: u32,
    pub bikes: u16,
    pub docks: Option<u16>,
    pub installed: bool,
}

impl Told {
    fn of(report: &StockReport) -> Option<Self> {
        let (second, bikes) = (report.reported?.get(), report.bikes?);
        Some(Self { second, bikes, docks: report.docks.free(), installed: report.installed })
    }

    /// Adds it to a station's last reports of each hour.
    pub fn add_to(self, lasts: &mut Vec<Self>, clock: &Clock) {
        let hour = |told: &Self| clock.hour_at_second(told.second.into());
        let Some(last) = lasts.iter_mut().rfind(|last| hour(last) == hour(&self)) else {
            return lasts.push(self);
        };
        // A station that falls silent must not cost its hour the last true report.
        let falls_silent = self.bikes == 0 && self.docks == Some(0) && last.docks > Some(0);
        if self.second >= last.second && !falls_silent {
            *last = self;
        }
    }
}

/// What follows from the polls up to an hour's end.
pub struct Summary {
    pub hour: Hour,
    pub checkpoint: Checkpoint,
    /// By key: of the reports that the hour's polls brought, the last of each hour in which they were made.
    pub reports: Vec<Vec<Told>>,
    pub digest: HourDigest,
}

/// Takes in polls in order, and gives a summary of each hour that has any.
pub struct Summariser {
    clock: Clock,
    keys: usize,
    checkpoint: Checkpoint,
    open: Option<(Hour, Digester, Vec<Vec<Told>>)>,
    /// Those of the hours before the last poll's.
    pub closed: Vec<Summary>,
}

impl Summariser {
    pub fn new(clock: Clock, keys: usize, checkpoint: Checkpoint) -> Self {
        Self { clock, keys, checkpoint, open: None, closed: Vec::new() }
    }

    pub fn take(&mut self, poll: &Poll) {
        let hour = hour_of_poll(&self.clock, poll.second.into());
        if self.open.as_ref().is_some_and(|(open, ..)| *open != hour) {
            self.close();
        }
        let Self { clock, keys, checkpoint, open, .. } = self;
        let (_, digester, reports) = open.get_or_insert_with(|| {
            let mut digester = Digester::new(clock.start(hour).as_second(), *keys);
            digester.poll(checkpoint.second.into(), &checkpoint.readings);
            (hour, digester, vec![Vec::new(); *keys])
        });
        checkpoint.latest.take(poll, |key, report| {
            if let Some(told) = Told::of(report) {
                told.add_to(&mut reports[key], clock);
            }
        });
        (checkpoint.second, checkpoint.readings) = (poll.second, checkpoint.latest.readings(poll, *keys));
        digester.poll(poll.second.into(), &checkpoint.readings);
        // Checkpoints are compared, so they must not depend on keys that were given out later.
        checkpoint.readings.truncate(checkpoint.latest.0.len());
    }

    /// Ends the hour of the last poll.
    pub fn close(&mut self) {
        if let Some((hour, digester, reports)) = self.open.take() {
            let checkpoint = self.checkpoint.clone();
            self.closed.push(Summary { hour, checkpoint, reports, digest: digester.finish() });
        }
    }
}

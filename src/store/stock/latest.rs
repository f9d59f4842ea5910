//! Each station's last report, as polls come in.

use dockcast_files::{Docks, StockReport};
use dockcast_model::feed::Reading;
use serde::{Deserialize, Serialize};

use super::packed::Poll;

/// In seconds. A report that is older than this when it is polled says nothing of the poll's time.
const TOO_OLD: u32 = 72 * 3600;

/// What a station's reports have shown of its docks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum DocksSeen {
    /// It has docks, and counts them.
    Free,
    /// It has held bikes, and never shown a free dock.
    NoneFree,
    /// The feed gives no number for them.
    Uncounted,
}

impl DocksSeen {
    fn after(earlier: Option<Self>, report: &StockReport) -> Option<Self> {
        match report.docks {
            Docks::Free(0) if report.bikes > Some(0) && earlier != Some(Self::Free) => Some(Self::NoneFree),
            Docks::Free(1..) | Docks::Unreadable => Some(Self::Free),
            Docks::Uncounted if report.bikes.is_some() => Some(Self::Uncounted),
            _ => earlier,
        }
    }
}

/// A station's last report.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Heard {
    pub report: StockReport,
    /// The Unix time of the last poll that showed it.
    pub listed: u32,
    pub docks_seen: Option<DocksSeen>,
}

/// What is known of every station, by key. It ends with the last key that any poll has listed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Latest(pub Vec<Option<Heard>>);

impl Latest {
    /// Takes in the next poll, and shows `on_new` the reports that it brought.
    pub fn take(&mut self, poll: &Poll, mut on_new: impl FnMut(usize, &StockReport)) {
        for (key, report) in listed(poll) {
            let earlier = self.get(key).map(|heard| heard.report);
            // Where a report has no time of its own to be compared by, the newer poll wins.
            let is_outdated = earlier.is_some_and(|earlier| {
                earlier.own_time && report.reported.is_some() && report.reported < earlier.reported
            });
            if !is_outdated {
                self.set(key, report, poll.second);
                if earlier != Some(*report) {
                    on_new(key, report);
                }
            }
        }
    }

    /// Takes from a poll after `until` the reports that had been made by then. That it repeats one is not told.
    pub fn take_late(&mut self, poll: &Poll, until: i64) {
        for (key, report) in listed(poll) {
            if let Some(reported) = report.reported.filter(|reported| i64::from(reported.get()) <= until)
                && self.get(key).is_none_or(|heard| heard.report.reported < report.reported)
            {
                self.set(key, report, reported.get());
            }
        }
    }

    /// What the model is shown of a poll that has been taken in, for each of `keys`.
    pub fn readings(&self, poll: &Poll, keys: usize) -> Vec<Option<Reading>> {
        let reading = |key: usize| {
            let report = poll.reports.get(key).copied()??;
            let (bikes, docks) = (report.bikes?, report.docks.free());
            let has_docks = matches!(self.get(key)?.docks_seen, Some(DocksSeen::Free) | None);
            let is_silent = has_docks && bikes == 0 && docks == Some(0);
            let is_recent = poll.second - report.reported?.get() <= TOO_OLD;
            (report.installed && report.renting && is_recent && !is_silent).then_some(Reading {
                bikes,
                docks: if report.returning { docks } else { Some(0) }.filter(|_| has_docks),
            })
        };
        (0..keys).map(reading).collect()
    }

    fn get(&self, key: usize) -> Option<&Heard> {
        self.0.get(key)?.as_ref()
    }

    fn set(&mut self, key: usize, report: &StockReport, listed: u32) {
        let docks_seen = DocksSeen::after(self.get(key).and_then(|heard| heard.docks_seen), report);
        if key >= self.0.len() {
            self.0.resize(key + 1, None);
        }
        self.0[key] = Some(Heard { report: *report, listed, docks_seen });
    }
}

fn listed(poll: &Poll) -> impl Iterator<Item = (usize, &StockReport)> {
    poll.reports.iter().enumerate().filter_map(|(key, report)| Some((key, report.as_ref()?)))
}

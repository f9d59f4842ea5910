//! `station_status`: each station's last report.

use std::{collections::BTreeMap, num::NonZeroU32};

use dockcast_domain::{stations::check_count, time::ACCEPTED};
use jiff::Timestamp;

use super::values::flag;
use crate::{
    Docks, ReadReport, StockReport,
    error::Result,
    table::{Header, LeftOut, Row, Table, cell},
};

/// What a feed showed at one time.
#[derive(Debug, PartialEq)]
pub struct Poll {
    /// When the feed was updated.
    pub updated: Timestamp,
    /// Each station's newest report, ordered by id.
    pub stations: Vec<StationStatus>,
}

/// One station's report.
#[derive(Clone, Debug, PartialEq)]
pub struct StationStatus {
    /// The station's id in the feed.
    pub id: String,
    /// When it reported, which is never after the feed was updated. `None` if it never has.
    pub reported: Option<Timestamp>,
    /// Whether `reported` is the station's own word. Otherwise the feed's time stands in for it.
    pub own_time: bool,
    /// Vehicles available for rent, if the feed gave a number that can be true.
    pub bikes: Option<u32>,
    /// Its free docks.
    pub docks: Docks,
    /// Whether it is on the street.
    pub installed: bool,
    /// Whether it lets bikes be taken.
    pub renting: bool,
    /// Whether it takes bikes back.
    pub returning: bool,
}

impl From<&StationStatus> for StockReport {
    fn from(status: &StationStatus) -> Self {
        let StationStatus { own_time, docks, installed, renting, returning, .. } = *status;
        let reported = status.reported.and_then(|at| NonZeroU32::new(at.as_second() as u32));
        let bikes = status.bikes.map(|bikes| bikes as u16);
        Self { reported, own_time, bikes, docks, installed, renting, returning }
    }
}

pub struct Layout {
    id: usize,
    bikes: usize,
    docks: Option<usize>,
    reported: Option<usize>,
    /// Installed, renting and returning.
    flags: [Option<usize>; 3],
}

/// The reports that have been read so far.
#[derive(Default)]
pub struct Statuses {
    updated: Timestamp,
    newest: BTreeMap<String, StationStatus>,
}

impl Layout {
    pub fn recognise(header: &Header, id: usize) -> Option<Self> {
        Some(Self {
            id,
            bikes: header.find(&["numvehiclesavailable", "numbikesavailable"])?,
            docks: header.find(&["numdocksavailable"]),
            reported: header.find(&["lastreported"]),
            flags: ["isinstalled", "isrenting", "isreturning"].map(|flag| header.find(&[flag])),
        })
    }

    pub fn read(&self, mut table: Table, now: Timestamp, statuses: &mut Statuses) -> Result<()> {
        let stated = table.header.detail("lastupdated").and_then(instant).filter(is_set);
        if stated.is_some_and(|stated| stated.duration_since(now).as_mins() > 0) {
            table.report.note("The feed's last_updated lies in the future, so the present time is taken.");
        }
        let bound = stated.map_or(now, |stated| stated.min(now));
        let mut left_out = LeftOut::default();
        table.read_most(&mut [(&mut *statuses, &mut left_out)], |(statuses, left_out), row| {
            statuses.add(self.status(row, bound, left_out)?)
        })?;
        left_out.report(table.report);
        let newest_report = statuses.newest.values().filter_map(|status| status.reported).max();
        let updated = newest_report.filter(|_| stated.is_none()).unwrap_or(bound);
        statuses.updated = statuses.updated.max(updated);
        Ok(())
    }

    /// `bound` is the latest time at which it can have reported.
    fn status(&self, row: &Row, bound: Timestamp, left_out: &mut LeftOut) -> Result<StationStatus> {
        let id = row.label(Some(self.id))?.ok_or_else(|| row.fault(self.id, "is not a station id"))?;
        let stated = self.reported.and_then(|column| left_out.or_none(reported(row, column).map(Some)));
        let reported = stated.map_or(Some(bound), |stated| stated.map(|stated| stated.min(bound)));
        let [installed, renting, returning] =
            self.flags.map(|column| left_out.or_none(flag(row, column)).unwrap_or(true));
        let docks = match left_out.or_none(row.count(self.docks)) {
            Some(free) => Docks::Free(free as u16),
            None if row.value(self.docks).is_none() => Docks::Uncounted,
            None => Docks::Unreadable,
        };
        let bikes = row
            .count(self.bikes)
            .and_then(|bikes| bikes.ok_or_else(|| row.fault(self.bikes, "is not a count")));
        let bikes = left_out.or_none(bikes.map(Some));
        Ok(StationStatus {
            id,
            reported,
            own_time: stated == Some(reported),
            bikes,
            docks,
            installed,
            renting,
            returning,
        })
    }
}

impl Statuses {
    fn add(&mut self, status: StationStatus) -> Result<()> {
        if self.newest.get(&status.id).is_none_or(|earlier| earlier.reported <= status.reported) {
            self.newest.insert(status.id.clone(), status);
        }
        Ok(check_count(self.newest.len())?)
    }

    pub fn finish(self, report: &mut ReadReport) -> Poll {
        let stations: Vec<_> = self.newest.into_values().collect();
        report.duplicates = report.rows - report.unreadable - stations.len() as u64;
        let mut note = |count: usize, remark: &str| {
            if count > 0 {
                report.note(format!("{count} of {} stations {remark}.", stations.len()));
            }
        };
        note(stations.iter().filter(|status| status.reported.is_none()).count(), "have never reported");
        note(
            stations.iter().filter(|status| !status.own_time).count(),
            "have a last_reported that is missing or later than the feed's own time, so that time is taken",
        );
        Poll { updated: self.updated, stations }
    }
}

/// A station that never reported gives no time, or one such as 1970.
fn reported(row: &Row, column: usize) -> Result<Option<Timestamp>> {
    let Some(text) = row.text(column) else { return Ok(None) };
    Ok(Some(instant(&text).ok_or_else(|| row.fault(column, "is not a time"))?).filter(is_set))
}

fn is_set(instant: &Timestamp) -> bool {
    instant.as_second() >= i64::from(ACCEPTED.from) * 3600
}

/// Reads a time, which is Unix time before GBFS 3, and RFC 3339 since. Some feeds give milliseconds.
fn instant(text: &str) -> Option<Timestamp> {
    match cell::decimal(text.as_bytes()) {
        Some(time) => Timestamp::from_second(if time > 1e11 { time / 1e3 } else { time } as i64).ok(),
        None => text.parse().ok(),
    }
}

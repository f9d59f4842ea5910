//! Places written times in a system's time zone.

use dockcast_domain::time::{ACCEPTED, Clock, Hour};
use jiff::{
    civil::{Date, DateTime},
    tz::AmbiguousOffset,
};

use super::{
    columns::TimeColumns,
    format::DateFormat,
    parse::{TimeOfDay, WrittenTime},
};
use crate::{
    ReadReport,
    error::{Result, invalid},
    table::Row,
};

/// What a clock change did to a local time.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ClockChange {
    #[default]
    None,
    /// It came twice, and is read as the first.
    Repeated,
    /// It never came, and is read as an hour later.
    Skipped,
}

/// A written time, placed in the system's zone.
#[derive(Clone, Copy)]
pub struct ZonedTime {
    /// Unix time.
    pub second: i64,
    pub hour: Hour,
    pub change: ClockChange,
}

/// A cached look-up of one local hour in the zone's rules.
#[derive(Clone, Copy, Default)]
struct LocalHour {
    key: i32,
    /// Unix time of its start, were the zone UTC.
    civil_second: i64,
    offset: i32,
    change: ClockChange,
}

/// Places written times in a system's zone, remembering the local hours that it has looked up.
pub struct TimeReader<'a> {
    pub clock: &'a Clock,
    known: Vec<LocalHour>,
    /// Whether any row had a time of day.
    pub timed: bool,
}

impl<'a> TimeReader<'a> {
    pub fn new(clock: &'a Clock) -> Self {
        Self { clock, known: vec![LocalHour { key: i32::MIN, ..Default::default() }; 2048], timed: false }
    }

    #[inline]
    pub fn read(&mut self, row: &Row, columns: TimeColumns, format: &DateFormat) -> Result<ZonedTime> {
        let WrittenTime { date, time } = format.read(row, columns)?;
        self.timed |= time.is_some();
        let TimeOfDay { seconds, offset } = time.unwrap_or_default();
        let local = self.local_hour(date, seconds / 3600);
        let stated = offset.or(columns.offset);
        let second = local.civil_second + i64::from(seconds % 3600 - stated.unwrap_or(local.offset));
        let hour = self.clock.hour_at_second(second);
        if !ACCEPTED.contains(hour) {
            return Err(row.fault(columns.date.unwrap_or(columns.main), "is not in the years 2000 to 2099"));
        }
        Ok(ZonedTime {
            second,
            hour,
            change: if stated.is_some() { ClockChange::None } else { local.change },
        })
    }

    #[inline]
    fn local_hour(&mut self, date: Date, hour: i32) -> LocalHour {
        let key = ((i32::from(date.year()) * 12 + i32::from(date.month())) * 31 + i32::from(date.day())) * 25
            + hour;
        let slot = &mut self.known[key as usize % 2048];
        if slot.key != key {
            let start = DateTime::from(date).saturating_add(jiff::SignedDuration::from_hours(hour.into()));
            let (offset, change) = match self.clock.zone().to_ambiguous_timestamp(start).offset() {
                AmbiguousOffset::Unambiguous { offset } => (offset, ClockChange::None),
                AmbiguousOffset::Fold { before, .. } => (before, ClockChange::Repeated),
                AmbiguousOffset::Gap { before, .. } => (before, ClockChange::Skipped),
            };
            let civil_second = start.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs();
            *slot = LocalHour { key, civil_second, offset: offset.seconds(), change };
        }
        *slot
    }
}

/// Refuses an upload with dates alone, whose daily totals would otherwise pile up at midnight.
pub fn require_times_of_day(timed: bool) -> Result<()> {
    if timed {
        Ok(())
    } else {
        Err(invalid("the rows have dates but no times of day; write them like 2025-03-31 08:00"))
    }
}

/// Reports the rows that a clock change touched, and the `rule` that they were read by.
pub fn note_clock_changes(report: &mut ReadReport, rule: &str) {
    if report.ambiguous_times > 0 {
        let rows = report.ambiguous_times;
        report.note(format!("{rows} rows have a local time that a clock change repeats or skips. {rule}"));
    }
}

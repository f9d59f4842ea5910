//! From a row's date and time cells to an instant.

use std::ops::ControlFlow;

use dockcast_domain::{
    text,
    time::{ACCEPTED, Clock, Hour},
};
use jiff::{
    civil::{Date, DateTime},
    tz::AmbiguousOffset,
};

use super::{
    FileError, ReadReport, Result, cell, invalid,
    moment::{
        Order, TimeOfDay, Unread, Written, {self},
    },
    table::{Header, Row, Table},
};

/// Where a table keeps one moment: in one cell, or as a date and a time of day.
#[derive(Clone, Copy)]
pub struct TimeColumns {
    pub main: usize,
    /// The date, for when `main` holds only a time of day.
    pub date: Option<usize>,
    /// The offset of times that state none, in seconds, where the header gives one.
    pub offset: Option<i32>,
}

impl TimeColumns {
    pub fn new(header: &Header, time: Option<usize>, date: Option<usize>) -> Option<Self> {
        let main = time.or(date)?;
        let is_utc = ["utc", "gmt"].iter().any(|zone| header.keys[main].ends_with(zone));
        Some(Self { main, date: date.filter(|_| time.is_some()), offset: is_utc.then_some(0) })
    }

    /// The hour of a record or of weather.
    pub fn of_hour(header: &Header) -> Result<Self, String> {
        const NAMES: [&str; 14] = [
            "hour",
            "time",
            "datetime",
            "timestamp",
            "hourstart",
            "starthour",
            "starttime",
            "localhour",
            "localtime",
            "hourofday",
            "hourutc",
            "timeutc",
            "datetimeutc",
            "timestamputc",
        ];
        Self::new(header, header.find(&NAMES), header.find(&["date", "day"]))
            .ok_or_else(|| "there is no hour column".to_owned())
    }
}

/// How a table writes its dates.
#[derive(Clone)]
pub struct DateFormat {
    order: Option<Order>,
    pattern: Option<String>,
    /// Whether the caller could have set `date_format`.
    settable: bool,
}

impl DateFormat {
    /// For uploads that take no option.
    pub const FROM_ROWS: Self = Self { order: None, pattern: None, settable: false };

    pub fn from_option(option: Option<&str>) -> Result<Self> {
        let option = option.map(str::trim).unwrap_or_default();
        let pattern = option.contains('%').then(|| option.to_owned());
        let starts = |starts: [&str; 4]| starts.iter().any(|start| text::fold(option).starts_with(start));
        let order = match () {
            () if option.is_empty() || pattern.is_some() => None,
            () if starts(["dmy", "ddmm", "dmm", "dayfirst"]) => Some(Order::Day),
            () if starts(["mdy", "mmdd", "mdd", "monthfirst"]) => Some(Order::Month),
            () if starts(["ymd", "yymm", "yyyym", "yearfirst"]) => Some(Order::Year),
            () => {
                let choices = "dmy, mdy, ymd or a pattern such as %d/%m/%Y %H:%M";
                return Err(invalid(format!("date_format is {option:?}, but must be {choices}")));
            }
        };
        Ok(Self { order, pattern, settable: true })
    }

    /// Settles the order of day and month from the first date that allows only one. `usual` gives the order
    /// that the table's publisher is known to use, if a date looks like one of theirs.
    pub fn settle(
        &self,
        table: &mut Table,
        columns: &[TimeColumns],
        usual: impl Fn(&[u8]) -> Option<Order>,
    ) -> Result<Self> {
        const ROWS_WITHOUT_DOUBT: usize = 50;
        if self.order.is_some() || self.pattern.is_some() {
            return Ok(self.clone());
        }
        let columns: Vec<_> =
            columns.iter().flat_map(|time| [Some(time.main), time.date]).flatten().collect();
        let (mut order, mut doubt, mut rows) = (None, None, 0);
        table.preview(|row| {
            for &column in &columns {
                let text = row.raw(column);
                match [Order::Day, Order::Month].map(|order| moment::parse(text, Some(order))) {
                    [Ok(_), Err(_)] => order = Some(Order::Day),
                    [Err(_), Ok(_)] => order = Some(Order::Month),
                    [Ok(_), Ok(_)] if doubt.is_none() && moment::parse(text, None).is_err() => {
                        doubt = Some((usual(text), self.fault(row, column, Unread::NeedsOrder)));
                    }
                    _ => {}
                }
                // A date such as 01/01/2025 shows that the order matters, and not what it is.
                if text.iter().take(3).any(|byte| b"/-".contains(byte)) {
                    rows = 0;
                }
            }
            rows += 1;
            let settled = order.is_some() || (doubt.is_none() && rows > ROWS_WITHOUT_DOUBT);
            if settled { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if let (None, Some((usual, refusal))) = (order, doubt) {
            order = Some(usual.ok_or(refusal)?);
            let first = if order == Some(Order::Day) { "day" } else { "month" };
            table.report.note(format!(
                "Dates were read with the {first} first, as is usual under this header; date_format overrides that."
            ));
        }
        Ok(Self { order, ..self.clone() })
    }

    #[inline(always)]
    fn parse(&self, text: &[u8]) -> Result<Written, Unread> {
        match &self.pattern {
            None => moment::parse(text, self.order),
            Some(pattern) => moment::parse_with(pattern, text).ok_or(Unread::NotATime),
        }
    }

    #[inline(always)]
    pub fn read(&self, row: &Row, columns: TimeColumns) -> Result<Written> {
        match columns.date {
            None => self.parse(row.raw(columns.main)).map_err(|why| self.fault(row, columns.main, why)),
            Some(date_column) => self.read_apart(row, date_column, columns.main),
        }
    }

    fn read_apart(&self, row: &Row, date_column: usize, time_column: usize) -> Result<Written> {
        let main = row.raw(time_column);
        if let Ok(whole @ Written { time: Some(_), .. }) = self.parse(main) {
            return Ok(whole);
        }
        let date = self.parse(row.raw(date_column)).map_err(|why| self.fault(row, date_column, why))?.date;
        // A spreadsheet's time is a fraction of a day, but 0.30 is half past midnight.
        let fraction = cell::decimal(main).filter(|days| (0.0..1.0).contains(days) && main.len() != 4);
        let time = match fraction {
            Some(days) => Some(TimeOfDay { seconds: (days * 86_400.0).round() as i32, offset: None }),
            None => moment::time_of_day(main),
        };
        let time = time.ok_or_else(|| row.fault(time_column, "is not a time of day"))?;
        Ok(Written { date, time: Some(time) })
    }

    #[cold]
    fn fault(&self, row: &Row, column: usize, why: Unread) -> FileError {
        let problem = match (why, self.order) {
            (Unread::NeedsOrder, _) => "could have the day or the month first, and no other row tells",
            (_, Some(Order::Day)) => "is not a date and time with the day first",
            (_, Some(Order::Month)) => "is not a date and time with the month first",
            _ => "is not a date and time",
        };
        let option = match (self.settable, why) {
            (false, _) => "",
            (true, Unread::NeedsOrder) => "set date_format to dmy or mdy, or ",
            (true, Unread::NotATime) => "set date_format, or ",
        };
        row.fault(column, format!("{problem}; {option}write it like 2025-03-31 08:00"))
    }
}

/// What a clock change did to a local time.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Change {
    #[default]
    None,
    /// It came twice, and is read as the first.
    Repeated,
    /// It never came, and is read as an hour later.
    Skipped,
}

#[derive(Clone, Copy)]
pub struct Moment {
    /// Unix time.
    pub second: i64,
    pub hour: Hour,
    pub change: Change,
}

#[derive(Clone, Copy, Default)]
struct LocalHour {
    key: i32,
    /// Unix time of its start, were the zone UTC.
    civil_second: i64,
    offset: i32,
    change: Change,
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
    pub fn read(&mut self, row: &Row, columns: TimeColumns, format: &DateFormat) -> Result<Moment> {
        let Written { date, time } = format.read(row, columns)?;
        self.timed |= time.is_some();
        let TimeOfDay { seconds, offset } = time.unwrap_or_default();
        let local = self.local_hour(date, seconds / 3600);
        let stated = offset.or(columns.offset);
        let second = local.civil_second + i64::from(seconds % 3600 - stated.unwrap_or(local.offset));
        let hour = self.clock.hour_at_second(second);
        if !ACCEPTED.contains(hour) {
            return Err(row.fault(columns.date.unwrap_or(columns.main), "is not in the years 2000 to 2099"));
        }
        Ok(Moment { second, hour, change: if stated.is_some() { Change::None } else { local.change } })
    }

    #[inline]
    fn local_hour(&mut self, date: Date, hour: i32) -> LocalHour {
        let key = ((i32::from(date.year()) * 12 + i32::from(date.month())) * 31 + i32::from(date.day())) * 25
            + hour;
        let slot = &mut self.known[key as usize % 2048];
        if slot.key != key {
            let start = DateTime::from(date).saturating_add(jiff::SignedDuration::from_hours(hour.into()));
            let (offset, change) = match self.clock.zone().to_ambiguous_timestamp(start).offset() {
                AmbiguousOffset::Unambiguous { offset } => (offset, Change::None),
                AmbiguousOffset::Fold { before, .. } => (before, Change::Repeated),
                AmbiguousOffset::Gap { before, .. } => (before, Change::Skipped),
            };
            let civil_second = start.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs();
            *slot = LocalHour { key, civil_second, offset: offset.seconds(), change };
        }
        *slot
    }
}

/// Daily totals would otherwise pile up at midnight.
pub fn require_times_of_day(timed: bool) -> Result<()> {
    if timed {
        Ok(())
    } else {
        Err(invalid("the rows have dates but no times of day; write them like 2025-03-31 08:00"))
    }
}

pub fn note_clock_changes(report: &mut ReadReport, rule: &str) {
    if report.ambiguous_times > 0 {
        let rows = report.ambiguous_times;
        report.note(format!("{rows} rows have a local time that a clock change repeats or skips. {rule}"));
    }
}

//! A system's holidays, events and closures.

use std::collections::BTreeMap;

use dockcast_domain::{
    calendar::{CalendarDay, DayKind},
    text::fold,
};
use jiff::civil::Date;

use crate::{
    ReadReport, Upload,
    datetime::{DateFormat, TimeColumns},
    error::Result,
    table::{Header, Row, read_tables, require_rows},
};

/// What a calendar file holds.
#[derive(Debug)]
pub struct Calendar {
    /// Ascending, and one for each date. A holiday with an event on it is a holiday.
    pub days: Vec<CalendarDay>,
    /// The rows of the kind `closed`, with days that follow each other joined.
    pub closures: Vec<ClosedDays>,
    /// What was read.
    pub report: ReadReport,
}

/// Whole days on which the system, or one station, is closed.
#[derive(Debug, PartialEq)]
pub struct ClosedDays {
    /// The station's id; `None` for the whole system.
    pub station: Option<String>,
    /// The first day.
    pub first: Date,
    /// The last day.
    pub last: Date,
    /// The name of the first day's row.
    pub name: Option<String>,
}

pub(super) struct Layout {
    station: Option<usize>,
    date: TimeColumns,
    kind: Option<usize>,
    name: Option<usize>,
    /// For a table without kinds.
    usual_kind: DayKind,
}

impl Layout {
    pub(super) fn recognise(header: &Header) -> Result<Self, String> {
        let date = header.require("date", &["date", "day"])?;
        let name = header.find(&["name", "holiday", "event", "title", "description"]);
        let lists_events = name.is_some_and(|name| header.keys[name] == "event");
        Ok(Self {
            date: TimeColumns { main: date, date: None, offset: None },
            kind: header.find(&["kind", "type", "category"]),
            name,
            station: header.find(&["stationid", "station"]),
            usual_kind: if lists_events { DayKind::Event } else { DayKind::Holiday },
        })
    }

    /// Whether there is more than a column of dates, which many other tables have too.
    pub(super) fn is_labelled(&self) -> bool {
        self.kind.or(self.name).is_some()
    }

    /// The row's date, and its kind. `None` stands for a closure.
    fn read(&self, row: &Row, format: &DateFormat) -> Result<(Date, Option<DayKind>)> {
        let date = format.read(row, self.date)?.date;
        if !(2000..2100).contains(&date.year()) {
            return Err(row.fault(self.date.main, "is not in the years 2000 to 2099"));
        }
        let Some(column) = self.kind else { return Ok((date, Some(self.usual_kind))) };
        let word = row.text(column).unwrap_or_default();
        if matches!(fold(&word).as_str(), "closed" | "closure") {
            return Ok((date, None));
        }
        Ok((
            date,
            Some(word.parse().map_err(|_| row.fault(column, "is not holiday, event, ordinary or closed"))?),
        ))
    }
}

/// Reads a calendar. Any fault refuses the whole upload.
pub fn read_calendar(upload: &Upload) -> Result<Calendar> {
    let (mut days, mut closed) = (BTreeMap::<Date, CalendarDay>::new(), BTreeMap::new());
    let mut report = read_tables(upload, Layout::recognise, |layout, mut table| {
        let format = DateFormat::FROM_ROWS.settle(&mut table, &[layout.date], |_| None)?;
        if layout.kind.is_none() {
            table.report.note(format!(
                "There is no kind column, so every day was read as: {}.",
                layout.usual_kind.as_str()
            ));
        }
        table.read_all(|row| {
            let ((date, kind), station, name) = (layout.read(row, &format)?, row.label(layout.station)?, row.label(layout.name)?);
            let Some(kind) = kind else {
                closed.entry((station, date)).or_insert(name);
                return Ok(());
            };
            if let Some(column) = layout.station.filter(|_| station.is_some()) {
                return Err(row.fault(column, "names a station, but only a closure can be one station's; leave it blank, or set the kind to closed"));
            }
            let day = CalendarDay { date, kind, name: name.unwrap_or_default() };
            match days.get(&day.date).map(|earlier| (earlier.kind, day.kind)) {
                None | Some((DayKind::Event, DayKind::Holiday)) => drop(days.insert(day.date, day)),
                Some((earlier, kind))
                    if earlier == kind || (earlier, kind) == (DayKind::Holiday, DayKind::Event) => {}
                Some(_) => {
                    return Err(row.fault(layout.date.main, "is listed both as ordinary and as special"));
                }
            }
            Ok(())
        })
    })?;
    require_rows(&report)?;
    report.duplicates = report.rows - (days.len() + closed.len()) as u64;
    let mut closures = Vec::<ClosedDays>::new();
    for ((station, date), name) in closed {
        match closures.last_mut() {
            Some(open) if open.station == station && open.last.tomorrow().ok() == Some(date) => {
                open.last = date
            }
            _ => closures.push(ClosedDays { station, first: date, last: date, name }),
        }
    }
    Ok(Calendar { days: days.into_values().collect(), closures, report })
}

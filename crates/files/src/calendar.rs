//! A system's holidays and events.

use std::collections::BTreeMap;

use dockcast_domain::calendar::{CalendarDay, DayKind};
use jiff::civil::Date;

use crate::{
    ReadReport, Upload,
    datetime::{DateFormat, TimeColumns},
    error::Result,
    table::{Header, Row, read_tables, require_rows},
};

pub(super) struct Layout {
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
            usual_kind: if lists_events { DayKind::Event } else { DayKind::Holiday },
        })
    }

    /// Whether there is more than a column of dates, which many other tables have too.
    pub(super) fn is_labelled(&self) -> bool {
        self.kind.or(self.name).is_some()
    }

    fn read(&self, row: &Row, format: &DateFormat) -> Result<CalendarDay> {
        let date = format.read(row, self.date)?.date;
        if !(2000..2100).contains(&date.year()) {
            return Err(row.fault(self.date.main, "is not in the years 2000 to 2099"));
        }
        let kind = self.kind.map_or(Ok(self.usual_kind), |column| {
            let kind = row.text(column).unwrap_or_default().parse();
            kind.map_err(|_| row.fault(column, "is not holiday, event or ordinary"))
        })?;
        Ok(CalendarDay { date, kind, name: row.label(self.name)?.unwrap_or_default() })
    }
}

/// Reads days, ascending and one for each date. A holiday with an event on it is a holiday.
pub fn read_calendar(upload: &Upload) -> Result<(Vec<CalendarDay>, ReadReport)> {
    let mut days = BTreeMap::<Date, CalendarDay>::new();
    let mut report = read_tables(upload, Layout::recognise, |layout, mut table| {
        let format = DateFormat::FROM_ROWS.settle(&mut table, &[layout.date], |_| None)?;
        if layout.kind.is_none() {
            table.report.note(format!(
                "There is no kind column, so every day was read as: {}.",
                layout.usual_kind.as_str()
            ));
        }
        table.read_all(|row| {
            let day = layout.read(row, &format)?;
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
    report.duplicates = report.rows - days.len() as u64;
    Ok((days.into_values().collect(), report))
}

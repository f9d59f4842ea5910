//! How a table writes its dates, as an option says or its rows show.

use std::ops::ControlFlow;

use dockcast_domain::text;

use super::{
    columns::TimeColumns,
    parse::{self, DateOrder, ParseError, TimeOfDay, WrittenTime},
};
use crate::{
    error::{FileError, Result, invalid},
    table::{Row, Table, cell},
};

/// How a table writes its dates.
#[derive(Clone)]
pub struct DateFormat {
    order: Option<DateOrder>,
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
            () if starts(["dmy", "ddmm", "dmm", "dayfirst"]) => Some(DateOrder::Day),
            () if starts(["mdy", "mmdd", "mdd", "monthfirst"]) => Some(DateOrder::Month),
            () if starts(["ymd", "yymm", "yyyym", "yearfirst"]) => Some(DateOrder::Year),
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
        usual: impl Fn(&[u8]) -> Option<DateOrder>,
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
                match [DateOrder::Day, DateOrder::Month].map(|order| parse::parse(text, Some(order))) {
                    [Ok(_), Err(_)] => order = Some(DateOrder::Day),
                    [Err(_), Ok(_)] => order = Some(DateOrder::Month),
                    [Ok(_), Ok(_)] if doubt.is_none() && parse::parse(text, None).is_err() => {
                        doubt = Some((usual(text), self.fault(row, column, ParseError::NeedsOrder)));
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
            let first = if order == Some(DateOrder::Day) { "day" } else { "month" };
            table.report.note(format!(
                "Dates were read with the {first} first, as is usual under this header; date_format overrides that."
            ));
        }
        Ok(Self { order, ..self.clone() })
    }

    #[inline(always)]
    fn parse(&self, text: &[u8]) -> Result<WrittenTime, ParseError> {
        match &self.pattern {
            None => parse::parse(text, self.order),
            Some(pattern) => parse::parse_with(pattern, text).ok_or(ParseError::NotATime),
        }
    }

    #[inline(always)]
    pub fn read(&self, row: &Row, columns: TimeColumns) -> Result<WrittenTime> {
        match columns.date {
            None => self.parse(row.raw(columns.main)).map_err(|why| self.fault(row, columns.main, why)),
            Some(date_column) => self.read_apart(row, date_column, columns.main),
        }
    }

    fn read_apart(&self, row: &Row, date_column: usize, time_column: usize) -> Result<WrittenTime> {
        let main = row.raw(time_column);
        if let Ok(whole @ WrittenTime { time: Some(_), .. }) = self.parse(main) {
            return Ok(whole);
        }
        let date = self.parse(row.raw(date_column)).map_err(|why| self.fault(row, date_column, why))?.date;
        // A spreadsheet's time is a fraction of a day, but 0.30 is half past midnight.
        let fraction = cell::decimal(main).filter(|days| (0.0..1.0).contains(days) && main.len() != 4);
        let time = match fraction {
            Some(days) => Some(TimeOfDay { seconds: (days * 86_400.0).round() as i32, offset: None }),
            None => parse::time_of_day(main),
        };
        let time = time.ok_or_else(|| row.fault(time_column, "is not a time of day"))?;
        Ok(WrittenTime { date, time: Some(time) })
    }

    #[cold]
    fn fault(&self, row: &Row, column: usize, why: ParseError) -> FileError {
        let problem = match (why, self.order) {
            (ParseError::NeedsOrder, _) => "could have the day or the month first, and no other row tells",
            (_, Some(DateOrder::Day)) => "is not a date and time with the day first",
            (_, Some(DateOrder::Month)) => "is not a date and time with the month first",
            _ => "is not a date and time",
        };
        let option = match (self.settable, why) {
            (false, _) => "",
            (true, ParseError::NeedsOrder) => "set date_format to dmy or mdy, or ",
            (true, ParseError::NotATime) => "set date_format, or ",
        };
        row.fault(column, format!("{problem}; {option}write it like 2025-03-31 08:00"))
    }
}

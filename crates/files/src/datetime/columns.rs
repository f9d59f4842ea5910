//! Which columns hold a time.

use crate::table::Header;

/// Where a table keeps one time: in one cell, or as a date and a time of day.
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

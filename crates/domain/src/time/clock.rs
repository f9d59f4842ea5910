//! A system's local clock.

use jiff::{
    Timestamp,
    civil::{Date, DateTime},
    tz::TimeZone,
};

use super::hours::{ACCEPTED, DAY, Hour, Span};

/// Converts between instants, local times and hour numbers in one time zone.
#[derive(Clone, Debug)]
pub struct Clock {
    zone: TimeZone,
    /// Seconds past the UTC hour at which local hours start: 1800 in India.
    phase: i64,
}

impl Clock {
    /// The clock of an IANA zone, such as `America/New_York`.
    pub fn new(zone_name: &str) -> Result<Self, jiff::Error> {
        const START_OF_2025: Timestamp = Timestamp::constant(1_735_689_600, 0);
        let zone = TimeZone::get(zone_name)?;
        let phase = i64::from(-zone.to_offset(START_OF_2025).seconds()).rem_euclid(3600);
        Ok(Self { zone, phase })
    }

    /// The time zone.
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The zone's IANA name.
    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    /// How far into its local hour a Unix time lies, in seconds.
    pub fn second_of_hour(&self, second: i64) -> u16 {
        second.saturating_sub(self.phase).rem_euclid(3600) as u16
    }

    /// The hour that holds a Unix time, in seconds.
    pub fn hour_at_second(&self, second: i64) -> Hour {
        (second.saturating_sub(self.phase).div_euclid(3600)).clamp(0, Hour::MAX.into()) as Hour
    }

    /// The hour that holds an instant.
    pub fn hour_at(&self, instant: Timestamp) -> Hour {
        self.hour_at_second(instant.as_second())
    }

    /// The hour that holds the present.
    pub fn current_hour(&self) -> Hour {
        self.hour_at(Timestamp::now())
    }

    /// The instant at which an hour starts.
    pub fn start(&self, hour: Hour) -> Timestamp {
        Timestamp::from_second(i64::from(hour) * 3600 + self.phase).unwrap_or(Timestamp::MAX)
    }

    /// The local date and time at which an hour starts.
    pub fn local(&self, hour: Hour) -> DateTime {
        self.zone.to_datetime(self.start(hour))
    }

    /// The local date of an hour.
    pub fn date(&self, hour: Hour) -> Date {
        self.local(hour).date()
    }

    /// The first hour of a local day.
    pub fn midnight(&self, date: Date) -> Hour {
        self.zone.to_timestamp(DateTime::from(date)).map_or(ACCEPTED.to, |instant| self.hour_at(instant))
    }

    /// The first hour of the local month that holds an hour.
    pub fn month_start(&self, hour: Hour) -> Hour {
        self.midnight(self.date(hour).first_of_month())
    }

    /// The local month that holds an hour.
    pub fn month_around(&self, hour: Hour) -> Span {
        let last = self.date(hour).last_of_month();
        Span::new(self.month_start(hour), self.midnight(last.tomorrow().unwrap_or(last)))
    }

    /// The local month that holds an hour, and those after it.
    pub fn months_from(&self, hour: Hour) -> impl Iterator<Item = Span> {
        std::iter::successors(Some(self.month_around(hour)), |month| Some(self.month_around(month.to)))
    }

    /// The local day that holds an hour.
    pub fn day_around(&self, hour: Hour) -> Span {
        let date = self.date(hour);
        Span::new(self.midnight(date), self.midnight(date.tomorrow().unwrap_or(date)))
    }

    /// From the same time of day, `days` earlier, up to `end`.
    pub fn days_before(&self, end: Hour, days: i32) -> Span {
        let earlier = self.local(end).saturating_sub(jiff::Span::new().days(days));
        Span::new(
            self.zone.to_timestamp(earlier).map_or(end - days * DAY, |instant| self.hour_at(instant)),
            end,
        )
    }

    /// RFC 3339, with the local offset.
    pub fn format_instant(&self, instant: Timestamp) -> String {
        format!("{:.0}", instant.display_with_offset(self.zone.to_offset(instant)))
    }

    /// An hour's start in RFC 3339, with the local offset.
    pub fn format(&self, hour: Hour) -> String {
        self.format_instant(self.start(hour))
    }
}

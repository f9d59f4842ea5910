//! What is known about hours beforehand: the clock, the calendar and the weather.

use std::collections::BTreeMap;

use dockcast_domain::{
    calendar::{CalendarDay, DayKind},
    time::Span,
};
use dockcast_model::Covariates;
use jiff::civil::{Date, date};

use super::View;
use crate::{error::Result, store};

impl View {
    /// The holidays and events within `span`. An uploaded day replaces a built-in one.
    pub async fn calendar(&self, span: Span) -> Result<BTreeMap<Date, CalendarDay>> {
        let (first, last) = (self.clock.date(span.from), self.clock.date(span.to - 1));
        // New Year's Day may be observed on the last day of the year before.
        let years = (first.year()..=last.year() + 1).filter(|_| self.system.us_holidays);
        let built_in = years
            .flat_map(dockcast_domain::calendar::us_holidays)
            .filter(|day| (first..=last).contains(&day.date));
        let uploaded = store::almanac::days(&self.pool, self.system.id, first, last).await?;
        Ok(built_in.chain(uploaded).map(|day| (day.date, day)).collect())
    }

    pub async fn moments(&self, span: Span) -> Result<Vec<Covariates>> {
        let calendar = self.calendar(span).await?;
        let mut weather = vec![[f32::NAN; 2]; span.len() + 1];
        for row in
            store::almanac::weather(&self.pool, self.system.id, Span::new(span.from, span.to + 1)).await?
        {
            weather[(row.hour - span.from) as usize] =
                [row.temperature_c, row.precipitation_mm].map(|value| value.unwrap_or(f32::NAN));
        }
        let moments = span.hours().zip(weather.windows(2)).map(|(hour, weather)| {
            let local = self.clock.local(hour);
            let kind = calendar.get(&local.date()).map(|day| day.kind);
            Covariates {
                hour,
                day: (local.date().duration_since(date(1970, 1, 1)).as_hours() / 24) as i32,
                hour_of_day: local.hour() as u8,
                weekday: local.weekday().to_monday_zero_offset() as u8,
                holiday: matches!(kind, Some(DayKind::Holiday)),
                event: matches!(kind, Some(DayKind::Event)),
                temperature_c: weather[0][0],
                precipitation_mm: weather[0][1],
                next_precipitation_mm: weather[1][1],
            }
        });
        Ok(moments.collect())
    }
}

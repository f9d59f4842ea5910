//! Calendars for the tests' simulated towns.

use dockcast_domain::time::{DAY, Hour};

use crate::{anchor::total::dynamics::USUAL_SHAPE, data::Covariates};

/// An ordinary hour in UTC, with unknown weather.
pub fn plain_hour(hour: Hour) -> Covariates {
    Covariates {
        hour,
        day: hour / DAY,
        hour_of_day: (hour % DAY) as u8,
        weekday: ((hour / DAY + 3) % 7) as u8,
        holiday: false,
        event: false,
        temperature_c: f32::NAN,
        precipitation_mm: f32::NAN,
        next_precipitation_mm: f32::NAN,
    }
}

/// An hour in a calendar with regular showers, frosts, holidays and events.
pub fn eventful_hour(hour: Hour) -> Covariates {
    let rain = |hour: Hour| if hour % 53 < 4 { 1.5 } else { 0.0 };
    Covariates {
        holiday: hour / DAY % 11 == 0,
        event: hour / DAY % 13 == 0,
        temperature_c: (hour / DAY % 17 - 2) as f32,
        precipitation_mm: rain(hour),
        next_precipitation_mm: rain(hour + 1),
        ..plain_hour(hour)
    }
}

/// A commuting town's trips in an hour, as a multiple of its mean hour's.
pub fn usual_shape(hour: Hour) -> f64 {
    let at = plain_hour(hour);
    USUAL_SHAPE[usize::from(at.weekday >= 5)][usize::from(at.hour_of_day)]
}

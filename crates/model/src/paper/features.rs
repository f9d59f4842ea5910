//! The stable features that the anchor sees, and the names of the lags that are transferred.

use std::f32::consts::TAU;

use dockcast_domain::stations::Station;

use crate::Covariates;

/// The names of the stable features, by which artifacts store them.
pub const STABLE_NAMES: [&str; 7] =
    ["latitude", "longitude", "hour sine", "hour cosine", "weekday sine", "weekday cosine", "weekend"];
/// How many stable features there are.
pub const STABLE: usize = STABLE_NAMES.len();
/// The residual features, all in `log(1 + trips)`.
pub const LAGS: [&str; 4] =
    ["last hour", "same hour yesterday", "mean of the last day", "mean of the last week"];

pub type Lags = [f32; LAGS.len()];

/// `weekday` counts from 0 on Monday.
pub fn is_weekend(weekday: u8) -> bool {
    weekday >= 5
}

/// The station's latitude and longitude, or `centre` if they are not known.
pub fn position(station: &Station, centre: [f32; 2]) -> [f32; 2] {
    station.position.map_or(centre, |position| position.map(|degrees| degrees as f32))
}

/// An hour's stable features as a function of position: hour of day and weekday on circles, and the weekend.
pub fn stable(covariates: &Covariates) -> impl Fn([f32; 2]) -> [f32; STABLE] + use<> {
    let day = (TAU * f32::from(covariates.hour_of_day) / 24.0).sin_cos();
    let week = (TAU * f32::from(covariates.weekday) / 7.0).sin_cos();
    let weekend = f32::from(u8::from(is_weekend(covariates.weekday)));
    move |[lat, lon]| [lat, lon, day.0, day.1, week.0, week.1, weekend]
}

//! What the model is given, and what it forecasts.

use ndarray::{Array2, s};

use crate::time::Hour;

/// What is known about an hour beforehand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub hour: Hour,
    /// The local date, as days since 1970.
    pub day: i32,
    /// On the local clock, 0 to 23.
    pub hour_of_day: u8,
    /// 0 is Monday.
    pub weekday: u8,
    pub holiday: bool,
    /// The system's calendar has an event on this day.
    pub event: bool,
    /// NaN where unknown, as is precipitation.
    pub temperature_c: f32,
    pub precipitation_mm: f32,
    /// The following hour's, so that a forecast does not depend on how many hours are asked for.
    pub next_precipitation_mm: f32,
}

/// A station, as the model knows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    /// Every id that the station answers to, the listed one first. Stored models find it by any.
    pub ids: Vec<String>,
    /// Latitude and longitude, in degrees.
    pub position: Option<[f64; 2]>,
}

/// Counts over consecutive hours. NaN is unknown or closed; an hour without data is a row of NaN.
#[derive(Clone, Debug)]
pub struct Panel {
    pub moments: Vec<Moment>,
    /// `[hour, station]`
    pub departures: Array2<f32>,
    /// `[hour, station]`; absent for a system with departures only.
    pub arrivals: Option<Array2<f32>>,
}

impl Panel {
    /// A copy of some rows.
    pub fn rows(&self, rows: std::ops::Range<usize>) -> Panel {
        let cut = |counts: &Array2<f32>| counts.slice(s![rows.clone(), ..]).to_owned();
        Panel {
            moments: self.moments[rows.clone()].to_vec(),
            departures: cut(&self.departures),
            arrivals: self.arrivals.as_ref().map(cut),
        }
    }
}

/// What an adaptation is fitted on. Both panels have a column for each site.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub sites: Vec<Site>,
    /// The earlier year; absent where there is none.
    pub source: Option<Panel>,
    pub target: Panel,
}

/// Departures or arrivals over the coming hours, each station-hour a negative binomial.
#[derive(Clone, Debug)]
pub struct FlowForecast {
    /// `[station, hour]`, in trips; zero for stations that are not active.
    pub mean: Array2<f32>,
    /// `[station, hour]`: the variance is `mean + mean² / dispersion`.
    pub dispersion: Array2<f32>,
    /// `[station, hour]`: the anchor's expected trips, before the residual.
    pub anchor: Array2<f32>,
    /// `[hour]`: the part of `1 / dispersion` that all stations share, which does not average out in a sum.
    pub shared_variance: Vec<f32>,
}

#[derive(Clone, Debug)]
pub struct Outlook {
    pub departures: FlowForecast,
    pub arrivals: Option<FlowForecast>,
    /// `[station]`: it has no history, and is forecast from its neighbours.
    pub from_neighbours: Vec<bool>,
}

//! What the model is given, and what it forecasts.

use dockcast_domain::{
    stations::Station,
    time::{DAY, Hour},
};
use ndarray::{Array2, ArrayView1, s};

use crate::feed::{HourDigest, RiskSigns};

/// What is known about an hour beforehand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Covariates {
    /// The hour that the rest describes.
    pub hour: Hour,
    /// The local date, as days since 1970.
    pub day: i32,
    /// The hour on the local clock, 0 to 23.
    pub hour_of_day: u8,
    /// From 0, Monday, to 6.
    pub weekday: u8,
    /// The day is a holiday in the system's calendar.
    pub holiday: bool,
    /// The system's calendar has an event on this day.
    pub event: bool,
    /// In degrees Celsius; NaN where unknown.
    pub temperature_c: f32,
    /// Millimetres in the hour; NaN where unknown.
    pub precipitation_mm: f32,
    /// The following hour's precipitation, so that a forecast does not depend on how many hours are asked
    /// for.
    pub next_precipitation_mm: f32,
}

impl Covariates {
    /// From 0, the first hour of Monday, to 167.
    pub fn hour_of_week(&self) -> usize {
        usize::from(self.weekday) * 24 + usize::from(self.hour_of_day)
    }

    /// As `==`, but weather that is unknown in both is the same.
    pub fn is_same(&self, other: &Self) -> bool {
        let weather =
            |at: &Self| [at.temperature_c, at.precipitation_mm, at.next_precipitation_mm].map(f32::to_bits);
        let calendar =
            |at: &Self| Self { temperature_c: 0.0, precipitation_mm: 0.0, next_precipitation_mm: 0.0, ..*at };
        weather(self) == weather(other) && calendar(self) == calendar(other)
    }

    /// An hour of the week, in no particular week, without holidays, events or known weather.
    pub(crate) fn of_plain_week(hour: Hour) -> Self {
        Self {
            hour,
            day: hour / DAY,
            hour_of_day: (hour % DAY) as u8,
            weekday: (hour / DAY) as u8,
            holiday: false,
            event: false,
            temperature_c: f32::NAN,
            precipitation_mm: f32::NAN,
            next_precipitation_mm: f32::NAN,
        }
    }
}

/// Counts over consecutive hours. NaN is unknown or closed; an hour without data is a row of NaN.
#[derive(Clone, Debug)]
pub struct Panel {
    /// One for each hour.
    pub covariates: Vec<Covariates>,
    /// `[hour, station]`
    pub departures: Array2<f32>,
    /// `[hour, station]`; absent for a system with departures only.
    pub arrivals: Option<Array2<f32>>,
    /// What a feed showed in each hour. It is empty where no hour has a poll.
    pub stock: Vec<HourDigest>,
}

impl Panel {
    /// Departures, then arrivals.
    pub fn flows(&self) -> [Option<&Array2<f32>>; 2] {
        [Some(&self.departures), self.arrivals.as_ref()]
    }

    /// Every station's departures, then arrivals, in one row.
    pub(crate) fn flows_in(&self, row: usize) -> [Option<ArrayView1<'_, f32>>; 2] {
        self.flows().map(|counts| Some(counts?.row(row)))
    }

    /// A copy of some rows.
    pub fn rows(&self, rows: std::ops::Range<usize>) -> Panel {
        let cut = |counts: &Array2<f32>| counts.slice(s![rows.clone(), ..]).to_owned();
        Panel {
            covariates: self.covariates[rows.clone()].to_vec(),
            departures: cut(&self.departures),
            arrivals: self.arrivals.as_ref().map(cut),
            stock: self.stock.get(rows).unwrap_or_default().to_vec(),
        }
    }
}

/// One hour's departures from all stations.
#[derive(Clone, Copy, Debug)]
pub struct SystemHour {
    /// When it was.
    pub covariates: Covariates,
    /// The trips of the stations that reported.
    pub departures: f32,
    /// How many stations reported, or were in use. Above 0.
    pub stations: f32,
}

/// The years up to the target's end, from which the seasons are learnt. The default knows of none.
#[derive(Clone, Debug, Default)]
pub struct Years {
    /// In degrees north, for a system whose stations have no positions.
    pub latitude: Option<f64>,
    /// Every hour that can be learnt from, in order.
    pub hours: Vec<SystemHour>,
    /// Some whole days by station, in order. Unlike those of other panels, its hours have gaps.
    pub sample: Option<Panel>,
}

/// What an adaptation is fitted on.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// One for each column of both panels.
    pub stations: Vec<Station>,
    /// The earlier year; absent where there is none.
    pub source: Option<Panel>,
    /// The weeks between the source and the target. Preset `full` takes them into its prior, and fits nothing on them.
    pub lead_in: Option<Panel>,
    /// The recent window, to which the model is adapted.
    pub target: Panel,
    /// Preset `full` learns the seasons from these.
    pub years: Years,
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

/// A forecast of every station over consecutive hours.
#[derive(Clone, Debug)]
pub struct Forecast {
    /// The trips that start at each station.
    pub departures: FlowForecast,
    /// The trips that end at each station; absent for a model fitted on departures only.
    pub arrivals: Option<FlowForecast>,
    /// `[station]`: it has no history, and is forecast from its neighbours.
    pub from_neighbours: Vec<bool>,
    /// `[station]`: it has had no departures where it should have had many, and is forecast near zero.
    pub found_closed: Vec<bool>,
    /// Absent until a feed has shown when stations are empty or full.
    pub demand: Option<Demand>,
}

/// What riders would do with a bike and a dock always there: the trips, and those who are turned away.
#[derive(Clone, Debug)]
pub struct Demand {
    /// The riders who come for a bike.
    pub departures: FlowForecast,
    /// The riders who come for a dock; absent where arrivals are not forecast.
    pub arrivals: Option<FlowForecast>,
    /// What calibrates the risks that follow from it.
    pub signs: RiskSigns,
}

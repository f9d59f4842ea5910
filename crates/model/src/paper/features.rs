//! The stable features that the anchor sees, and the lags that are transferred.

use std::f32::consts::TAU;

use dockcast_domain::{
    stations::Station,
    time::{DAY, Hour, WEEK},
};

use crate::Covariates;

pub const STABLE: usize = 7;
pub const LAGS: [&str; 4] =
    ["last hour", "same hour yesterday", "mean of the last day", "mean of the last week"];

pub type Lags = [f32; LAGS.len()];

pub fn position(site: &Station, centre: [f32; 2]) -> [f32; 2] {
    site.position.map_or(centre, |position| position.map(|degrees| degrees as f32))
}

/// The features of an hour, for any position.
pub fn stable(moment: &Covariates) -> impl Fn([f32; 2]) -> [f32; STABLE] + use<> {
    let day = (TAU * f32::from(moment.hour_of_day) / 24.0).sin_cos();
    let week = (TAU * f32::from(moment.weekday) / 7.0).sin_cos();
    let weekend = f32::from(u8::from(moment.weekday >= 5));
    move |[lat, lon]| [lat, lon, day.0, day.1, week.0, week.1, weekend]
}

#[derive(Clone, Copy, Default)]
struct Window {
    sum: f64,
    known: i32,
}

impl Window {
    fn slide(&mut self, entering: f32, leaving: f32) {
        for (value, sign) in [(entering, 1), (leaving, -1)].into_iter().filter(|(value, _)| !value.is_nan()) {
            self.sum += f64::from(value) * f64::from(sign);
            self.known += sign;
        }
    }

    /// NaN with less than a day of values.
    fn mean(self) -> f32 {
        if self.known >= DAY { (self.sum / f64::from(self.known)) as f32 } else { f32::NAN }
    }
}

/// The last week of `log(1 + count)`, looked up by time. NaN is unknown.
#[derive(Clone)]
pub struct Past {
    next: Hour,
    /// `[hour modulo a week][station]`
    ring: Vec<Vec<f32>>,
    /// By station: the last day and the last week.
    windows: Vec<[Window; 2]>,
}

impl Past {
    pub fn new(stations: usize) -> Self {
        Self {
            next: 0,
            ring: vec![vec![f32::NAN; stations]; WEEK as usize],
            windows: vec![Default::default(); stations],
        }
    }

    fn slot(&self, hours_ago: Hour) -> usize {
        (self.next - hours_ago).rem_euclid(WEEK) as usize
    }

    /// Leaves the hours up to `hour` unknown.
    pub fn skip_to(&mut self, hour: Hour) {
        for _ in 0..(hour - self.next).min(WEEK) {
            self.push(std::iter::repeat(f32::NAN));
        }
        self.next = self.next.max(hour);
    }

    /// Takes in the next hour.
    pub fn push(&mut self, values: impl Iterator<Item = f32>) {
        let (yesterday, last_week) = (self.slot(DAY), self.slot(WEEK));
        for (station, ([day, week], value)) in self.windows.iter_mut().zip(values).enumerate() {
            day.slide(value, self.ring[yesterday][station]);
            week.slide(value, std::mem::replace(&mut self.ring[last_week][station], value));
        }
        self.next += 1;
    }

    /// For the next hour.
    pub fn lags(&self, station: usize) -> Lags {
        let [day, week] = self.windows[station];
        [self.ring[self.slot(1)][station], self.ring[self.slot(DAY)][station], day.mean(), week.mean()]
    }
}

//! The lags of an hour, whether the hours before it have been observed or not.

use dockcast_domain::time::{DAY, Hour, WEEK};

use super::features::Lags;

/// The mean of the known values in a sliding window.
#[derive(Clone, Copy, Default)]
struct MovingMean {
    sum: f64,
    known: i32,
}

impl MovingMean {
    fn slide(&mut self, entering: f32, leaving: f32) {
        if !entering.is_nan() {
            (self.sum, self.known) = (self.sum + f64::from(entering), self.known + 1);
        }
        if !leaving.is_nan() {
            (self.sum, self.known) = (self.sum - f64::from(leaving), self.known - 1);
        }
    }

    /// NaN with less than a day of values.
    fn mean(self) -> f32 {
        if self.known >= DAY { (self.sum / f64::from(self.known)) as f32 } else { f32::NAN }
    }
}

/// Each station's last 168 hours of `log(1 + trips)`. NaN is unknown.
#[derive(Clone)]
pub struct LastWeek {
    next: Hour,
    /// `[hour modulo a week][station]`
    ring: Vec<Vec<f32>>,
    /// By station: over the last day, and over the last week.
    means: Vec<[MovingMean; 2]>,
}

impl LastWeek {
    pub fn new(stations: usize) -> Self {
        Self {
            next: 0,
            ring: vec![vec![f32::NAN; stations]; WEEK as usize],
            means: vec![Default::default(); stations],
        }
    }

    /// The first hour that has not been taken in.
    pub fn next_hour(&self) -> Hour {
        self.next
    }

    /// Takes in the hours before `hour` as unknown.
    pub fn skip_to(&mut self, hour: Hour) {
        for _ in 0..(hour - self.next).min(WEEK) {
            self.push(std::iter::repeat(f32::NAN));
        }
        self.next = self.next.max(hour);
    }

    /// Takes in the next hour.
    pub fn push(&mut self, values: impl Iterator<Item = f32>) {
        let (yesterday, last_week) = (slot(self.next - DAY), slot(self.next - WEEK));
        for (station, ([day, week], value)) in self.means.iter_mut().zip(values).enumerate() {
            day.slide(value, self.ring[yesterday][station]);
            week.slide(value, std::mem::replace(&mut self.ring[last_week][station], value));
        }
        self.next += 1;
    }

    /// The lags of the next hour.
    pub fn lags(&self, station: usize) -> Lags {
        let [day, week] = self.means[station];
        let at = |hour| self.ring[slot(hour)][station];
        [at(self.next - 1), at(self.next - DAY), day.mean(), week.mean()]
    }

    /// The week that repeats from the next hour on, delayed by `days`.
    pub fn scenario<'a>(&'a self, days: u8, stations: &'a [usize]) -> Scenario<'a> {
        let means = stations.iter().map(|&station| self.means[station]).collect();
        Scenario { observed: self, delay: Hour::from(days) * DAY, stations, next: self.next, means }
    }
}

fn slot(hour: Hour) -> usize {
    hour.rem_euclid(WEEK) as usize
}

/// One way in which the observed hours might go on: each coming hour takes the count that the last week had
/// a whole number of days earlier in the week.
///
/// A forest's output for a mean of counts is not the mean of its outputs for the counts, and it was fitted on
/// counts alone. So lags that lie in the future are real counts too, and never the model's own forecasts.
pub struct Scenario<'a> {
    observed: &'a LastWeek,
    /// In hours.
    delay: Hour,
    stations: &'a [usize],
    next: Hour,
    /// For each of `stations`: over the day and the week before `next`.
    means: Vec<[MovingMean; 2]>,
}

impl<'a> Scenario<'a> {
    /// Each station's lags for `hour`. Calls must go forward in time.
    pub fn lags(&mut self, hour: Hour) -> impl Iterator<Item = Lags> {
        self.advance_to(hour);
        let [last, yesterday] = [1, DAY].map(|ago| self.values(self.next - ago));
        let stations = self.stations.iter().zip(&self.means);
        stations
            .map(move |(&station, [day, week])| [last(station), yesterday(station), day.mean(), week.mean()])
    }

    fn advance_to(&mut self, hour: Hour) {
        let mut means = std::mem::take(&mut self.means);
        while self.next < hour {
            // Once no observed hour is left in the windows, a whole week leaves them as they were.
            if self.next >= self.observed.next + WEEK && hour - self.next >= WEEK {
                self.next = hour - (hour - self.next) % WEEK;
                continue;
            }
            let [entering, yesterday, last_week] = [0, DAY, WEEK].map(|ago| self.values(self.next - ago));
            for (&station, [day, week]) in self.stations.iter().zip(&mut means) {
                let entering = entering(station);
                day.slide(entering, yesterday(station));
                week.slide(entering, last_week(station));
            }
            self.next += 1;
        }
        self.means = means;
    }

    /// An hour's value, by station. Where the day that a coming hour is taken from lacks it, the nearest
    /// earlier day that has it stands in.
    fn values(&self, hour: Hour) -> impl Fn(usize) -> f32 + use<'a> {
        let (ring, is_observed) = (&self.observed.ring, hour < self.observed.next);
        let taken_from = if is_observed { hour } else { hour - self.delay };
        let values = &ring[slot(taken_from)][..];
        move |station| {
            if is_observed || !values[station].is_nan() {
                return values[station];
            }
            let mut earlier = (1..WEEK / DAY).map(|days| ring[slot(taken_from - days * DAY)][station]);
            earlier.find(|value| !value.is_nan()).unwrap_or(f32::NAN)
        }
    }
}

//! Adds hours up to days, with the calendar and the day's own weather taken out.

use crate::data::Covariates;

/// A day shows its level once hours with this share of a usual day's trips are known.
const LEAST_ACTIVITY: f64 = 0.35;

/// The known hours of one local day.
#[derive(Clone, Copy, Debug, Default)]
pub struct DayTotal {
    /// As days since 1970.
    pub day: i32,
    pub trips: f64,
    /// The trips that those hours' calendar and weather would bring, in usual days.
    pub activity: f64,
    /// The same, times the stations that reported in each hour.
    pub station_days: f64,
    /// How far the last days were warmer than is normal, on the scale of comfort; 0 where unknown.
    pub unusual_warmth: f64,
}

impl DayTotal {
    /// The mean number of stations that reported.
    pub fn stations(&self) -> f64 {
        self.station_days / self.activity
    }

    /// Takes in an hour of any day from this one on. Returns a day that has thereby ended, if it shows a level.
    pub fn add(&mut self, covariates: &Covariates, hour: DayTotal) -> impl Iterator<Item = DayTotal> + use<> {
        let earlier = (self.day != hour.day).then(|| std::mem::take(self));
        *self = Self {
            trips: self.trips + hour.trips,
            activity: self.activity + hour.activity,
            station_days: self.station_days + hour.station_days,
            ..hour
        };
        let own = (covariates.hour_of_day == 23).then(|| std::mem::take(self));
        earlier.into_iter().chain(own).filter(|day| day.activity >= LEAST_ACTIVITY)
    }
}

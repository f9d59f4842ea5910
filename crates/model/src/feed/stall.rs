//! Finds a feed that goes on answering, but with stock that no longer moves.

use dockcast_domain::time::Hour;

use super::{digest::HourDigest, sighted::hours};
use crate::{data::Covariates, opening_hours::OpeningHours};

/// A feed has stalled once this many departures were expected, and no station's stock has changed.
const MISSED_TRIPS: f32 = 25.0;

/// The present run of hours without any change of stock.
#[derive(Clone, Debug)]
pub struct Stall {
    /// When it began, and the trips that it should have had.
    run: Option<(Hour, f32)>,
    opening_hours: OpeningHours,
}

impl Default for Stall {
    fn default() -> Self {
        Self { run: None, opening_hours: OpeningHours::new(|_| 0) }
    }
}

impl Stall {
    /// The first hour of the stall, while there is one.
    pub fn since(&self) -> Option<Hour> {
        self.run.filter(|&(_, missed)| missed > MISSED_TRIPS).map(|(since, _)| since)
    }

    /// Takes in an hour. `rate` is a station's usual departures. Hours that are still night after night are the system's
    /// closing time, and no stall.
    pub fn observe(&mut self, covariates: &Covariates, digest: &HourDigest, rate: impl Fn(usize) -> f32) {
        let hour_of_week = covariates.hour_of_week();
        if digest.stations.iter().any(|station| station.still < station.watched) {
            self.opening_hours.note_trips(hour_of_week);
            self.run = None;
            return;
        }
        let (since, missed) = self.run.get_or_insert((covariates.hour, 0.0));
        self.opening_hours.note_silence(hour_of_week, covariates.hour - *since);
        if !self.opening_hours.is_shut(hour_of_week) {
            let stations = digest.stations.iter().enumerate();
            *missed += stations
                .map(|(index, station)| {
                    rate(index) * hours(station.watched.saturating_sub(station.out_at_both[0]))
                })
                .sum::<f32>();
        }
    }
}

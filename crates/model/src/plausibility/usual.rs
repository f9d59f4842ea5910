//! The trips that an hour usually has, from the plausible hours before it.

use std::ops::Range;

use dockcast_domain::time::{DAY, Hour, WEEK};

use super::totals::HourTotal;
use crate::{
    anchor::shares::counts::{DecayedCounts, decay_factor},
    opening_hours::{HABIT, OpeningHours},
};

/// The half-lives of the shape, in weeks and in days; and of the level and the lead-in, in hours.
const WEEKLY_HALF_LIFE: f32 = 2.0;
const DAILY_HALF_LIFE: f32 = 4.0;
const LEVEL_HALF_LIFE: f32 = 48.0;
const LEAD_IN_HALF_LIVES: [f32; 2] = [0.7, 3.0];
/// The trips' worth of evidence that shrinks the level and the lead-in toward the usual.
const PRIOR_TRIPS: f32 = 3.0;
/// An hour is learnt as at most this many times its usual trips, and this many more. Otherwise a false peak
/// would make a silence of the ordinary days after it.
const MOST_LEARNT: (f32, f32) = (4.0, 20.0);
/// The weight of an hour in the usual number of stations.
const STATIONS_WEIGHT: f64 = 0.2;
/// The hours of the week, from Thursday in UTC, that are Saturday or Sunday somewhere.
const WEEKEND_SOMEWHERE: Range<usize> = 36..106;

/// A level times a weekly shape. It goes by UTC, so a clock change shifts it by an hour for a while.
pub struct UsualTrips {
    /// Trips, against the level at the time.
    by_hour_of_week: [Option<DecayedCounts>; WEEK as usize],
    /// Stands in for an hour of the week that has not been seen.
    by_hour_of_day: [Option<DecayedCounts>; DAY as usize],
    /// Trips, against the shape.
    level: DecayedCounts,
    /// The last hours' trips, against those expected.
    lead_in: [DecayedCounts; 2],
    /// The stations that have a count in an hour.
    stations: Option<f64>,
    pub opening_hours: OpeningHours,
    /// The last hour that was learnt.
    pub last_hour: Hour,
}

impl UsualTrips {
    pub fn new() -> Self {
        Self {
            by_hour_of_week: [None; _],
            by_hour_of_day: [None; _],
            level: DecayedCounts::default(),
            lead_in: Default::default(),
            stations: None,
            // Workdays do not show that a system opens at weekends.
            opening_hours: OpeningHours::new(
                |hour| if WEEKEND_SOMEWHERE.contains(&hour) { HABIT } else { 0 },
            ),
            last_hour: 0,
        }
    }

    /// The trips at those stations that the hour speaks of, were it `shift` hours later.
    pub fn expected(&self, total: &HourTotal, shift: Hour) -> f64 {
        let of_week = hour_of_week(total.hour + shift);
        if self.opening_hours.is_shut(of_week) {
            return 0.0;
        }
        f64::from(self.shape(of_week).unwrap_or(0.0) * self.level()) * self.share_reporting(total).min(1.0)
    }

    /// Whether the hour after next has less than half the trips of the day's mean hour.
    pub fn is_nightfall(&self, total: &HourTotal) -> bool {
        let day: f64 = (-DAY / 2..DAY / 2).map(|shift| self.expected(total, shift)).sum();
        self.expected(total, 2) < 0.5 * day / f64::from(DAY)
    }

    /// The trips of the last hour or two, and of the last several, as shares of the usual.
    pub fn lead_in(&self) -> [f64; 2] {
        self.lead_in.map(|sums| sums.shrunk_ratio(PRIOR_TRIPS, 1.0).into())
    }

    pub fn learn(&mut self, total: &HourTotal) {
        let (of_week, level, mut trips) = (hour_of_week(total.hour), self.level(), total.departures as f32);
        let share = self.share_reporting(total).min(1.0) as f32;
        if let Some(shape) = self.shape(of_week).filter(|_| !self.opening_hours.is_shut(of_week)) {
            trips = trips.min(MOST_LEARNT.0 * shape * share * level + MOST_LEARNT.1);
            self.level.record(decay_factor(LEVEL_HALF_LIFE), trips, shape * share);
            for (sums, half_life) in self.lead_in.iter_mut().zip(LEAD_IN_HALF_LIVES) {
                sums.record(decay_factor(half_life), trips, shape * share * level);
            }
        }
        for (sums, half_life) in [
            (&mut self.by_hour_of_week[of_week], WEEKLY_HALF_LIFE),
            (&mut self.by_hour_of_day[of_week % DAY as usize], DAILY_HALF_LIFE),
        ] {
            sums.get_or_insert_default().record(decay_factor(half_life), trips, level * share);
        }
        let stations = self.stations.get_or_insert(total.stations.into());
        *stations += STATIONS_WEIGHT * (f64::from(total.stations) - *stations);
        if total.departures > 0 {
            self.opening_hours.note_trips(of_week);
        }
        self.last_hour = total.hour;
    }

    fn shape(&self, of_week: usize) -> Option<f32> {
        let sums = self.by_hour_of_week[of_week].or(self.by_hour_of_day[of_week % DAY as usize])?;
        Some(sums.observed / sums.expected)
    }

    fn level(&self) -> f32 {
        self.level.shrunk_ratio(PRIOR_TRIPS, 1.0)
    }

    fn share_reporting(&self, total: &HourTotal) -> f64 {
        let usual = self.stations.filter(|_| !total.is_whole);
        usual.map_or(1.0, |usual| f64::from(total.stations.max(1)) / usual)
    }
}

/// From 0, the first hour of Thursday in UTC.
pub fn hour_of_week(hour: Hour) -> usize {
    hour.rem_euclid(WEEK) as usize
}

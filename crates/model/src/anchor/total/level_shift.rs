//! Tells a lasting change of demand from a spell of bad weather, by the levels of whole days.

use std::collections::VecDeque;

use crate::data::Covariates;

/// The fewest and the most days that are weighed together.
const FEWEST_DAYS: usize = 3;
const MOST_DAYS: usize = 7;
/// The first days after a long gap, in which the level is still being found, and is nothing to depart from.
const SETTLING_DAYS: u8 = 5;
/// A day with fewer observed hours shows no level.
const FEWEST_HOURS: u8 = 12;
/// The most that a spell of weather is taken to add, or to take away, in log trips summed over its days.
const GOOD_SPELL: f64 = 1.8;
const BAD_SPELL: f64 = 2.4;
/// The standard errors by which the days' mean must lie beyond such a spell.
const STANDARD_ERRORS: f64 = 3.0;
/// A smaller change of level, or a smaller rest of one, is left to the level's random walk.
const LEAST_CHANGE: f64 = 0.4;
const LEAST_SHIFT: f64 = 0.25;
/// The days for which a level that was left is remembered.
const RETURN_DAYS: i32 = 14;

/// The log of a day's trips over those that its calendar and weather would bring at a level of zero.
#[derive(Clone, Copy, Debug)]
struct DayLevel {
    level: f64,
    /// Its deviation by chance.
    error: f64,
    /// The filter's level at the day's end.
    filtered: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct DaySoFar {
    day: i32,
    hours: u8,
    trips: f64,
    expected: f64,
}

/// The levels of the last days.
#[derive(Clone, Debug, Default)]
pub struct LevelShifts {
    today: DaySoFar,
    /// How many of `SETTLING_DAYS` have passed.
    settling_days: u8,
    /// Latest first.
    days: VecDeque<DayLevel>,
    /// The day of the last shift, and the level before it.
    left: Option<(i32, f64)>,
}

impl LevelShifts {
    /// Takes in an hour that would have had `expected` trips at a level of zero. If it ends a day that shows
    /// demand to have left `level`, returns the new one.
    pub fn observe(&mut self, covariates: &Covariates, trips: f64, expected: f64, level: f64) -> Option<f64> {
        let earlier = if covariates.day == self.today.day { None } else { self.end_day(level) };
        let DaySoFar { hours, trips: so_far, expected: expected_so_far, .. } = self.today;
        self.today = DaySoFar {
            day: covariates.day,
            hours: hours.saturating_add(1),
            trips: so_far + trips,
            expected: expected_so_far + expected,
        };
        if covariates.hour_of_day == 23 { self.end_day(level).or(earlier) } else { earlier }
    }

    fn end_day(&mut self, level: f64) -> Option<f64> {
        let DaySoFar { day, hours, trips, expected } = std::mem::take(&mut self.today);
        if hours < FEWEST_HOURS || trips < 1.0 {
            return None;
        }
        if self.settling_days < SETTLING_DAYS {
            self.settling_days += 1;
            self.days.clear();
        }
        let latest =
            DayLevel { level: (trips / expected).ln(), error: trips.sqrt().recip(), filtered: level };
        self.days.truncate(MOST_DAYS);
        self.days.push_front(latest);

        // One day that is nearer to the former level shows that the shift was a long spell after all.
        let is_back = |&mut (since, former): &mut (i32, f64)| {
            day - since <= RETURN_DAYS && (latest.level - level) / (former - level) > 0.5
        };
        let shifted = if let Some((_, former)) = self.left.take_if(is_back) {
            f64::midpoint(former, latest.level)
        } else {
            let (shifted, former) =
                (FEWEST_DAYS..self.days.len()).find_map(|days| self.steady_level(days, level))?;
            self.left = Some((day, former));
            shifted
        };
        self.days = [DayLevel { filtered: shifted, ..latest }].into();
        Some(shifted)
    }

    /// The mean level of the last `days`, and the level before them, if they lie close together and far
    /// from it. `level` is the filter's, which may have caught up.
    fn steady_level(&self, days: usize, level: f64) -> Option<(f64, f64)> {
        let (last, count) = (self.days.iter().take(days), days as f64);
        let mean = last.clone().map(|day| day.level).sum::<f64>() / count;
        let scatter = last.clone().map(|day| (day.level - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let chance = last.map(|day| day.error.powi(2)).sum::<f64>() / count;
        let doubt = STANDARD_ERRORS * (scatter.max(chance) / count).sqrt();
        let former = self.days[days].filtered;
        let spell = if mean > former { GOOD_SPELL } else { BAD_SPELL };
        let has_left = (mean - former).abs() > doubt + (spell / count).max(LEAST_CHANGE);
        (has_left && (mean - level).abs() > LEAST_SHIFT).then_some((mean, former))
    }
}

//! Tells the hours in which a system is always shut from those in which it happened to have no trips.

use dockcast_domain::time::{DAY, Hour, WEEK};

/// An hour that was silent in this many weeks or days running is outside the opening hours.
pub const HABIT: u8 = 3;
/// The evidence, as a log likelihood ratio, from which a lack of trips is more than chance.
pub const BEYOND_CHANCE: f64 = 12.0;
/// Up to this share of the usual trips are test rides and late returns, which do not show a system to be open.
pub const STRAGGLERS: f64 = 0.02;
/// The dispersion of an hour's total around what is usual, when nothing else is known.
const DISPERSION: f64 = 4.0;

/// The log likelihood ratio of a stop against ordinary riding, from an hour with few `trips` or none.
pub fn evidence_of_stop(trips: f64, expected: f64) -> f64 {
    DISPERSION * ((DISPERSION + expected) / (DISPERSION + 3.0 * trips)).ln()
}

/// The silences that have covered each hour since it last had trips.
#[derive(Clone, Debug)]
pub struct OpeningHours {
    pub by_hour_of_week: [u8; WEEK as usize],
    pub by_hour_of_day: [u8; DAY as usize],
}

impl OpeningHours {
    /// `head_start` gives the silences with which each hour of the week is credited until its first trips.
    pub fn new(head_start: impl FnMut(usize) -> u8) -> Self {
        Self { by_hour_of_week: std::array::from_fn(head_start), by_hour_of_day: [0; _] }
    }

    pub fn is_shut(&self, hour_of_week: usize) -> bool {
        self.by_hour_of_week[hour_of_week].max(self.by_hour_of_day[hour_of_week % DAY as usize]) >= HABIT
    }

    pub fn note_trips(&mut self, hour_of_week: usize) {
        self.by_hour_of_week[hour_of_week] = 0;
        self.by_hour_of_day[hour_of_week % DAY as usize] = 0;
    }

    /// Notes an hour that lies `age` hours into a silence. However long a silence is, it counts once.
    pub fn note_silence(&mut self, hour_of_week: usize, age: Hour) {
        for cycle in [&mut self.by_hour_of_week[..], &mut self.by_hour_of_day] {
            let (cell, is_first_round) = (hour_of_week % cycle.len(), age < cycle.len() as Hour);
            cycle[cell] = cycle[cell].saturating_add(is_first_round.into());
        }
    }
}

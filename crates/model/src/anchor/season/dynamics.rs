//! The daily filter's states, and how far each moves in a system. Deviations are in log trips.

use super::cycle::CURVES;
use crate::anchor::total::dynamics::Ar1;

/// The lasting level: a random walk in the log of a day's trips.
pub const LEVEL: usize = 0;
/// What the level gains in a day. This and the next three are AR(1) states.
pub const GROWTH: usize = 1;
/// How mild this winter is. It is loaded with the season's depth, so it says nothing of the summer.
pub const WINTER: usize = 2;
/// Changes that last a month or two.
pub const MONTH: usize = 3;
/// A spell of weather.
pub const SPELL: usize = 4;
/// The coefficient of unusual warmth.
pub const WARMTH: usize = 5;
/// The first of the coefficients of the year's curves.
pub const CYCLE: usize = 6;
pub const STATES: usize = CYCLE + CURVES;

/// What each system has of its own, as multiples of the usual. All are above 0.
#[derive(Clone, Copy, Debug)]
pub struct Scales {
    /// The deviation of growth.
    pub growth: f64,
    /// The deviations of spells and single days.
    pub weather: f64,
    /// The deviations of the higher harmonics.
    pub roughness: f64,
}

impl Default for Scales {
    fn default() -> Self {
        Self { growth: 1.0, weather: 1.0, roughness: 1.0 }
    }
}

impl Scales {
    /// In the order in which they are stored.
    pub fn to_array(self) -> [f64; 3] {
        [self.growth, self.weather, self.roughness]
    }

    pub fn from_array([growth, weather, roughness]: [f64; 3]) -> Self {
        Self { growth, weather, roughness }
    }

    /// The AR(1) states, with their time constants in days.
    pub fn processes(self) -> [(usize, Ar1); 4] {
        let process = |deviation, time_constant| Ar1 { deviation, time_constant };
        [
            (GROWTH, process(0.0004 * self.growth, 400.0)),
            (WINTER, process(0.13, 80.0)),
            (MONTH, process(0.05, 35.0)),
            (SPELL, process(0.08 * self.weather, 6.0)),
        ]
    }

    /// The deviation of a single summer day.
    pub fn day_deviation(self) -> f64 {
        0.2 * self.weather
    }
}

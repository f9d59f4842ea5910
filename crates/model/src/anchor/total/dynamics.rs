//! The layout of the total's state, and the settings that say how it moves. All is in log trips.

use serde::{Deserialize, Serialize};

use crate::anchor::{
    calendar::{PARTS, SLOTS},
    total::weather::EFFECTS,
};

// States that move by the hour or the day. They come first.
pub const LEVEL: usize = 0;
/// Swings that last hours, half a day, and days.
pub const SWINGS: usize = LEVEL + 1;
pub const SWING_COUNT: usize = 3;
/// Today's own level.
pub const TODAY: usize = SWINGS + SWING_COUNT;
/// How far today's shape is that of a day off: it finds holidays that no calendar lists.
pub const TODAY_OFF: usize = TODAY + 1;
/// The level of recent days off.
pub const DAYS_OFF: usize = TODAY_OFF + 1;
/// The level of each part of recent days.
pub const DAY_PARTS: usize = DAYS_OFF + 1;
pub const MOVING: usize = DAY_PARTS + PARTS;

// Coefficients.
pub const WEATHER: usize = MOVING;
pub const HOLIDAY: usize = WEATHER + EFFECTS;
pub const HOLIDAY_OFF: usize = HOLIDAY + 1;
pub const EVENT: usize = HOLIDAY_OFF + 1;
/// Of the other flow's latest surprise.
pub const LEADING_SIGN: usize = EVENT + 1;

// The calendar's part, which with the level makes the anchor.
pub const SHAPE: usize = LEADING_SIGN + 1;
/// How far each weekday's shape is that of a day off.
pub const WEEKDAY_OFF: usize = SHAPE + SLOTS;
pub const WEEKDAY_PARTS: usize = WEEKDAY_OFF + 7;
pub const STATES: usize = WEEKDAY_PARTS + 7 * PARTS;

/// A state that reverts to zero.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Reverting {
    pub deviation: f64,
    /// Its time constant: in hours for swings, in days for the daily states.
    pub lasts: f64,
}

impl Reverting {
    fn after(self, elapsed: f64, variance_scale: f64) -> Drift {
        let kept = (-elapsed / self.lasts).exp();
        Drift { kept, variance: variance_scale * self.deviation.powi(2) * (1.0 - kept * kept) }
    }
}

/// What time does to a state.
#[derive(Clone, Copy, Debug)]
pub struct Drift {
    pub kept: f64,
    pub variance: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dynamics {
    /// The variance of an hour's total over its mean, were its rate known.
    pub clumping: f64,
    /// The deviation of an hour's own noise.
    pub jitter: f64,
    /// The deviation of the level's change over a day.
    pub level_step: f64,
    pub swings: [Reverting; SWING_COUNT],
    /// The variance that each swing gains at once from an hour far below expectation.
    pub slumps: [f64; SWING_COUNT],
    /// The same, from an hour far above.
    pub surges: [f64; SWING_COUNT],
    /// The number of deviations from which an hour counts as far.
    pub far: f64,
    /// How much more the swings move while demand is depressed, and while it rains.
    pub unrest_when_low: f64,
    pub unrest_when_wet: f64,
    /// How much of the swings' variance is left when the weather is known.
    pub unexplained_by_weather: f64,
    pub today: Reverting,
    pub today_off: Reverting,
    pub days_off: Reverting,
    pub day_parts: Reverting,
    /// How strongly each part of a workday, then of a day off, answers to swings and weather.
    pub sensitivity: [[f64; PARTS]; 2],
    /// The shares of the shape's prior variance that are added each day, and across a year's gap.
    pub shape_daily: f64,
    pub shape_yearly: f64,
    /// The prior deviation of one slot from the smooth shape.
    pub shape_roughness: f64,
    pub weekday_deviation: f64,
    pub weekday_off_deviation: f64,
    pub weather_effects: [f64; EFFECTS],
    /// The prior deviation of each weather effect.
    pub weather_doubt: f64,
    /// The share of the log variance that is added to the log mean: a half for a log-normal.
    pub lift: f64,
}

impl Default for Dynamics {
    fn default() -> Self {
        Self {
            clumping: 1.2,
            jitter: 0.037,
            level_step: 0.051,
            swings: [
                Reverting { deviation: 0.063, lasts: 2.8 },
                Reverting { deviation: 0.15, lasts: 18.0 },
                Reverting { deviation: 0.1, lasts: 35.0 },
            ],
            slumps: [0.056, 0.019, 0.0041],
            surges: [0.037, 0.0079, 0.0021],
            far: 2.2,
            unrest_when_low: 8.2,
            unrest_when_wet: 5.6,
            unexplained_by_weather: 0.56,
            today: Reverting { deviation: 0.056, lasts: 0.81 },
            today_off: Reverting { deviation: 0.08, lasts: 1.4 },
            days_off: Reverting { deviation: 0.09, lasts: 11.0 },
            day_parts: Reverting { deviation: 0.12, lasts: 2.7 },
            sensitivity: [[0.95, 0.78, 1.2, 1.0, 1.1], [1.1, 0.92, 1.2, 1.3, 1.3]],
            shape_daily: 0.00092,
            shape_yearly: 0.11,
            shape_roughness: 0.12,
            weekday_deviation: 0.062,
            weekday_off_deviation: 0.044,
            weather_effects: [-0.23, -0.53, -0.082, -0.1, -0.54, -0.39, -0.55, 0.47, 0.25],
            weather_doubt: 0.15,
            lift: 0.064,
        }
    }
}

/// Beyond this many days, more time makes the level no less certain: seasons come round again.
const LEVEL_HORIZON_DAYS: f64 = 150.0;

impl Dynamics {
    /// What some hours, over which some days have begun, do to the moving states.
    pub fn drift(&self, hours: f64, days: f64, unrest: f64) -> [Drift; MOVING] {
        let mut drift = [self.day_parts.after(days, 1.0); MOVING];
        let wander = self.level_step.powi(2) * (hours / 24.0).min(LEVEL_HORIZON_DAYS);
        drift[LEVEL] = Drift { kept: 1.0, variance: wander };
        for (drift, swing) in drift[SWINGS..].iter_mut().zip(self.swings) {
            *drift = swing.after(hours, unrest);
        }
        drift[TODAY] = self.today.after(days, 1.0);
        drift[TODAY_OFF] = self.today_off.after(days, 1.0);
        drift[DAYS_OFF] = self.days_off.after(days, 1.0);
        drift
    }

    /// The prior covariance of two slots of the shape: smooth over hours, and partly shared by both kinds of day.
    pub fn shape_covariance(&self, one: usize, other: usize) -> f64 {
        const BY_HOURS_APART: [f64; 6] = [1.0, 0.8, 0.41, 0.135, 0.029, 0.004];
        let apart = (one % 24).abs_diff(other % 24);
        let smooth = BY_HOURS_APART.get(apart.min(24 - apart)).unwrap_or(&0.0);
        let alike = if one / 24 == other / 24 { 0.2 } else { 0.1 };
        alike * smooth + if one == other { self.shape_roughness.powi(2) } else { 0.0 }
    }
}

/// A commuting city's day in round figures, as multiples of its mean hour: the prior of the shape.
pub const USUAL_SHAPE: [[f64; 24]; 2] = [
    [
        0.2, 0.1, 0.07, 0.05, 0.1, 0.3, 0.8, 1.5, 1.8, 1.2, 1.0, 1.0, 1.2, 1.2, 1.2, 1.4, 1.8, 2.4, 2.1, 1.5,
        1.0, 0.8, 0.6, 0.4,
    ],
    [
        0.5, 0.4, 0.2, 0.1, 0.1, 0.1, 0.2, 0.4, 0.7, 1.0, 1.4, 1.6, 1.7, 1.7, 1.7, 1.7, 1.6, 1.5, 1.3, 1.1,
        0.8, 0.7, 0.6, 0.4,
    ],
];

//! The settings that say how the total's states move. Deviations are standard deviations, in log trips. No
//! setting is negative, but for the weather's effects.

use super::{
    kalman::Transition,
    states::{AR1, DAYS_OFF, LEVEL, MOVING, TODAY, TODAY_OFF},
    weather::EFFECTS,
};
use crate::anchor::calendar::PARTS;

/// An AR(1) process with a mean of zero.
#[derive(Clone, Copy, Debug)]
pub struct Ar1 {
    /// Its stationary deviation.
    pub deviation: f64,
    /// The time in which it decays by a factor of e, above 0: in hours for `Dynamics::ar1`, otherwise in
    /// days.
    pub time_constant: f64,
}

impl Ar1 {
    /// Its transition over `elapsed`, with its noise times `variance_scale`.
    pub fn after(self, elapsed: f64, variance_scale: f64) -> Transition {
        let coefficient = (-elapsed / self.time_constant).exp();
        Transition {
            coefficient,
            variance: variance_scale * self.deviation.powi(2) * (1.0 - coefficient * coefficient),
        }
    }
}

/// The filter's settings. The defaults were fitted on Jersey City and Chicago.
#[derive(Clone, Debug)]
pub struct Dynamics {
    /// The variance of an hour's total over its mean, were its rate known. Above 0; a Poisson's is 1.
    pub overdispersion: f64,
    /// The deviation of the part of an hour's log rate that no state explains. Above 0.
    pub observation_deviation: f64,
    /// The deviation of the level's change over a day.
    pub level_deviation: f64,
    /// The processes that last hours, most of a day, and days.
    pub ar1: [Ar1; AR1.len],
    /// The variance that each AR(1) state gains for each deviation by which an hour falls short of its
    /// forecast beyond `shock_threshold`.
    pub shock_variance_below: [f64; AR1.len],
    /// The variance that each gains likewise from an hour above its forecast.
    pub shock_variance_above: [f64; AR1.len],
    /// The number of deviations from its forecast beyond which an hour is a shock.
    pub shock_threshold: f64,
    /// What the process-noise scale gains for each log unit by which the AR(1) states are below zero.
    pub process_noise_when_low: f64,
    /// What the process-noise scale gains in heavy rain.
    pub process_noise_when_wet: f64,
    /// The process-noise scale of a dry hour whose weather is known, from 0 to 1. With unknown weather it is
    /// 1.
    pub process_noise_with_weather: f64,
    /// The process of today's own level.
    pub today: Ar1,
    /// The process of how far today's shape is that of a day off.
    pub today_off: Ar1,
    /// The process of the level of days off.
    pub days_off: Ar1,
    /// The process of the level of each part of the day.
    pub day_parts: Ar1,
    /// The loading of the AR(1) states, today's level and the weather, in each part of a workday and then of
    /// a day off. About 1.
    pub sensitivity: [[f64; PARTS]; 2],
    /// The share of the shape's prior covariance that is added each day, from 0 to 1.
    pub shape_daily: f64,
    /// The largest share of that covariance that a gap adds, from 0 to 1.
    pub shape_yearly: f64,
    /// The prior deviation of one slot from the smooth shape.
    pub shape_roughness: f64,
    /// The prior deviation of the level of each part of each weekday.
    pub weekday_deviation: f64,
    /// The prior deviation of how far a weekday's shape is that of a day off.
    pub weekday_off_deviation: f64,
    /// The prior mean of each weather coefficient, in log trips for each unit of its covariate.
    pub weather_effects: [f64; EFFECTS],
    /// The prior deviation of a weather coefficient, over 0.3 plus the size of its prior mean.
    pub weather_deviation: f64,
    /// The share of the log rate's variance that is added to its mean, from 0 to 1. A log-normal's is a half.
    pub mean_correction: f64,
}

impl Default for Dynamics {
    fn default() -> Self {
        Self {
            overdispersion: 1.2,
            observation_deviation: 0.037,
            level_deviation: 0.051,
            ar1: [
                Ar1 { deviation: 0.063, time_constant: 2.8 },
                Ar1 { deviation: 0.15, time_constant: 18.0 },
                Ar1 { deviation: 0.1, time_constant: 35.0 },
            ],
            shock_variance_below: [0.056, 0.019, 0.0041],
            shock_variance_above: [0.037, 0.0079, 0.0021],
            shock_threshold: 2.2,
            process_noise_when_low: 8.2,
            process_noise_when_wet: 5.6,
            process_noise_with_weather: 0.56,
            today: Ar1 { deviation: 0.056, time_constant: 0.81 },
            today_off: Ar1 { deviation: 0.08, time_constant: 1.4 },
            days_off: Ar1 { deviation: 0.09, time_constant: 11.0 },
            day_parts: Ar1 { deviation: 0.12, time_constant: 2.7 },
            sensitivity: [[0.95, 0.78, 1.2, 1.0, 1.1], [1.1, 0.92, 1.2, 1.3, 1.3]],
            shape_daily: 0.00092,
            shape_yearly: 0.11,
            shape_roughness: 0.12,
            weekday_deviation: 0.062,
            weekday_off_deviation: 0.044,
            weather_effects: [-0.23, -0.53, -0.082, -0.1, -0.54, -0.39, -0.55, 0.47, 0.25],
            weather_deviation: 0.15,
            mean_correction: 0.064,
        }
    }
}

/// Beyond this many days, more time makes the level no less certain: seasons come round again.
const LEVEL_HORIZON_DAYS: f64 = 150.0;

impl Dynamics {
    /// Whether every setting lies in its documented range.
    pub fn is_valid(&self) -> bool {
        let processes =
            self.ar1.iter().chain([&self.today, &self.today_off, &self.days_off, &self.day_parts]);
        let mut positive = (processes.clone().map(|process| process.time_constant))
            .chain([self.overdispersion, self.observation_deviation]);
        let mut not_negative = (processes.map(|process| process.deviation))
            .chain([self.level_deviation, self.shock_threshold, self.shape_roughness, self.weather_deviation])
            .chain([self.process_noise_when_low, self.process_noise_when_wet])
            .chain([self.weekday_deviation, self.weekday_off_deviation])
            .chain([self.shock_variance_below, self.shock_variance_above].concat())
            .chain(self.sensitivity.concat());
        let shares =
            [self.process_noise_with_weather, self.shape_daily, self.shape_yearly, self.mean_correction];
        positive.all(|value| (1e-6..=1e6).contains(&value))
            && not_negative.all(|value| (0.0..=1e6).contains(&value))
            && shares.iter().all(|share| (0.0..=1.0).contains(share))
    }

    /// The moving states' transitions over `hours`, in which `days` new days have begun.
    pub fn transitions(&self, hours: f64, days: f64, process_noise_scale: f64) -> [Transition; MOVING] {
        let mut transitions = [self.day_parts.after(days, 1.0); MOVING];
        let variance = self.level_deviation.powi(2) * (hours / 24.0).min(LEVEL_HORIZON_DAYS);
        transitions[LEVEL.start] = Transition { coefficient: 1.0, variance };
        for (transition, process) in transitions[AR1.states()].iter_mut().zip(self.ar1) {
            *transition = process.after(hours, process_noise_scale);
        }
        transitions[TODAY.start] = self.today.after(days, 1.0);
        transitions[TODAY_OFF.start] = self.today_off.after(days, 1.0);
        transitions[DAYS_OFF.start] = self.days_off.after(days, 1.0);
        transitions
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

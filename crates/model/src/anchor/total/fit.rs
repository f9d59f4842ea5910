//! Fits the total's dynamics to a system's own history.

use std::f64::consts::FRAC_1_SQRT_2;

use super::{Dynamics, Rate, Total};
use crate::{
    Covariates,
    anchor::total::weather::Conditions,
    numerics::search::{Knob, refine},
};

/// One observed hour of a system.
#[derive(Clone, Debug)]
pub struct TotalHour {
    pub moment: Covariates,
    pub weather: Conditions,
    pub trips: f64,
    /// The sum of the weights of the stations that reported.
    pub exposure: f64,
    /// The number of equally busy stations that the system is like.
    pub stations: f64,
    /// How much this hour's forecasts count in the fit.
    pub weight: f64,
}

const KNOBS: [Knob<Dynamics>; 6] = [
    |dynamics, by| dynamics.clumping *= by,
    |dynamics, by| dynamics.swings[0].deviation *= by,
    |dynamics, by| dynamics.swings[1..].iter_mut().for_each(|swing| swing.deviation *= by),
    |dynamics, by| dynamics.swings.iter_mut().for_each(|swing| swing.lasts *= by),
    |dynamics, by| dynamics.level_step *= by,
    |dynamics, by| {
        dynamics.weekday_deviation *= by;
        dynamics.weekday_off_deviation *= by;
    },
];

/// The hours' worth of loss that moving a knob by a factor of e must save. A month has few storms to judge by.
const STIFFNESS: f64 = 8.0;

pub fn fit_dynamics(defaults: Dynamics, hours: &[TotalHour]) -> Dynamics {
    let counted = hours.iter().filter(|hour| hour.weight > 0.0);
    let usual_noise =
        counted.clone().map(|hour| hour.noise(hour.trips).sqrt()).sum::<f64>() / counted.count() as f64;
    if usual_noise > 0.0 {
        refine(defaults, &KNOBS, STIFFNESS * usual_noise, |dynamics| backtest(dynamics, hours).iter().sum())
    } else {
        defaults
    }
}

/// The losses of forecasts for the next hour, and of those made at midnight for the day.
pub fn backtest(dynamics: &Dynamics, hours: &[TotalHour]) -> [f64; 2] {
    let mut total = Total::new(dynamics.clone());
    let mut losses = [0.0; 2];
    for day in hours.chunk_by(|one, other| one.moment.day == other.moment.day) {
        let loss =
            |total: &Total, hour: &TotalHour| hour.loss(total.forecast(&hour.moment, &hour.weather, 0.0));
        losses[1] += day.iter().map(|hour| loss(&total, hour)).sum::<f64>();
        for hour in day {
            losses[0] += loss(&total, hour);
            total.observe(&hour.moment, &hour.weather, 0.0, hour.trips, hour.exposure);
        }
    }
    losses
}

impl TotalHour {
    /// The variance of a typical station's count, scaled up to the system's size.
    fn noise(&self, trips: f64) -> f64 {
        1.3 * self.stations * trips + 0.12 * trips * trips
    }

    /// An energy distance that stands in for the stations' pinball loss: quadratic in errors that
    /// the stations' own noise hides, and linear in larger ones.
    fn loss(&self, rate: Rate) -> f64 {
        let mean = rate.mean * self.exposure;
        let forecast = self.noise(mean) + 1.5 * mean + mean * mean * rate.log_variance.min(1.0);
        let actual = self.noise(self.trips);
        let between = ((mean - self.trips).powi(2) + forecast + actual).sqrt();
        self.weight * (between - FRAC_1_SQRT_2 * (forecast.sqrt() + actual.sqrt()))
    }
}

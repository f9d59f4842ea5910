//! Fits the total's dynamics to a system's own history.

use std::f64::consts::FRAC_1_SQRT_2;

use super::{
    dynamics::Dynamics,
    filter::{Rate, TotalFilter},
    weather::WeatherCovariates,
};
use crate::{
    data::Covariates,
    numerics::search::{Scaling, coordinate_search},
};

/// One observed hour of a system.
#[derive(Clone, Debug)]
pub struct TotalHour {
    pub covariates: Covariates,
    pub weather: WeatherCovariates,
    pub trips: f64,
    /// The sum of the weights of the stations that reported.
    pub exposure: f64,
    /// The number of equally busy stations that the system is like.
    pub stations: f64,
    /// How much this hour's forecasts count in the fit, from 0 to 1.
    pub weight: f64,
}

const SCALINGS: [Scaling<Dynamics>; 6] = [
    |dynamics, by| dynamics.overdispersion *= by,
    |dynamics, by| dynamics.ar1[0].deviation *= by,
    |dynamics, by| dynamics.ar1[1..].iter_mut().for_each(|process| process.deviation *= by),
    |dynamics, by| dynamics.ar1.iter_mut().for_each(|process| process.time_constant *= by),
    |dynamics, by| dynamics.level_deviation *= by,
    |dynamics, by| {
        dynamics.weekday_deviation *= by;
        dynamics.weekday_off_deviation *= by;
    },
];

/// The hours' worth of loss that scaling a setting by a factor of e must save. It is high because a month has
/// few storms to judge by.
const RIDGE_PENALTY: f64 = 8.0;

/// Rescales the settings that differ most between systems, to lower the loss of a backtest on `hours`.
pub fn fit_dynamics(defaults: Dynamics, hours: &[TotalHour]) -> Dynamics {
    let counted = hours.iter().filter(|hour| hour.weight > 0.0);
    let usual_noise =
        counted.clone().map(|hour| hour.noise(hour.trips).sqrt()).sum::<f64>() / counted.count() as f64;
    if usual_noise > 0.0 {
        coordinate_search(defaults, &SCALINGS, RIDGE_PENALTY * usual_noise, |dynamics| {
            backtest(dynamics, hours).iter().sum()
        })
    } else {
        defaults
    }
}

/// The losses of forecasts for the next hour, and of those made at midnight for the day.
pub fn backtest(dynamics: &Dynamics, hours: &[TotalHour]) -> [f64; 2] {
    let mut total = TotalFilter::new(dynamics.clone());
    let mut losses = [0.0; 2];
    for day in hours.chunk_by(|one, other| one.covariates.day == other.covariates.day) {
        let loss = |total: &TotalFilter, hour: &TotalHour| {
            hour.loss(total.forecast(&hour.covariates, &hour.weather, 0.0))
        };
        losses[1] += day.iter().map(|hour| loss(&total, hour)).sum::<f64>();
        for hour in day {
            losses[0] += loss(&total, hour);
            total.observe(&hour.covariates, &hour.weather, 0.0, hour.trips, hour.exposure);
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

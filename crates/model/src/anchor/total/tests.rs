//! The filter against a dense textbook one, and on simulated totals whose answer is known.

use dockcast_domain::time::{DAY, Hour, WEEK};
use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use rand_distr::Poisson;

use super::{
    dynamics::Dynamics,
    filter::{Rate, TotalFilter},
    states::*,
    weather::{WeatherCovariates, WeatherState},
};
use crate::{
    anchor::calendar::{self, PARTS},
    data::Covariates,
    numerics::random::stream,
    simulated::{eventful_hour, plain_hour},
};

/// Monday 24 March 2025.
const START: Hour = 20_171 * DAY;

/// The equations of `docs/method.md` without shocks, in dense matrices. A count enters as the Gaussian
/// pseudo-observation that has the same posterior mode and curvature.
struct Textbook {
    dynamics: Dynamics,
    x: Array1<f64>,
    p: Array2<f64>,
}

impl Textbook {
    fn predict(&mut self, hours: f64, days: f64, weather: &WeatherCovariates) {
        let d = &self.dynamics;
        let ar1: f64 =
            AR1.states().zip(d.ar1).map(|(i, ar)| self.x[i] * (-hours / ar.time_constant).exp()).sum();
        let scale = d.process_noise_with_weather
            + d.process_noise_when_low * (-ar1).clamp(0.0, 2.0)
            + d.process_noise_when_wet * weather.wetness;
        let daily =
            [(TODAY, d.today), (TODAY_OFF, d.today_off), (DAYS_OFF, d.days_off), (DAY_PARTS, d.day_parts)];
        let daily = daily.into_iter().flat_map(|(block, ar)| block.states().map(move |i| (i, ar, days, 1.0)));
        let (mut f, mut q) = (Array2::<f64>::eye(STATES), Array2::<f64>::zeros((STATES, STATES)));
        for (i, ar, time, scale) in AR1.states().zip(d.ar1).map(|(i, ar)| (i, ar, hours, scale)).chain(daily)
        {
            f[[i, i]] = (-time / ar.time_constant).exp();
            q[[i, i]] = scale * ar.deviation.powi(2) * (1.0 - f[[i, i]].powi(2));
        }
        q[[LEVEL.start, LEVEL.start]] = d.level_deviation.powi(2) * hours / 24.0;
        for (i, j) in ndarray::indices((SHAPE.len, SHAPE.len)) {
            q[[SHAPE.start + i, SHAPE.start + j]] = days * d.shape_daily * d.shape_covariance(i, j);
        }
        for i in WEEKDAY_OFF.states().chain(WEEKDAY_PARTS.states()) {
            q[[i, i]] = days * d.shape_daily * d.weekday_deviation.powi(2);
        }
        (self.x, self.p) = (f.dot(&self.x), f.dot(&self.p).dot(&f.t()) + q);
    }

    fn loadings(&self, at: &Covariates, weather: &WeatherCovariates, other: f64) -> Array1<f64> {
        let (hour, weekday) = (usize::from(at.hour_of_day), usize::from(at.weekday));
        let (weekend, day_off) = (weekday >= 5, weekday >= 5 || at.holiday);
        let (mut z, mut sensitivity) = (Array1::zeros(STATES), 0.0);
        for (part, weight) in calendar::blended_parts(at) {
            z[DAY_PARTS.start + part] = weight;
            z[WEEKDAY_PARTS.start + PARTS * weekday + part] = weight;
            sensitivity += weight * self.dynamics.sensitivity[usize::from(day_off)][part];
        }
        AR1.states().chain(TODAY.states()).for_each(|i| z[i] = sensitivity);
        WEATHER.states().zip(weather.effects).for_each(|(i, effect)| z[i] = sensitivity * effect);
        let difference = self.x[SHAPE.start + 24 + hour] - self.x[SHAPE.start + hour];
        z[LEVEL.start] = 1.0;
        z[SHAPE.start + 24 * usize::from(weekend) + hour] = 1.0;
        z[TODAY_OFF.start] = difference;
        z[WEEKDAY_OFF.start + weekday] = difference;
        z[DAYS_OFF.start] = f64::from(day_off);
        z[HOLIDAY.start] = f64::from(day_off && !weekend);
        z[HOLIDAY_OFF.start] = z[HOLIDAY.start] * difference;
        z[EVENT.start] = f64::from(at.event);
        z[OTHER_FLOW.start] = other;
        z
    }

    /// Returns the log rate's variance before the count.
    fn update(&mut self, z: &Array1<f64>, trips: f64, exposure: f64) -> f64 {
        let (prior, variance) =
            (z.dot(&self.x), z.dot(&self.p.dot(z)) + self.dynamics.observation_deviation.powi(2));
        let mean = |log_rate: f64| exposure * log_rate.exp();
        let (mut low, mut high) = (-20.0, 20.0);
        for _ in 0..60 {
            let middle = f64::midpoint(low, high);
            let score = (trips - mean(middle)) / self.dynamics.overdispersion - (middle - prior) / variance;
            *(if score > 0.0 { &mut low } else { &mut high }) = middle;
        }
        let (observation, noise) = (low + trips / mean(low) - 1.0, self.dynamics.overdispersion / mean(low));
        let gain = self.p.dot(z) / (variance + noise);
        self.x = &self.x + &gain * (observation - prior);
        self.p = (Array2::<f64>::eye(STATES) - gain.insert_axis(Axis(1)).dot(&z.view().insert_axis(Axis(0))))
            .dot(&self.p);
        variance
    }
}

#[test]
fn the_filter_agrees_with_a_dense_textbook_filter() {
    let dynamics = Dynamics { shock_threshold: 1e6, ..Dynamics::default() };
    let mut filter = TotalFilter::new(dynamics.clone());
    let mut textbook =
        Textbook { dynamics, x: filter.state.mean.clone(), p: filter.state.covariance.clone() };
    let (mut random, mut weather, mut last) =
        (stream(0, "totals"), WeatherState::default(), eventful_hour(START + 4));
    // The week has a holiday, an event, rain and a weekend, and a gap of 20 hours.
    for hour in (START + 5..START + 30).chain(START + 50..START + 130) {
        let at = eventful_hour(hour);
        let (weather, other) = (weather.step(&at), random.random_range(-0.3..0.3));
        let (trips, exposure) = (f64::from(random.random_range(0..60)), random.random_range(15.0..25.0));
        let hours = f64::from(hour - last.hour);
        textbook.predict(hours, f64::from((hour - 4) / DAY - (last.hour - 4) / DAY), &weather);
        let variance =
            textbook.update(&textbook.loadings(&at, &weather, other / hours.powi(2)), trips, exposure);

        let forecast = filter.forecast(&at, &weather, other);
        filter.observe(&at, &weather, other, trips, exposure);
        // Newton's method stops within 1e-4 of the mode. A forecast leaves out the day's noise of the shape.
        assert!((&filter.state.mean - &textbook.x).iter().all(|error| error.abs() < 1e-3), "hour {hour}");
        assert!(
            (&filter.state.covariance - &textbook.p).iter().all(|error| error.abs() < 1e-4),
            "hour {hour}"
        );
        assert!((forecast.log_variance / variance - 1.0).abs() < 0.02, "hour {hour}");
        last = at;
    }
}

/// Unlike the prior's shape, this one peaks at 3 in the morning.
fn true_rate(at: &Covariates) -> f64 {
    20.0 * (0.5 * (std::f64::consts::TAU * (f64::from(at.hour_of_day) - 3.0) / 24.0).cos()).exp()
}

/// Feeds a filter Poisson totals of `rate` from a changing exposure, and returns its forecast of each hour.
fn follow(
    hours: impl Iterator<Item = Covariates>,
    rate: impl Fn(&Covariates) -> f64,
) -> Vec<(Covariates, Rate)> {
    let (mut filter, mut weather) = (TotalFilter::new(Dynamics::default()), WeatherState::default());
    let mut random = stream(0, "totals");
    let step = |at: Covariates| {
        let (weather, exposure) = (weather.step(&at), random.random_range(10.0..50.0));
        let forecast = filter.forecast(&at, &weather, 0.0);
        filter.observe(
            &at,
            &weather,
            0.0,
            random.sample(Poisson::new(exposure * rate(&at)).unwrap()),
            exposure,
        );
        (at, forecast)
    };
    hours.map(step).collect()
}

#[test]
fn a_known_level_shape_and_event_effect_are_found() {
    let hours =
        (START..START + 8 * WEEK).map(|hour| Covariates { event: hour / DAY % 5 == 0, ..plain_hour(hour) });
    let rate = |at: &Covariates| true_rate(at) * if at.event { 1.5 } else { 1.0 };
    for (at, forecast) in &follow(hours, rate)[7 * WEEK as usize..] {
        assert!((forecast.mean / rate(at)).ln().abs() < 0.15, "{at:?} {forecast:?}");
        assert!((forecast.anchor / true_rate(at)).ln().abs() < 0.15, "{at:?} {forecast:?}");
    }
}

#[test]
fn a_storm_lowers_the_forecast_but_stays_out_of_the_anchor() {
    let storm = START + 4 * WEEK + 8;
    let rate = |at: &Covariates| true_rate(at) * if at.hour >= storm { 0.1 } else { 1.0 };
    let (at, forecast) = follow((START..storm + 6).map(plain_hour), rate).pop().unwrap();
    assert!(
        forecast.mean < 0.2 * true_rate(&at) && forecast.anchor > 0.85 * true_rate(&at),
        "{forecast:?} {}",
        true_rate(&at)
    );
}

#[test]
fn the_blocks_tile_the_state() {
    assert!(BLOCKS.iter().flat_map(|block| block.states()).eq(0..STATES));
}

//! A Kalman filter on whole days, which tells the season from growth, from weather and from stations opening.

use std::sync::Arc;

use ndarray::{Array1, Array2, aview1, s};

use super::{
    cycle::{CURVES, Climate, YEAR},
    days::DayTotal,
    dynamics::{CYCLE, GROWTH, LEVEL, MONTH, SPELL, STATES, Scales, WARMTH, WINTER},
};
use crate::anchor::total::{
    dynamics::Ar1,
    kalman::{Gaussian, Transition, posterior_mode},
};

/// The deviation of the level's change over a day.
const LEVEL_DEVIATION: f64 = 0.004;
/// What the deviations of spells and single days gain for each log unit by which the season is below its peak.
const WINTER_SENSITIVITY: f64 = 0.7;
/// The share of the curves' prior variance that they gain in a year, so that recent years count for more.
const YEARLY_DRIFT: f64 = 0.1;
/// The prior mean and deviation of the coefficient of unusual warmth.
const WARMTH_PRIOR: (f64, f64) = (0.25, 0.12);
/// The deviation of unusual warmth on a day whose temperature is not known yet.
const WARMTH_DEVIATION: f64 = 0.3;
/// The elasticity of a system's trips to its number of stations: new ones are quieter, and draw on the old.
const STATION_ELASTICITY: f64 = 0.5;
/// The variance that the level gains for each log unit by which the number of stations changes.
const OPENING_VARIANCE: f64 = 0.03;
/// The share of the gap to a day's number of stations that the usual number closes, and the most, in log units.
const STATIONS_STEP: (f64, f64) = (0.25, 0.05);
/// The days over which errors are averaged, and the mean error, in deviations, beyond which demand has changed.
const CHANGE_DAYS: f64 = 5.0;
const CHANGE_THRESHOLD: f64 = 2.0;
/// The variance that the slow states gain in a day for each deviation beyond that.
const CHANGE_VARIANCE: f64 = 0.3;
/// A sudden change is taken to last while the season is within about this of its peak, in log trips.
const SUMMER_DEPTH: f64 = 0.2;
/// The share of one that is taken to last in the deepest winter.
const LEAST_LASTING: f64 = 0.07;
/// A day counts as no more than this many deviations above its forecast, since it may be a festival or a fault.
const MOST_DEVIATIONS: f64 = 3.0;
/// The half deviance beyond which a day is a storm, and counts no further against the settings.
const STORM_DEVIANCE: f64 = 6.0;

/// A coming day's trips at a station, with usual weather and calendar.
#[derive(Clone, Copy, Debug)]
pub struct DayForecast {
    pub log_trips: f64,
    /// The variance of `log_trips`.
    pub variance: f64,
    /// The variance that the day's own weather adds.
    pub noise: f64,
    /// What `log_trips` gains for each unit of unusual warmth.
    pub warmth_effect: f64,
}

impl DayForecast {
    /// The variance that the warmth adds where it is not known.
    pub fn warmth_variance(&self) -> f64 {
        (self.warmth_effect * WARMTH_DEVIATION).powi(2)
    }
}

/// Follows a system's departures from day to day.
#[derive(Clone, Debug)]
pub struct DailyFilter {
    pub climate: Climate,
    pub scales: Scales,
    pub state: Gaussian,
    /// The day that `state` describes; none before the first.
    pub day: Option<i32>,
    /// The log of the usual number of stations.
    pub log_stations: f64,
    /// The recent days' mean error, each in deviations of its forecast.
    pub recent_error: f64,
    /// The variance that each curve's coefficient gains in a day.
    daily_drift: [f64; CURVES],
    /// `[week of the year, curve]`
    weekly_curves: Arc<Array2<f64>>,
}

impl DailyFilter {
    /// A filter that has seen nothing.
    pub fn new(climate: Climate, scales: Scales) -> Self {
        let mut prior = [(0.0, 0.0); STATES];
        prior[LEVEL] = (0.0, 2.0);
        scales.processes().iter().for_each(|&(state, process)| prior[state].1 = process.deviation);
        prior[WARMTH] = WARMTH_PRIOR;
        prior[CYCLE..].copy_from_slice(&climate.prior(scales.roughness));
        let state = Gaussian {
            mean: prior.iter().map(|prior| prior.0).collect(),
            covariance: Array2::from_diag(&aview1(&prior.map(|prior| prior.1.powi(2)))),
        };
        let weeks: Vec<_> = (0..52).map(|week| climate.curves(7 * week)).collect();
        let weekly_curves = Arc::new(weeks.into());
        let daily_drift = std::array::from_fn(|curve| prior[CYCLE + curve].1.powi(2) * YEARLY_DRIFT / YEAR);
        Self {
            climate,
            scales,
            state,
            day: None,
            log_stations: 0.0,
            recent_error: 0.0,
            daily_drift,
            weekly_curves,
        }
    }

    pub fn is_valid(&self) -> bool {
        self.scales.to_array().iter().all(|scale| (1e-2..=1e2).contains(scale))
            && self.state.is_valid()
            && self.state.mean.iter().chain(&self.state.covariance).all(|value| value.abs() < 1e3)
            && self.log_stations.abs() < 20.0
            && self.recent_error.abs() < 20.0
    }

    /// Learns from a day, and returns the negative log likelihood that it had.
    pub fn observe(&mut self, total: &DayTotal) -> f64 {
        let is_first = self.day.is_none();
        self.advance_to(total.day);
        self.day = Some(total.day);
        let absent = self.follow_stations(total.stations(), is_first);
        let mut loadings = self.loadings(total.day, self.peak());
        loadings[WARMTH] = total.unusual_warmth * loadings[SPELL];
        let observed = ((total.trips + 0.5) / total.station_days).ln() - self.log_per_station();
        if is_first {
            self.state.mean[LEVEL] = observed - loadings.dot(&self.state.mean);
        }
        let error = observed - loadings.dot(&self.state.mean);
        let expected_trips = (total.trips + 0.5) / error.exp();
        let noise = (self.scales.day_deviation() * loadings[SPELL]).powi(2)
            + 2.0 / expected_trips
            + (STATION_ELASTICITY * absent).powi(2);

        let sparse = loadings.iter().copied().enumerate().collect();
        let mut prior = self.state.log_rate_covariance(&sparse, 0.0);
        if self.allow_for_change(error / (prior.variance + noise).sqrt(), loadings[WINTER]) {
            prior = self.state.log_rate_covariance(&sparse, 0.0);
        }
        let variance = prior.variance;
        let error = error.min(MOST_DEVIATIONS * (variance + noise).sqrt());
        let shift = gamma_posterior_mode(error, noise, variance);
        self.state.shift(prior, shift, noise.recip());
        let half_deviance = ((error - shift).exp_m1() - (error - shift)) / noise;
        0.5 * ((variance + noise).ln() + shift * shift / variance) + half_deviance.min(STORM_DEVIANCE)
    }

    /// Forecasts a day. None before any has been seen.
    pub fn forecast(&self, day: i32) -> Option<DayForecast> {
        self.day?;
        let mut ahead = self.clone();
        ahead.advance_to(day);
        let loadings = self.loadings(day, self.peak());
        Some(DayForecast {
            log_trips: loadings.dot(&ahead.state.mean) + self.log_per_station(),
            variance: loadings.dot(&ahead.state.covariance.dot(&loadings)),
            noise: (self.scales.day_deviation() * loadings[SPELL]).powi(2),
            warmth_effect: self.state.mean[WARMTH] * loadings[SPELL],
        })
    }

    /// The variance of the log of a sum of consecutive days from `first`, which have these `shares` of it.
    pub fn variance_of_sum(&self, first: i32, shares: &[f64]) -> f64 {
        let (peak, transitions) = (self.peak(), self.transitions(1.0));
        // Going backward, `weights` says how much the sum depends on the states of each day.
        let (mut weights, mut variance) = (Array1::<f64>::zeros(STATES), 0.0);
        for (offset, &share) in shares.iter().enumerate().rev() {
            let loadings = self.loadings(first + offset as i32, peak);
            variance += (share * self.scales.day_deviation() * loadings[SPELL]).powi(2);
            weights.scaled_add(share, &loadings);
            for (weight, transition) in weights.iter_mut().zip(&transitions) {
                variance += weight.powi(2) * transition.variance;
                *weight *= transition.coefficient;
            }
            weights[GROWTH] += weights[LEVEL];
        }
        let mut before = self.clone();
        before.advance_to(first - 1);
        variance + weights.dot(&before.state.covariance.dot(&weights))
    }

    /// The log of what the time of year does to a day's trips.
    pub fn cycle(&self, day: i32) -> f64 {
        aview1(&self.climate.curves(day)).dot(&self.state.mean.slice(s![CYCLE..]))
    }

    /// What turns the states' sum into the log of one station's trips.
    fn log_per_station(&self) -> f64 {
        (STATION_ELASTICITY - 1.0) * self.log_stations
    }

    /// Moves the usual number of stations toward a day's. Returns the log of the ratio that is left.
    fn follow_stations(&mut self, stations: f64, is_first: bool) -> f64 {
        if is_first {
            self.log_stations = stations.ln();
        }
        let (share, most) = STATIONS_STEP;
        let step = (share * (stations.ln() - self.log_stations)).clamp(-most, most);
        self.log_stations += step;
        self.state.covariance[[LEVEL, LEVEL]] += OPENING_VARIANCE * step.abs();
        stations.ln() - self.log_stations
    }

    /// Loosens the slow states while errors stay on one side for longer than a spell would. Returns whether it did.
    fn allow_for_change(&mut self, error: f64, depth: f64) -> bool {
        self.recent_error += (error.clamp(-4.0, 4.0) - self.recent_error) / CHANGE_DAYS;
        let excess = self.recent_error.abs() - CHANGE_THRESHOLD;
        if excess > 0.0 {
            self.loosen(CHANGE_VARIANCE * excess, depth);
        }
        excess > 0.0
    }

    /// Lets the next day move the slow states by about `jump`, which the hourly filter has found demand to have made.
    pub fn expect_jump(&mut self, day: i32, jump: f64) {
        self.loosen(jump * jump, self.loadings(day, self.peak())[WINTER]);
    }

    /// The deeper the winter, the likelier that a change is its weather, and that the summer will not see it.
    fn loosen(&mut self, variance: f64, depth: f64) {
        let lasting = (-(depth / SUMMER_DEPTH).powi(2)).exp().max(LEAST_LASTING);
        self.state.covariance[[LEVEL, LEVEL]] += lasting * variance;
        self.state.covariance[[MONTH, MONTH]] += (1.0 - lasting) * variance;
    }

    /// The cycle's height in the high season.
    fn peak(&self) -> f64 {
        let mut weeks = self.weekly_curves.dot(&self.state.mean.slice(s![CYCLE..])).to_vec();
        *weeks.select_nth_unstable_by(46, f64::total_cmp).1
    }

    fn loadings(&self, day: i32, peak: f64) -> Array1<f64> {
        let curves = self.climate.curves(day);
        let depth = (peak - aview1(&curves).dot(&self.state.mean.slice(s![CYCLE..]))).max(0.0);
        let mut loadings = Array1::zeros(STATES);
        (loadings[LEVEL], loadings[MONTH]) = (1.0, 1.0);
        (loadings[WINTER], loadings[SPELL]) = (depth, 1.0 + WINTER_SENSITIVITY * depth);
        loadings.slice_mut(s![CYCLE..]).assign(&aview1(&curves));
        loadings
    }

    /// What `days` do to each state, but for the growth that the level gains.
    fn transitions(&self, days: f64) -> [Transition; STATES] {
        let walk = |variance| Transition { coefficient: 1.0, variance };
        let mut transitions = [walk(0.0); STATES];
        transitions[LEVEL] = walk(LEVEL_DEVIATION.powi(2) * days);
        for (state, process) in self.scales.processes() {
            transitions[state] = process.after(days, 1.0);
        }
        for (transition, drift) in transitions[CYCLE..].iter_mut().zip(self.daily_drift) {
            *transition = walk(drift * days);
        }
        transitions
    }

    /// The prediction step, over any number of days. The level is the integral of the growth.
    fn advance_to(&mut self, day: i32) {
        let days = self.day.map_or(0.0, |last| f64::from(day.saturating_sub(last)));
        if days <= 0.0 {
            return;
        }
        let [(_, Ar1 { deviation, time_constant }), ..] = self.scales.processes();
        let faded = -(-days / time_constant).exp_m1();
        let (Gaussian { mean, covariance }, reach) = (&mut self.state, time_constant * faded);
        mean[LEVEL] += reach * mean[GROWTH];
        for other in 0..STATES {
            covariance[[LEVEL, other]] += reach * covariance[[GROWTH, other]];
        }
        for other in 0..STATES {
            covariance[[other, LEVEL]] += reach * covariance[[other, GROWTH]];
        }
        self.state.predict(&self.transitions(days));
        let covariance = &mut self.state.covariance;
        covariance[[LEVEL, LEVEL]] +=
            (deviation * time_constant).powi(2) * (2.0 * (days / time_constant - faded) - faded * faded);
        let shared = deviation.powi(2) * time_constant * faded * faded;
        covariance[[LEVEL, GROWTH]] += shared;
        covariance[[GROWTH, LEVEL]] += shared;
    }
}

/// The likeliest shift of a log mean with a normal prior of `variance`, given a gamma variate of relative variance
/// `noise` whose log is `error` above it. Unlike a normal law of the log, it lets a storm pull only so far, and it
/// finds the mean and not the median.
fn gamma_posterior_mode(error: f64, noise: f64, variance: f64) -> f64 {
    // A gamma's likelihood in the log of its mean mirrors that of a Poisson count.
    -posterior_mode(noise.recip(), error.exp() / noise, variance)
}

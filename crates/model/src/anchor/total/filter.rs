//! The state-space model of the system's log rate: its priors, its loadings, and its response to shocks.

use dockcast_domain::time::{Hour, WEEK};
use ndarray::{Array1, Array2};

use super::{
    dynamics::{Dynamics, USUAL_SHAPE},
    fallback::SlotAverage,
    kalman::{Gaussian, Loadings, posterior_mode},
    level_shift::LevelShifts,
    shut::ShutHours,
    states::{
        AR1, DAY_PARTS, DAYS_OFF, EVENT, HOLIDAY, HOLIDAY_OFF, LEVEL, MOVING, OTHER_FLOW, SHAPE, STATES,
        TODAY, TODAY_OFF, WEATHER, WEEKDAY_OFF, WEEKDAY_PARTS, is_anchor, is_passing,
    },
    weather::{SEASON, WeatherCovariates},
};
use crate::{
    anchor::calendar::{self, PARTS, SLOTS},
    data::Covariates,
    numerics::glm::half_deviance,
};

/// The range of the log rate, which keeps a system without trips finite.
const LOG_RATES: (f64, f64) = (-12.0, 14.0);
const PRIOR_LEVEL_VARIANCE: f64 = 4.0;
/// More variance than this says that the level is unknown, not that the mean is higher.
const MOST_CORRECTED_VARIANCE: f64 = 0.5;
/// Until the level's variance is below this, few trips do not show that the system is shut.
const KNOWN_LEVEL_VARIANCE: f64 = 0.5;
/// The deviation of a level that has just shifted.
const SHIFTED_LEVEL_DEVIATION: f64 = 0.15;
/// The share of its usual rate that is forecast for an hour in which the system is shut.
const SHUT_SHARE: f64 = 1e-4;

/// An hour's forecast rate: the trips of a station of unit weight.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub mean: f64,
    /// The rate from the level and the calendar alone.
    pub anchor: f64,
    /// The variance of the log of the rate.
    pub log_variance: f64,
    /// The part of that variance which the level's random walk adds after the last count.
    pub level_variance: f64,
    /// What the log of `mean` was raised by for that variance.
    pub mean_correction: f64,
}

/// The anchor's rates over a week.
#[derive(Clone, Copy, Debug)]
pub struct UsualWeek {
    pub slots: [f64; SLOTS],
    /// That of the mean hour.
    pub mean: f64,
}

/// Follows one flow's total, hour by hour.
#[derive(Clone, Debug)]
pub struct TotalFilter {
    pub dynamics: Dynamics,
    pub state: Gaussian,
    pub fallback: SlotAverage,
    pub shut: ShutHours,
    shifts: LevelShifts,
    /// The hour and riding day that `state` describes; none before the first count.
    pub clock: Option<(Hour, i32)>,
    /// The log ratio of observed to forecast trips in that hour, shrunk toward zero.
    pub innovation: f64,
    /// How far the level jumped in that hour; nearly always zero.
    pub jump: f64,
}

impl TotalFilter {
    /// A filter that has seen nothing, with every state at its prior.
    pub fn new(dynamics: Dynamics) -> Self {
        let mut mean = Array1::zeros(STATES);
        let mut variance = Array1::from_elem(STATES, dynamics.weekday_deviation.powi(2));
        let mut set = |state: usize, centre: f64, deviation: f64| {
            (mean[state], variance[state]) = (centre, deviation * deviation);
        };
        for (state, stationary) in dynamics.transitions(f64::INFINITY, f64::INFINITY, 1.0).iter().enumerate()
        {
            set(state, 0.0, stationary.variance.sqrt());
        }
        set(LEVEL.start, 0.0, PRIOR_LEVEL_VARIANCE.sqrt());
        for (state, centre) in WEATHER.states().zip(dynamics.weather_effects) {
            set(state, centre, dynamics.weather_deviation * (0.3 + centre.abs()));
        }
        set(HOLIDAY.start, -0.1, 0.15);
        set(HOLIDAY_OFF.start, 0.7, 0.2);
        set(EVENT.start, 0.0, 0.25);
        set(OTHER_FLOW.start, 0.1, 0.2);
        for (state, usual) in SHAPE.states().zip(USUAL_SHAPE.as_flattened()) {
            set(state, usual.ln(), 0.0);
        }
        for state in WEEKDAY_OFF.states() {
            set(state, 0.0, dynamics.weekday_off_deviation);
        }
        let state = Gaussian { mean, covariance: Array2::from_diag(&variance) };
        let mut filter = Self {
            dynamics,
            state,
            fallback: SlotAverage::new(),
            shut: ShutHours::new(),
            shifts: LevelShifts::default(),
            clock: None,
            innovation: 0.0,
            jump: 0.0,
        };
        filter.add_shape_noise(1.0);
        filter
    }

    pub fn is_valid(&self) -> bool {
        self.dynamics.is_valid() && self.state.is_valid() && self.fallback.is_valid()
    }

    /// `other_innovation` is the other flow's innovation less this one's, in the last observed hour.
    pub fn forecast(
        &self,
        covariates: &Covariates,
        weather: &WeatherCovariates,
        other_innovation: f64,
    ) -> Rate {
        let (hours, days) = self.elapsed(covariates);
        let transitions = self.dynamics.transitions(hours, days, self.process_noise_scale(weather, hours));
        let mut loadings = self.loadings(covariates, weather, other_innovation / (hours * hours));
        // The prediction step is folded into the loadings, which spares a copy of the covariance.
        let mut variance = self.dynamics.observation_deviation.powi(2);
        for (state, loading) in loadings.iter_mut().filter(|(state, _)| *state < MOVING) {
            variance += transitions[*state].variance * loading.powi(2);
            *loading *= transitions[*state].coefficient;
        }
        for &(one, loading) in &loadings {
            let row = self.state.covariance.row(one);
            variance += loading * loadings.iter().map(|&(other, weight)| weight * row[other]).sum::<f64>();
        }

        let correction = self.dynamics.mean_correction * variance.min(MOST_CORRECTED_VARIANCE);
        Rate {
            mean: self.rate(covariates, self.state.log_rate(&loadings) + correction),
            anchor: self.rate(covariates, self.anchor_log_rate(&loadings, weather)),
            log_variance: variance,
            level_variance: transitions[LEVEL.start].variance,
            mean_correction: correction,
        }
    }

    /// The anchor's rate in an hour, and the factor by which that hour's own weather changes it.
    pub fn usual_rate(&self, covariates: &Covariates, weather: &WeatherCovariates) -> (f64, f64) {
        let loadings = self.loadings(covariates, weather, 0.0);
        let of_weather =
            |(state, _): &&(usize, f64)| WEATHER.states().contains(state) && *state != WEATHER.start + SEASON;
        let effect = self.state.log_rate(loadings.iter().filter(of_weather));
        (self.rate(covariates, self.anchor_log_rate(&loadings, weather)), bounded(effect).exp())
    }

    /// The anchor's mean rate in each slot of a week without holidays.
    pub fn usual_week(&self, weather: &WeatherCovariates) -> UsualWeek {
        let mut slots = [0.0; SLOTS];
        for covariates in (0..WEEK).map(Covariates::of_plain_week) {
            let days = if calendar::is_weekend(&covariates) { 2.0 } else { 5.0 };
            slots[calendar::slot(&covariates)] += self.usual_rate(&covariates, weather).0 / days;
        }
        UsualWeek { slots, mean: calendar::weekly_mean(&slots) }
    }

    fn anchor_log_rate(&self, loadings: &Loadings, weather: &WeatherCovariates) -> f64 {
        // The season's warmth changes as slowly as the level, so it counts toward the anchor.
        self.state.log_rate(loadings.iter().filter(|(state, _)| is_anchor(*state)))
            + self.season_warmth(weather)
    }

    /// What the season's warmth adds to the log rate.
    pub fn season_warmth(&self, weather: &WeatherCovariates) -> f64 {
        self.state.mean[WEATHER.start + SEASON] * weather.effects[SEASON]
    }

    /// The mean of the level.
    pub fn level(&self) -> f64 {
        self.state.mean[LEVEL.start]
    }

    fn rate(&self, covariates: &Covariates, log_rate: f64) -> f64 {
        let open = if self.shut.contains(covariates) { SHUT_SHARE } else { 1.0 };
        open * self.fallback.corrected(calendar::slot(covariates), bounded(log_rate).exp())
    }

    /// Learns from `trips` at stations whose weights add up to `exposure`.
    pub fn observe(
        &mut self,
        covariates: &Covariates,
        weather: &WeatherCovariates,
        other_innovation: f64,
        trips: f64,
        exposure: f64,
    ) {
        let (hours, days) = self.elapsed(covariates);
        self.advance(hours, days, self.process_noise_scale(weather, hours));
        (self.clock, self.jump) = (Some((covariates.hour, calendar::riding_day(covariates))), 0.0);

        let loadings = self.loadings(covariates, weather, other_innovation / (hours * hours));
        let log_rate = self.state.log_rate(&loadings);
        let passing = self.state.log_rate(loadings.iter().filter(|(state, _)| is_passing(*state)));
        let usual = bounded(log_rate - passing).exp() * exposure;
        let is_level_known = self.state.covariance[[LEVEL.start, LEVEL.start]] < KNOWN_LEVEL_VARIANCE;
        self.shut.observe(covariates, trips, if is_level_known { usual } else { 0.0 });
        if self.shut.contains(covariates) {
            self.innovation = 0.0;
            self.follow_level(covariates, 0.0, 0.0);
            return;
        }
        let usual_at_level_zero = usual / self.state.mean[LEVEL.start].exp();
        self.fallback.observe(calendar::slot(covariates), trips, bounded(log_rate).exp(), exposure);
        // This is a quasi-Poisson likelihood: overdispersed trips tell as much as fewer independent ones.
        let observed = trips / self.dynamics.overdispersion;
        let expected = bounded(log_rate).exp() * exposure / self.dynamics.overdispersion;
        self.innovation = ((observed + 5.0) / (expected + 5.0)).ln();
        if trips == 0.0 && log_rate < LOG_RATES.0 {
            return;
        }
        let noise = self.dynamics.observation_deviation.powi(2);
        let mut prior = self.state.log_rate_covariance(&loadings, noise);
        if let Some(variances) = self.shock(observed, expected, prior.variance) {
            for (state, variance) in AR1.states().zip(variances) {
                self.state.covariance[[state, state]] += variance;
            }
            prior = self.state.log_rate_covariance(&loadings, noise);
        }
        self.state.update(prior, observed, expected);
        self.follow_level(covariates, trips, usual_at_level_zero);
    }

    /// Takes the recent rise or fall in demand to be over.
    pub fn forget_passing_states(&mut self) {
        (0..MOVING).filter(|&state| is_passing(state)).for_each(|state| self.state.mean[state] = 0.0);
    }

    /// Moves the level to where demand has stayed, if it has. The passing states had stood in for it.
    fn follow_level(&mut self, covariates: &Covariates, trips: f64, usual_at_level_zero: f64) {
        let level = self.state.mean[LEVEL.start];
        if let Some(shifted) = self.shifts.observe(covariates, trips, usual_at_level_zero, level) {
            self.forget_passing_states();
            (self.state.mean[LEVEL.start], self.jump) = (shifted, shifted - level);
            self.state.covariance[[LEVEL.start, LEVEL.start]] += SHIFTED_LEVEL_DEVIATION.powi(2);
            self.fallback = SlotAverage::new();
        }
    }

    /// Ages the state to the hour before `covariates`, even if that lies before what it has seen.
    pub fn resume_at(&mut self, covariates: &Covariates) {
        if let Some((hour, day)) = self.clock {
            let hours = f64::from(covariates.hour.saturating_sub(1).abs_diff(hour));
            let today = calendar::riding_day(covariates);
            self.advance(hours, f64::from(today.abs_diff(day)), 1.0);
            self.clock = Some((covariates.hour.saturating_sub(1), today));
            self.shut.end_run();
        }
    }

    /// The variance that each AR(1) state gains from a count far from its forecast. They then take up most of
    /// the error, which keeps a storm out of the anchor.
    fn shock(&self, observed: f64, expected: f64, variance: f64) -> Option<[f64; AR1.len]> {
        let dynamics = &self.dynamics;
        let shift = posterior_mode(observed, expected, variance);
        let deviance = shift.powi(2) / variance + 2.0 * half_deviance(observed, expected * shift.exp());
        let size = (deviance.sqrt() - dynamics.shock_threshold).clamp(0.0, 4.0);
        let variances =
            if shift < 0.0 { dynamics.shock_variance_below } else { dynamics.shock_variance_above };
        (size > 0.0).then(|| variances.map(|variance| size * variance))
    }

    /// The hours, and the changes of day, from the state's hour to that of `covariates`.
    fn elapsed(&self, covariates: &Covariates) -> (f64, f64) {
        self.clock.map_or((1.0, 0.0), |(hour, day)| {
            let days = calendar::riding_day(covariates).saturating_sub(day);
            (covariates.hour.saturating_sub(hour).max(1).into(), days.max(0).into())
        })
    }

    /// The factor on the AR(1) states' process noise over the coming hours.
    fn process_noise_scale(&self, weather: &WeatherCovariates, hours: f64) -> f64 {
        let dynamics = &self.dynamics;
        let decayed = (AR1.states().zip(dynamics.ar1))
            .map(|(state, process)| self.state.mean[state] * (-hours / process.time_constant).exp());
        let shortfall = -decayed.sum::<f64>();
        let base = if weather.known { dynamics.process_noise_with_weather } else { 1.0 };
        base + dynamics.process_noise_when_low * shortfall.clamp(0.0, 2.0)
            + dynamics.process_noise_when_wet * weather.wetness
    }

    fn advance(&mut self, hours: f64, days: f64, process_noise_scale: f64) {
        self.state.predict(&self.dynamics.transitions(hours, days, process_noise_scale));
        if hours > f64::from(WEEK) {
            self.shifts = LevelShifts::default();
        }
        if days > 0.0 {
            self.add_shape_noise((days * self.dynamics.shape_daily).min(self.dynamics.shape_yearly));
        }
    }

    /// Adds `share` of the prior covariance of the day's shape and of the weekdays' differences from it.
    fn add_shape_noise(&mut self, share: f64) {
        let covariance = &mut self.state.covariance;
        for one in 0..SLOTS {
            for other in 0..SLOTS {
                covariance[[SHAPE.start + one, SHAPE.start + other]] +=
                    share * self.dynamics.shape_covariance(one, other);
            }
        }
        for state in WEEKDAY_OFF.states().chain(WEEKDAY_PARTS.states()) {
            covariance[[state, state]] += share * self.dynamics.weekday_deviation.powi(2);
        }
    }

    fn loadings(
        &self,
        covariates: &Covariates,
        weather: &WeatherCovariates,
        other_innovation: f64,
    ) -> Loadings {
        let (hour, weekday) = (calendar::hour(covariates), calendar::weekday(covariates));
        let parts = calendar::blended_parts(covariates);
        let day_off = calendar::is_day_off(covariates);
        let by_part = &self.dynamics.sensitivity[usize::from(day_off)];
        let sensitivity: f64 = parts.iter().map(|&(part, weight)| weight * by_part[part]).sum();
        let towards_day_off = self.state.mean[SHAPE.start + 24 + hour] - self.state.mean[SHAPE.start + hour];

        let mut loadings = Vec::with_capacity(32);
        loadings.push((LEVEL.start, 1.0));
        loadings.extend(AR1.states().chain(TODAY.states()).map(|state| (state, sensitivity)));
        loadings.extend(WEATHER.states().zip(weather.effects.map(|effect| effect * sensitivity)));
        loadings.extend([
            (TODAY_OFF.start, towards_day_off),
            (DAYS_OFF.start, f64::from(day_off)),
            (EVENT.start, f64::from(covariates.event)),
            (OTHER_FLOW.start, other_innovation),
            (SHAPE.start + 24 * usize::from(calendar::is_weekend(covariates)) + hour, 1.0),
            (WEEKDAY_OFF.start + weekday, towards_day_off),
        ]);
        if day_off && !calendar::is_weekend(covariates) {
            loadings.extend([(HOLIDAY.start, 1.0), (HOLIDAY_OFF.start, towards_day_off)]);
        }
        for (part, weight) in parts {
            loadings.extend([
                (DAY_PARTS.start + part, weight),
                (WEEKDAY_PARTS.start + weekday * PARTS + part, weight),
            ]);
        }
        loadings.retain(|&(_, loading)| loading != 0.0);
        loadings
    }
}

fn bounded(log_rate: f64) -> f64 {
    log_rate.clamp(LOG_RATES.0, LOG_RATES.1)
}

//! The system's total: a Kalman filter on its log rate, with Poisson counts and heavy-tailed shocks.

mod dynamics;
mod fallback;
mod fit;
pub mod weather;

use dockcast_domain::time::Hour;
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

pub use self::{
    dynamics::Dynamics,
    fit::{TotalHour, fit_dynamics},
};
use self::{dynamics::*, fallback::Fallback};
use crate::{
    Covariates,
    anchor::{
        calendar::{self, SLOTS},
        total::weather::Conditions,
    },
    numerics::glm::half_deviance,
};

/// The range of the log rate, which keeps a system without trips finite.
const LOG_RATES: (f64, f64) = (-12.0, 14.0);
const MOST_NEWTON_STEPS: usize = 50;
const PRIOR_LEVEL_VARIANCE: f64 = 4.0;
/// More variance than this says that the level is unknown, not that the mean is higher.
const MOST_LIFTED_VARIANCE: f64 = 0.5;

/// An hour's rate: the trips of a station of unit weight.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub mean: f64,
    /// From level and calendar alone.
    pub anchor: f64,
    pub log_variance: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Total {
    pub dynamics: Dynamics,
    mean: Array1<f64>,
    covariance: Array2<f64>,
    fallback: Fallback,
    /// The hour and riding day that the state is of.
    clock: Option<(Hour, i32)>,
    /// The log ratio of seen to forecast trips in that hour, shrunk.
    surprise: f64,
}

/// The states that make up an hour's log rate, each with its coefficient.
type Loadings = Vec<(usize, f64)>;

impl Total {
    pub fn new(dynamics: Dynamics) -> Self {
        let mut mean = Array1::zeros(STATES);
        let mut variance = Array1::from_elem(STATES, dynamics.weekday_deviation.powi(2));
        let mut set = |state: usize, centre: f64, deviation: f64| {
            (mean[state], variance[state]) = (centre, deviation * deviation);
        };
        for (state, drift) in dynamics.drift(f64::INFINITY, f64::INFINITY, 1.0).iter().enumerate() {
            set(state, 0.0, drift.variance.sqrt());
        }
        set(LEVEL, 0.0, PRIOR_LEVEL_VARIANCE.sqrt());
        for (effect, &centre) in dynamics.weather_effects.iter().enumerate() {
            set(WEATHER + effect, centre, dynamics.weather_doubt * (0.3 + centre.abs()));
        }
        set(HOLIDAY, -0.1, 0.15);
        set(HOLIDAY_OFF, 0.7, 0.2);
        set(EVENT, 0.0, 0.25);
        set(LEADING_SIGN, 0.1, 0.2);
        for (slot, usual) in USUAL_SHAPE.as_flattened().iter().enumerate() {
            set(SHAPE + slot, usual.ln(), 0.0);
        }
        for weekday in 0..7 {
            set(WEEKDAY_OFF + weekday, 0.0, dynamics.weekday_off_deviation);
        }
        let covariance = Array2::from_diag(&variance);
        let mut total =
            Self { dynamics, mean, covariance, fallback: Fallback::new(), clock: None, surprise: 0.0 };
        total.loosen_shape(1.0);
        total
    }

    pub fn is_well_formed(&self) -> bool {
        self.fallback.is_well_formed()
            && self.mean.len() == STATES
            && self.covariance.dim() == (STATES, STATES)
            && self.mean.iter().chain(&self.covariance).all(|value| value.is_finite())
    }

    pub fn surprise(&self) -> f64 {
        self.surprise
    }

    /// `leading_sign` is how much more the other flow surprised than this one, in the last observed hour.
    pub fn forecast(&self, moment: &Covariates, weather: &Conditions, leading_sign: f64) -> Rate {
        let (hours, days) = self.elapsed(moment);
        let drift = self.dynamics.drift(hours, days, self.unrest(weather, hours));
        let mut loadings = self.loadings(moment, weather, leading_sign / (hours * hours));
        let mut variance = self.dynamics.jitter.powi(2);
        for (state, loading) in loadings.iter_mut().filter(|(state, _)| *state < MOVING) {
            variance += drift[*state].variance * loading.powi(2);
            *loading *= drift[*state].kept;
        }
        for &(one, loading) in &loadings {
            let row = self.covariance.row(one);
            variance += loading * loadings.iter().map(|&(other, weight)| weight * row[other]).sum::<f64>();
        }
        let anchoring = loadings.iter().filter(|(state, _)| *state == LEVEL || *state >= HOLIDAY);
        let anchoring = anchoring.filter(|(state, _)| ![EVENT, LEADING_SIGN].contains(state));
        let lift = self.dynamics.lift * variance.min(MOST_LIFTED_VARIANCE);
        let rate = |log_rate| self.fallback.corrected(calendar::slot(moment), bounded(log_rate).exp());
        Rate {
            mean: rate(self.log_rate(loadings.iter()) + lift),
            anchor: rate(self.log_rate(anchoring) + self.seasonal_weather(weather)),
            log_variance: variance,
        }
    }

    /// Learns from `trips` at stations whose weights add up to `exposure`.
    pub fn observe(
        &mut self,
        moment: &Covariates,
        weather: &Conditions,
        leading_sign: f64,
        trips: f64,
        exposure: f64,
    ) {
        let (hours, days) = self.elapsed(moment);
        self.advance(hours, days, self.unrest(weather, hours));
        self.clock = Some((moment.hour, calendar::riding_day(moment)));

        let loadings = self.loadings(moment, weather, leading_sign / (hours * hours));
        let log_rate = self.log_rate(loadings.iter());
        self.fallback.observe(calendar::slot(moment), trips, bounded(log_rate).exp(), exposure);
        // Clumped trips tell as much as fewer independent ones.
        let seen = trips / self.dynamics.clumping;
        let expected = bounded(log_rate).exp() * exposure / self.dynamics.clumping;
        self.surprise = ((seen + 5.0) / (expected + 5.0)).ln();
        if trips == 0.0 && log_rate < LOG_RATES.0 {
            return;
        }
        let (mut gain, mut variance) = self.project(&loadings);
        let (shift, _) = poisson_posterior(seen, expected, variance);
        let distance = shift.powi(2) / variance + 2.0 * half_deviance(seen, expected * shift.exp());
        let shock = (distance.sqrt() - self.dynamics.far).clamp(0.0, 4.0);
        if shock > 0.0 {
            let shocks = if shift < 0.0 { self.dynamics.slumps } else { self.dynamics.surges };
            for (swing, added) in (SWINGS..).zip(shocks) {
                self.covariance[[swing, swing]] += shock * added;
            }
            (gain, variance) = self.project(&loadings);
        }
        let (shift, precision) = poisson_posterior(seen, expected, variance);
        self.mean.scaled_add(shift / variance, &gain);
        gain *= (precision / (1.0 + precision * variance)).sqrt();
        for (mut row, &factor) in self.covariance.rows_mut().into_iter().zip(&gain) {
            row.scaled_add(-factor, &gain);
        }
    }

    /// Ages the state to the hour before `moment`, even if that lies before what it has seen.
    pub fn resume_at(&mut self, moment: &Covariates) {
        if let Some((hour, day)) = self.clock {
            let hours = f64::from(moment.hour.saturating_sub(1).abs_diff(hour));
            let today = calendar::riding_day(moment);
            self.advance(hours, f64::from(today.abs_diff(day)), 1.0);
            self.clock = Some((moment.hour.saturating_sub(1), today));
        }
    }

    /// The hours, and the changes of day, from the state to `moment`.
    fn elapsed(&self, moment: &Covariates) -> (f64, f64) {
        self.clock.map_or((1.0, 0.0), |(hour, day)| {
            let days = calendar::riding_day(moment).saturating_sub(day);
            (moment.hour.saturating_sub(hour).max(1).into(), days.max(0).into())
        })
    }

    /// The factor on the swings' variance over the coming hours.
    fn unrest(&self, weather: &Conditions, hours: f64) -> f64 {
        let dynamics = &self.dynamics;
        let swings = (SWINGS..).zip(dynamics.swings);
        let low = -swings.map(|(state, swing)| self.mean[state] * (-hours / swing.lasts).exp()).sum::<f64>();
        let calm = if weather.known { dynamics.unexplained_by_weather } else { 1.0 };
        calm + dynamics.unrest_when_low * low.clamp(0.0, 2.0) + dynamics.unrest_when_wet * weather.wetness
    }

    fn advance(&mut self, hours: f64, days: f64, unrest: f64) {
        for (state, drift) in self.dynamics.drift(hours, days, unrest).into_iter().enumerate() {
            if drift.kept < 1.0 {
                self.mean[state] *= drift.kept;
                self.covariance.row_mut(state).mapv_inplace(|value| value * drift.kept);
                self.covariance.column_mut(state).mapv_inplace(|value| value * drift.kept);
            }
            self.covariance[[state, state]] += drift.variance;
        }
        if days > 0.0 {
            self.loosen_shape((days * self.dynamics.shape_daily).min(self.dynamics.shape_yearly));
        }
    }

    fn loosen_shape(&mut self, share: f64) {
        for one in 0..SLOTS {
            for other in 0..SLOTS {
                self.covariance[[SHAPE + one, SHAPE + other]] +=
                    share * self.dynamics.shape_covariance(one, other);
            }
        }
        for state in WEEKDAY_OFF..STATES {
            self.covariance[[state, state]] += share * self.dynamics.weekday_deviation.powi(2);
        }
    }

    fn loadings(&self, moment: &Covariates, weather: &Conditions, leading_sign: f64) -> Loadings {
        let (hour, weekday) = (calendar::hour(moment), calendar::weekday(moment));
        let parts = calendar::blended_parts(moment);
        let day_off = calendar::is_day_off(moment);
        let blend = |table: &[[f64; calendar::PARTS]; 2]| -> f64 {
            parts.iter().map(|&(part, weight)| weight * table[usize::from(day_off)][part]).sum()
        };
        let sensitivity = blend(&self.dynamics.sensitivity);
        let towards_day_off = self.mean[SHAPE + 24 + hour] - self.mean[SHAPE + hour];

        let mut loadings = Vec::with_capacity(32);
        loadings.push((LEVEL, 1.0));
        loadings.extend((SWINGS..=TODAY).map(|state| (state, sensitivity)));
        loadings.extend((WEATHER..).zip(weather.effects.map(|effect| effect * sensitivity)));
        loadings.extend([
            (TODAY_OFF, towards_day_off),
            (DAYS_OFF, f64::from(day_off)),
            (EVENT, f64::from(moment.event)),
            (LEADING_SIGN, leading_sign),
            (SHAPE + 24 * usize::from(calendar::is_weekend(moment)) + hour, 1.0),
            (WEEKDAY_OFF + weekday, towards_day_off),
        ]);
        if day_off && !calendar::is_weekend(moment) {
            loadings.extend([(HOLIDAY, 1.0), (HOLIDAY_OFF, towards_day_off)]);
        }
        for (part, weight) in parts {
            loadings.extend([
                (DAY_PARTS + part, weight),
                (WEEKDAY_PARTS + weekday * calendar::PARTS + part, weight),
            ]);
        }
        loadings.retain(|&(_, loading)| loading != 0.0);
        loadings
    }

    /// The season's warmth is the last of the weather's effects, and belongs with the level.
    fn seasonal_weather(&self, weather: &Conditions) -> f64 {
        self.mean[HOLIDAY - 1] * weather.effects[weather.effects.len() - 1]
    }

    fn log_rate<'a>(&self, loadings: impl Iterator<Item = &'a (usize, f64)>) -> f64 {
        loadings.map(|&(state, loading)| loading * self.mean[state]).sum()
    }

    /// The covariance of the hour's log rate with each state, and its variance.
    fn project(&self, loadings: &Loadings) -> (Array1<f64>, f64) {
        let mut gain = Array1::zeros(STATES);
        for &(state, loading) in loadings {
            gain.scaled_add(loading, &self.covariance.row(state));
        }
        let variance = loadings.iter().map(|&(state, loading)| loading * gain[state]).sum::<f64>();
        (gain, variance + self.dynamics.jitter.powi(2))
    }
}

fn bounded(log_rate: f64) -> f64 {
    log_rate.clamp(LOG_RATES.0, LOG_RATES.1)
}

/// The likeliest shift of a log rate with a normal prior, and the count's precision there, by Newton's method.
fn poisson_posterior(seen: f64, expected: f64, variance: f64) -> (f64, f64) {
    // From above, the steps cannot overshoot.
    let mut shift = (seen / expected).ln().max(0.0);
    for _ in 0..MOST_NEWTON_STEPS {
        let rate = expected * shift.exp();
        let step = (rate - seen + shift / variance) / (rate + 1.0 / variance);
        if step < 1e-4 {
            break;
        }
        shift -= step;
    }
    (shift, expected * shift.exp())
}

//! Weather as covariates of the system's total. Every effect saturates, and unknown weather counts as usual.

use std::f64::consts::TAU;

use dockcast_domain::time::Hour;

use crate::{anchor::calendar, data::Covariates};

/// The number of the weather's covariates.
pub const EFFECTS: usize = 9;
/// The index of the season's warmth among the covariates.
pub const SEASON: usize = 8;

/// The wetness of an average hour in a temperate city.
const USUAL_WETNESS: f64 = 0.06;
/// The time constant with which streets dry, in hours.
const DRYING: f64 = 3.0;
/// The time constant, in hours, with which earlier rain stops putting riders off.
const WET_SPELL: f64 = 14.0;
/// The time constant with which snow goes in frost, in hours.
const MELTING: f64 = 72.0;
/// The time constant of the season's warmth, in hours.
const RECENT_WARMTH: f64 = 48.0;

/// What earlier hours' weather has left behind.
#[derive(Clone, Debug, Default)]
pub struct WeatherState {
    pub last_hour: Option<Hour>,
    /// The mean of the wetness above the usual over the last few hours, within ±2.
    pub wet_streets: f64,
    /// The mean of the wetness above the usual over most of a day, within ±2.
    pub wet_spell: f64,
    /// The lying snow, as a decayed sum of the wetness of freezing hours. Not negative.
    pub snow: f64,
    /// None until a temperature has been seen.
    pub warmth: Option<Warmth>,
}

/// Temperatures on the scale of `comfort`.
#[derive(Clone, Copy, Debug)]
pub struct Warmth {
    /// The first one seen. It is the covariate's zero, so that weather which starts late does not move the
    /// level.
    pub first: f64,
    /// The mean over about two days.
    pub recent: f64,
}

/// One hour's weather, as the total's filter reads it.
#[derive(Clone, Copy, Debug)]
pub struct WeatherCovariates {
    /// Rain in this hour and the next, drizzle in both, wet streets, a wet spell, lying snow, the hour's
    /// unusual warmth, and the season's warmth.
    pub effects: [f64; EFFECTS],
    /// Whether the hour's precipitation is known.
    pub known: bool,
    /// 0 when dry, towards 1 in heavy rain.
    pub wetness: f64,
}

impl WeatherCovariates {
    /// The same hour, but for the season's warmth.
    pub fn without_season(mut self) -> Self {
        self.effects[SEASON] = 0.0;
        self
    }
}

impl WeatherState {
    pub fn is_valid(&self) -> bool {
        (0.0..=1e6).contains(&self.snow)
            && [self.wet_streets, self.wet_spell].iter().all(|wetness| wetness.abs() <= 2.0)
    }

    /// The mean warmth of the last two days, if the temperature of the last hour is known.
    pub fn recent_warmth(&self, covariates: &Covariates) -> Option<f64> {
        self.warmth.filter(|_| covariates.temperature_c.is_finite()).map(|warmth| warmth.recent)
    }

    /// Moves on to an hour, and describes it.
    pub fn step(&mut self, covariates: &Covariates) -> WeatherCovariates {
        let elapsed = self.last_hour.map_or(1, |last| covariates.hour.saturating_sub(last).max(1));
        self.last_hour = Some(covariates.hour);
        let decay = |hours: f64| (-f64::from(elapsed) / hours).exp();
        let (now, next) = (wetness(covariates.precipitation_mm), wetness(covariates.next_precipitation_mm));
        let unusual = |wetness: Option<f64>| wetness.map_or(0.0, |wetness| wetness - USUAL_WETNESS);
        self.wet_streets = self.wet_streets * decay(DRYING) + unusual(now) / DRYING;
        self.wet_spell = self.wet_spell * decay(WET_SPELL) + unusual(now) / WET_SPELL;

        let celsius = Some(f64::from(covariates.temperature_c)).filter(|celsius| celsius.abs() < 70.0);
        let thaw = celsius.map_or(0.0, |celsius| celsius.max(0.0) / 150.0);
        let frozen = celsius.map_or(0.0, |celsius| (1.0 - celsius / 2.0).clamp(0.0, 1.0));
        self.snow = self.snow * decay(MELTING) * (-thaw).exp() + frozen * now.unwrap_or(0.0);

        let comfort = celsius.map(|celsius| comfort(celsius, covariates));
        if let Some(comfort) = comfort {
            let warmth = self.warmth.get_or_insert(Warmth { first: comfort, recent: comfort });
            warmth.recent += (comfort - warmth.recent) / RECENT_WARMTH;
        }
        let (season, anomaly) = self.warmth.map_or((0.0, 0.0), |warmth| {
            (warmth.recent - warmth.first, comfort.map_or(0.0, |comfort| comfort - warmth.recent))
        });
        let drizzle =
            |wetness: Option<f64>| wetness.map(|wetness| (5.0 * wetness).min(1.0) - 2.0 * USUAL_WETNESS);
        let effects = [
            unusual(now),
            unusual(next.or(now)),
            drizzle(now).unwrap_or(0.0),
            drizzle(next.or(now)).unwrap_or(0.0),
            self.wet_streets,
            self.wet_spell,
            self.snow / (self.snow + 4.0),
            anomaly,
            season,
        ];
        WeatherCovariates {
            effects,
            known: now.is_some(),
            wetness: now.unwrap_or(0.0).max(next.unwrap_or(0.0)),
        }
    }
}

fn wetness(millimetres: f32) -> Option<f64> {
    millimetres.is_finite().then(|| 1.0 - 1.0 / (f64::from(millimetres).max(0.0) + 1.0))
}

/// A temperature as riders feel it: in tens of degrees, levelling off in the twenties. A usual daily cycle is
/// taken out, since the shape of the day holds it already.
fn comfort(celsius: f64, covariates: &Covariates) -> f64 {
    let levelled = celsius - 3.0 * (TAU * (calendar::hour(covariates) as f64 - 15.0) / 24.0).cos();
    (levelled - 4.0 * ((levelled - 20.0) / 3.0).exp().ln_1p()) / 10.0
}

//! Weather as regressors of the system's total. Every effect saturates, and unknown weather is usual weather.

use std::f64::consts::TAU;

use dockcast_domain::time::Hour;
use serde::{Deserialize, Serialize};

use crate::{Covariates, anchor::calendar};

pub const EFFECTS: usize = 9;

/// The wetness of an average hour in a temperate city.
const USUAL_WETNESS: f64 = 0.06;
/// Time constants, in hours.
const DRYING: f64 = 3.0;
const GLOOM: f64 = 14.0;
const MELTING: f64 = 72.0;
const RECENT_WARMTH: f64 = 48.0;

/// What earlier hours' weather has left behind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Weather {
    last_hour: Option<Hour>,
    /// Both as departures from the usual wetness.
    streets: f64,
    gloom: f64,
    snow: f64,
    warmth: Option<Warmth>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Warmth {
    /// The zero of the regressor, so that weather which starts late does not move the level.
    first: f64,
    recent: f64,
}

/// One hour's weather, as the total's filter reads it.
#[derive(Clone, Copy, Debug)]
pub struct Conditions {
    pub effects: [f64; EFFECTS],
    pub known: bool,
    /// 0 when dry, towards 1 in heavy rain.
    pub wetness: f64,
}

impl Weather {
    /// Moves on to an hour, and describes it.
    pub fn step(&mut self, moment: &Covariates) -> Conditions {
        let elapsed = self.last_hour.map_or(1, |last| moment.hour.saturating_sub(last).max(1));
        self.last_hour = Some(moment.hour);
        let kept = |hours: f64| (-f64::from(elapsed) / hours).exp();
        let (now, next) = (wetness(moment.precipitation_mm), wetness(moment.next_precipitation_mm));
        let unusual = |wetness: Option<f64>| wetness.map_or(0.0, |wetness| wetness - USUAL_WETNESS);
        self.streets = self.streets * kept(DRYING) + unusual(now) / DRYING;
        self.gloom = self.gloom * kept(GLOOM) + unusual(now) / GLOOM;

        let celsius = Some(f64::from(moment.temperature_c)).filter(|celsius| celsius.abs() < 70.0);
        let thaw = celsius.map_or(0.0, |celsius| celsius.max(0.0) / 150.0);
        let frozen = celsius.map_or(0.0, |celsius| (1.0 - celsius / 2.0).clamp(0.0, 1.0));
        self.snow = self.snow * kept(MELTING) * (-thaw).exp() + frozen * now.unwrap_or(0.0);

        let comfort = celsius.map(|celsius| comfort(celsius, moment));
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
            self.streets,
            self.gloom,
            self.snow / (self.snow + 4.0),
            anomaly,
            season,
        ];
        Conditions { effects, known: now.is_some(), wetness: now.unwrap_or(0.0).max(next.unwrap_or(0.0)) }
    }
}

fn wetness(millimetres: f32) -> Option<f64> {
    millimetres.is_finite().then(|| 1.0 - 1.0 / (f64::from(millimetres).max(0.0) + 1.0))
}

/// In tens of degrees, levelling off in the twenties. A usual daily cycle is taken out, since the
/// shape of the day holds it already.
fn comfort(celsius: f64, moment: &Covariates) -> f64 {
    let levelled = celsius - 3.0 * (TAU * (calendar::hour(moment) as f64 - 15.0) / 24.0).cos();
    (levelled - 4.0 * ((levelled - 20.0) / 3.0).exp().ln_1p()) / 10.0
}

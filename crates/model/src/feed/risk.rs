//! Turns the chain's chance of running out into one that comes true. The chain knows nothing of vans, of the doubt in its
//! rates, of riders in groups, or of a last bike that nobody takes, so it is one sign among others in a logistic regression.

use std::sync::Arc;

use ndarray::Array2;

use super::habits::{Record, Usual};
use crate::{
    numerics::glm,
    stock::{Period, Risk},
};

/// Each sign's name, and its prior coefficient.
const SIGNS: [(&str, f32); 23] = [
    ("constant", -0.05),
    ("odds", 0.78),
    ("full", -0.25),
    ("span", 0.09),
    ("margin", -0.38),
    ("one_left", -0.21),
    ("other_margin", -0.14),
    ("drawn", 0.0),
    ("closest", 0.05),
    ("closest_squared", -0.17),
    ("usually_runs_out", 0.08),
    ("usual_low", -0.58),
    ("usual_margin", 0.35),
    ("mean_margin", 0.36),
    ("out_last_day", -0.05),
    ("recent_low", -0.22),
    ("lasting_low", -0.39),
    ("run_outs", 0.75),
    ("odds_by_drawn", -0.07),
    ("odds_by_vans", -0.14),
    ("odds_by_full", -0.1),
    ("odds_by_out_last_day", 0.06),
    ("odds_by_out", -0.06),
];
pub const FEATURES: usize = SIGNS.len();
pub type Features = [f32; FEATURES];
/// The precision of each coefficient's normal prior.
const RIDGE_PENALTY: f64 = 20.0;
/// The longest span that is learnt from, in hours. Sums over a longer one are scaled down to it.
pub const LONGEST_SPAN: usize = 24;

/// The coefficients of the regression. The default holds the priors.
#[derive(Clone, Debug)]
pub struct RiskCalibration {
    pub coefficients: Features,
}

impl Default for RiskCalibration {
    fn default() -> Self {
        Self { coefficients: SIGNS.map(|(_, prior)| prior) }
    }
}

pub fn names() -> [&'static str; FEATURES] {
    SIGNS.map(|(name, _)| name)
}

fn logistic(linear: f32) -> f32 {
    (1.0 + (-linear).exp()).recip()
}

impl RiskCalibration {
    /// Fits on cases, each with whether the station then ran out.
    pub fn fit(features: &[Features], outcomes: &[bool]) -> Self {
        let score = |index: usize, linear: f32| {
            let chance = logistic(linear);
            (f32::from(outcomes[index]) - chance, chance * (1.0 - chance))
        };
        Self { coefficients: glm::fit(features, Self::default().coefficients, RIDGE_PENALTY, score) }
    }

    pub fn is_valid(&self) -> bool {
        self.coefficients.iter().all(|coefficient| coefficient.abs() < 1e3)
    }
}

/// What a feed has shown of the stations' habits, for the hours of one forecast.
#[derive(Clone, Debug)]
pub struct RiskSigns {
    pub(super) calibration: Arc<RiskCalibration>,
    /// `[station, hour]`
    pub(super) usual: Array2<[Usual; 2]>,
    pub(super) records: Vec<[Record; 2]>,
}

impl RiskSigns {
    /// Calibrates the chances in a station's `risk`, which the chain gave for `periods`. The first of them lies in the
    /// forecast's first hour, and each other in the next.
    pub fn calibrate(&self, station: usize, periods: &[Period], risk: &mut Risk) {
        // Until a station's habits are known, the chain has more say.
        let trust = self.records[station][0].trust;
        let [empty, full] = [(0, risk.p_empty), (1, risk.p_full)].map(|(side, chain)| {
            let spans = self.features(station, side, periods, risk).skip(usize::from(periods[0].hours < 1.0));
            // A longer span is never less likely to see it run out.
            let linear = spans
                .map(|features| glm::dot(&self.calibration.coefficients, &features))
                .fold(f32::MIN, f32::max);
            let calibrated = logistic(linear).max(risk.touched[0][side]);
            if risk.margins[side].is_some() { chain + trust * (calibrated - chain) } else { chain }
        });
        (risk.p_empty, risk.p_full) = (empty, full);
    }

    /// For each span from the start to the end of one of `periods`.
    pub(super) fn features(
        &self,
        station: usize,
        side: usize,
        periods: &[Period],
        risk: &Risk,
    ) -> impl Iterator<Item = Features> {
        let record = self.records[station][side];
        let [margin, other] =
            [side, 1 - side].map(|side| risk.margins[side].map_or(30.0, |left| left.clamp(1, 60) as f32));
        let [log_margin, other, usual_margin, mean_margin] =
            [margin, other, 1.0 + self.usual[[station, 0]][side].least, 1.0 + record.usual[1].least]
                .map(f32::ln);
        let [out_last_day, out] = record.usual.map(|usual| (1.0 + usual.out / 0.01).ln());
        let [recent_low, lasting_low] = record.lows.map(|low| low.min(margin).ln_1p());
        let (run_outs, is_full) = (record.run_outs.shrunk_ratio(3.0, 1.0).ln(), side as f32);
        let (mut hours, mut drawn, mut added, mut vans, mut runs_out) = (0.0, 0.0, 0.0, 0.0, 0.0);
        let (mut closest, mut usual_low) = (f32::MAX, f32::MAX);
        periods.iter().zip(&risk.touched[1..]).enumerate().map(move |(hour, (period, touched))| {
            let (usual, rates) = (self.usual[[station, hour]][side], [period.departures, period.arrivals]);
            hours += period.hours;
            drawn += period.hours * rates[side];
            added += period.hours * rates[1 - side];
            vans += period.hours * usual.vans.max(0.0);
            runs_out += period.hours * usual.runs_out;
            usual_low = usual_low.min(usual.least);
            // The expected margin in deviations, which allow for groups and for doubt in the rates.
            let variance = 0.2 + 1.5 * (drawn + added) + 0.1 * (drawn - added).powi(2);
            closest = closest.min((margin - drawn + added) / variance.sqrt());
            let odds = ((touched[side] + 2e-3) / (1.005 - touched[side])).ln();
            let learnt = (LONGEST_SPAN as f32 / hours).min(1.0);
            let (drawn, closest) = ((learnt * drawn + 0.03).ln(), closest.asinh());
            [
                1.0,
                odds,
                is_full,
                (learnt * hours).ln(),
                log_margin,
                f32::from(margin == 1.0),
                other,
                drawn,
                closest,
                closest * closest.abs(),
                (1.0 + learnt * runs_out / 0.01).ln(),
                usual_low.ln_1p(),
                usual_margin,
                mean_margin,
                out_last_day,
                recent_low,
                lasting_low,
                run_outs,
                odds * drawn,
                odds * f32::ln_1p(learnt * vans),
                odds * is_full,
                odds * out_last_day,
                odds * out,
            ]
        })
    }
}

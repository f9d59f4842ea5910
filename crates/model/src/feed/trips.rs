//! The factor that the stock puts on a forecast of trips: a Poisson regression on what the chain expects
//! a station to serve.

use super::habits::{Record, Usual};
use crate::{
    NegativeBinomial, anchor::shares::counts::DecayedCounts, numerics::glm,
    predictor::dispersion::variance_score,
};

/// The hours of a forecast in which the stock at its start has a say. By their end, vans have mostly undone it.
pub const STOCK_HOURS: usize = 12;
/// Each sign's name, and its prior coefficients for the next hour and for later ones.
const SIGNS: [(&str, [f32; 2]); 15] = [
    ("constant", [0.0, 0.03]),
    ("served", [0.87, 0.65]),
    ("usually_served", [0.1, 0.0]),
    ("demand", [0.35, 0.35]),
    ("none_left", [0.0, 0.05]),
    ("one_left", [-0.05, 0.0]),
    ("few_left", [0.0, -0.03]),
    ("margin_over_usual", [0.1, 0.02]),
    ("margin_over_low", [0.05, 0.04]),
    ("unmoved", [-0.08, -0.04]),
    ("out_last_day", [0.1, 0.0]),
    ("last_hours", [0.0, 0.03]),
    ("last_day", [0.06, 0.03]),
    ("size", [-0.03, -0.04]),
    ("system_served", [-0.7, -0.35]),
];
pub const FEATURES: usize = 2 * SIGNS.len();
/// Every sign as it counts for the next hour, and then as it counts for later ones.
pub type Features = [f32; FEATURES];
/// The covariates of the log of the factor on the relative variance, with their prior coefficients.
const VARIANCE_SIGNS: [(&str, f32); 4] =
    [("constant", -0.2), ("unserved", 0.5), ("variance", 0.0), ("size", 0.0)];
/// The precision of each coefficient's normal prior.
const RIDGE_PENALTY: f64 = 150.0;
const VARIANCE_RIDGE_PENALTY: f64 = 10.0;

/// What is known of one flow of one station-hour.
#[derive(Clone, Copy)]
pub struct StockSigns {
    /// The hours from the reading to this hour's end.
    pub lead: f32,
    /// The forecast from counts alone.
    pub trips: NegativeBinomial,
    pub demand: f32,
    /// The share of that demand which the chain expects to be served.
    pub served: f32,
    /// The log of the riders whom all stations are expected to serve, over those whom they usually would. The forecast
    /// from counts has mostly seen that coming already.
    pub system_served: f32,
    /// The bikes, or the free docks, in the reading.
    pub margin: f32,
    pub usual: Usual,
    pub record: Record,
    pub residuals: [DecayedCounts; 2],
}

impl StockSigns {
    /// From 1 just after the reading, down to 0.
    pub fn say(&self) -> f32 {
        (1.0 - ((self.lead - 1.0) / STOCK_HOURS as f32).powi(2)).max(0.0)
    }
}

pub fn names() -> Vec<String> {
    ["next_hour", "later"].iter().flat_map(|lead| SIGNS.map(|(sign, _)| format!("{sign}_{lead}"))).collect()
}

pub fn variance_names() -> [&'static str; VARIANCE_SIGNS.len()] {
    VARIANCE_SIGNS.map(|(name, _)| name)
}

pub fn features(signs: &StockSigns) -> Features {
    let StockSigns { lead, trips, demand, served, system_served, margin, usual, record, residuals } = *signs;
    let (margin, usually_served) = (margin.min(30.0), 1.02 - usual.out);
    let values: [f32; SIGNS.len()] = [
        1.0,
        ((served + 0.02) / usually_served).ln(),
        usually_served.ln(),
        ((demand * usually_served + 1e-3) / (trips.mean + 1e-3)).ln().clamp(-2.0, 4.0),
        f32::from(margin == 0.0),
        f32::from(margin == 1.0),
        3.0 / (3.0 + margin),
        record.trust * ((margin + 2.0) / (usual.least + 2.0)).ln(),
        record.trust * f32::from(margin > 0.0) / (1.0 + (margin - record.lows[0]).max(0.0)),
        record.unmoved.ln_1p() * f32::from(margin > 0.0) / (1.0 + 0.3 * margin),
        record.usual[0].out - record.usual[1].out,
        residuals[0].bounded_log_ratio(3.0),
        residuals[1].bounded_log_ratio(6.0),
        (demand + 0.1).ln() / 2.0,
        system_served,
    ];
    let weights = [lead.recip(), 1.0 - lead.recip()].map(|weight| weight * signs.say());
    std::array::from_fn(|index| weights[index / SIGNS.len()] * values[index % SIGNS.len()])
}

fn variance_features(signs: &StockSigns, mean: f32) -> [f32; VARIANCE_SIGNS.len()] {
    let variance = signs.trips.dispersion.recip().clamp(0.01, 5.0);
    [1.0, 1.0 - signs.served, variance.ln() + 1.5, (mean + 0.1).ln() / 2.0].map(|value| value * signs.say())
}

fn factor(log_factor: f32) -> f32 {
    log_factor.clamp(-6.0, 5.0).exp()
}

/// One flow's correction. The default holds the priors.
#[derive(Clone, Debug)]
pub struct StockCorrection {
    pub coefficients: Features,
    pub variance: [f32; VARIANCE_SIGNS.len()],
}

impl Default for StockCorrection {
    fn default() -> Self {
        Self {
            coefficients: std::array::from_fn(|index| SIGNS[index % SIGNS.len()].1[index / SIGNS.len()]),
            variance: VARIANCE_SIGNS.map(|(_, prior)| prior),
        }
    }
}

impl StockCorrection {
    /// Fits on station-hours, each with the trips that were then counted.
    pub fn fit(rows: &[(StockSigns, f32)]) -> Self {
        let mut fitted = Self::default();
        let features: Vec<Features> = rows.iter().map(|(signs, _)| features(signs)).collect();
        fitted.coefficients = glm::fit(&features, fitted.coefficients, RIDGE_PENALTY, |index, linear| {
            let (signs, count) = &rows[index];
            // Overdispersed trips tell as much as fewer independent ones.
            let (mean, weight) = (signs.trips.mean * factor(linear), (1.0 + 0.15 * signs.demand).recip());
            (weight * (count - mean), weight * mean)
        });
        let means: Vec<f32> =
            rows.iter().zip(&features).map(|((signs, _), features)| fitted.mean(signs, features)).collect();
        let features: Vec<_> =
            rows.iter().zip(&means).map(|((signs, _), &mean)| variance_features(signs, mean)).collect();
        fitted.variance = glm::fit(&features, fitted.variance, VARIANCE_RIDGE_PENALTY, |index, linear| {
            let (signs, count) = &rows[index];
            let variance = (factor(linear) / signs.trips.dispersion).max(1e-3);
            let (slope, curvature) = variance_score(*count, means[index], variance);
            (slope * variance, curvature * variance * variance)
        });
        fitted
    }

    fn mean(&self, signs: &StockSigns, features: &Features) -> f32 {
        signs.trips.mean * factor(glm::dot(&self.coefficients, features))
    }

    /// The forecast of a station-hour, given the stock.
    pub fn correct(&self, signs: &StockSigns) -> NegativeBinomial {
        let mean = self.mean(signs, &features(signs));
        let spread = factor(glm::dot(&self.variance, &variance_features(signs, mean)));
        NegativeBinomial { mean, dispersion: signs.trips.dispersion / spread }
    }

    pub fn is_valid(&self) -> bool {
        self.coefficients.iter().chain(&self.variance).all(|value| value.abs() < 1e3)
    }
}

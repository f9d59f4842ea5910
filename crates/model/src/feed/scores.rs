//! How well chances of running out have come true.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const BANDS: usize = 10;

/// Sums over the cases whose chance lay in one tenth.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Band {
    cases: u64,
    came_true: u64,
    chances: f64,
    squared_errors: f64,
}

/// Sums from which risks are scored. It is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RiskScorer {
    bands: [Band; BANDS],
}

/// How chances of running empty or full compare with what the feed then showed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RiskScores {
    /// The chances that were scored.
    pub count: u64,
    /// The mean squared error of a chance.
    pub brier: Option<f64>,
    /// One less the Brier score over that of always giving the overall frequency: 0 is no better, and 1 is perfect.
    pub skill: Option<f64>,
    /// The mean gap between chance and frequency, over the chances of 10% or more.
    pub calibration: Option<f64>,
    /// The tenths of the chance that have cases, lowest first.
    pub bands: Vec<RiskBand>,
}

/// The cases whose chance lay in one tenth.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RiskBand {
    /// How many there were.
    pub count: u64,
    /// Their mean chance.
    pub chance: f64,
    /// The share of them that came true.
    pub frequency: f64,
}

impl RiskScorer {
    /// Adds one chance, from 0 to 1.
    pub fn add(&mut self, chance: f32, came_true: bool) {
        let (band, chance) =
            (&mut self.bands[((chance * BANDS as f32) as usize).min(BANDS - 1)], f64::from(chance));
        band.merge(&Band {
            cases: 1,
            came_true: came_true.into(),
            chances: chance,
            squared_errors: (chance - f64::from(came_true)).powi(2),
        });
    }

    /// Adds all of another's.
    pub fn merge(&mut self, other: &Self) {
        self.bands.iter_mut().zip(&other.bands).for_each(|(band, other)| band.merge(other));
    }

    /// The scores of all that was added.
    pub fn scores(&self) -> RiskScores {
        let mut all = Band::default();
        self.bands.iter().for_each(|band| all.merge(band));
        let ratio = |sum: f64, over: f64| (over > 0.0).then(|| sum / over);
        let variance = all.came_true as f64 * (1.0 - all.came_true as f64 / all.cases as f64);
        let gaps = self.bands[1..].iter().map(|band| (band.chances - band.came_true as f64).abs()).sum();
        let band = |band: &Band| {
            let cases = band.cases as f64;
            Some(RiskBand {
                count: band.cases,
                chance: ratio(band.chances, cases)?,
                frequency: band.came_true as f64 / cases,
            })
        };
        RiskScores {
            count: all.cases,
            brier: ratio(all.squared_errors, all.cases as f64),
            skill: ratio(variance - all.squared_errors, variance),
            calibration: ratio(gaps, (all.cases - self.bands[0].cases) as f64),
            bands: self.bands.iter().filter_map(band).collect(),
        }
    }
}

impl Band {
    fn merge(&mut self, other: &Self) {
        self.cases += other.cases;
        self.came_true += other.came_true;
        self.chances += other.chances;
        self.squared_errors += other.squared_errors;
    }
}

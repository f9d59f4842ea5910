//! The scores that an experiment gives.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::scores::Scores;

/// The result of an experiment.
pub struct Evaluation {
    /// One entry for each method and share of abnormal rows.
    pub scores: Vec<MethodScores>,
    /// The hour-of-week average, and the seasonal naive forecast.
    pub baselines: Vec<MethodScores>,
}

/// Scores of departures at the first horizon, over all seeds. In preset `paper` they are of the plain `expm1` forecast.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct MethodScores {
    /// The name of the method or baseline.
    pub method: String,
    /// The share of the unlabelled target rows that was corrupted.
    pub abnormal: f64,
    /// The scores of departures.
    #[serde(flatten)]
    pub scores: Scores,
    /// The standard deviation of `mae` over seeds; null for one seed.
    pub mae_spread: Option<f64>,
    /// The standard deviation of `pinball` over seeds; null for one seed.
    pub pinball_spread: Option<f64>,
    /// The scores of arrivals at the first horizon; null where there are none.
    pub arrivals: Option<Scores>,
    /// Departures, at each horizon.
    pub by_horizon: Vec<HorizonScores>,
    /// Departures, in each local month and at each horizon.
    pub by_month: Vec<MonthScores>,
    /// Departures, for each station at the first horizon.
    pub by_station: Vec<StationScores>,
}

/// The scores at one horizon.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct HorizonScores {
    /// Hours ahead; 1 is the next hour.
    pub horizon: u32,
    /// The scores of departures.
    #[serde(flatten)]
    pub scores: Scores,
}

/// The scores of one month, at one horizon.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct MonthScores {
    /// As YYYY-MM.
    pub month: String,
    /// Hours ahead; 1 is the next hour.
    pub horizon: u32,
    /// The scores of departures.
    #[serde(flatten)]
    pub scores: Scores,
}

/// The scores of one station.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct StationScores {
    /// The station's id.
    pub station_id: String,
    /// The scores of departures.
    #[serde(flatten)]
    pub scores: Scores,
}

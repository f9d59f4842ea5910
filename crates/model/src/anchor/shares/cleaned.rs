//! An hour's counts, fit to learn from.

use super::weights::StationWeights;

/// An hour's counts, and what the anchor had expected of them.
pub struct CleanedHour {
    /// By station, with outliers damped; NaN where unknown, or where the station has stopped.
    pub counts: Vec<f32>,
    pub weights: StationWeights,
    /// The sum of the known counts.
    pub trips: f64,
    /// The sum of the weights of the stations that reported.
    pub exposure: f64,
}

impl CleanedHour {
    pub fn new(counts: Vec<f32>, weights: StationWeights) -> Self {
        let (trips, exposure) = weights.reported(&counts);
        Self { counts, weights, trips, exposure }
    }

    /// Trips for each unit of weight.
    pub fn rate(&self) -> f32 {
        if self.exposure > 0.0 { (self.trips / self.exposure) as f32 } else { 0.0 }
    }
}

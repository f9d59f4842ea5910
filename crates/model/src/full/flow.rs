//! All that is tracked of departures, or of arrivals.

use dockcast_domain::time::Hour;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use crate::{
    Covariates,
    anchor::{
        shares::{
            neighbours::Neighbours,
            profile::Smoothing,
            state::{Reading, Stations},
        },
        total::{Dynamics, Total, weather::Conditions},
    },
    predictor::residuals::Residuals,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flow {
    pub total: Total,
    pub stations: Stations,
    pub residuals: Residuals,
    last_hour: Option<Hour>,
}

impl Flow {
    pub fn new(smoothing: Smoothing, dynamics: Dynamics, stations: usize) -> Self {
        Self {
            total: Total::new(dynamics),
            stations: Stations::new(smoothing, stations),
            residuals: Residuals::new(stations),
            last_hour: None,
        }
    }

    pub fn rearranged(&self, columns: &[Option<usize>]) -> Self {
        Self {
            total: self.total.clone(),
            stations: self.stations.rearranged(columns),
            residuals: self.residuals.rearranged(columns),
            last_hour: self.last_hour,
        }
    }

    /// The same settings, with nothing seen.
    pub fn blank(&self, stations: usize) -> Self {
        Self::new(self.stations.anchor.smoothing, self.total.dynamics.clone(), stations)
    }

    pub fn is_well_formed(&self, stations: usize) -> bool {
        self.total.is_well_formed()
            && self.stations.is_well_formed(stations)
            && self.residuals.is_well_formed(stations)
    }

    /// The hours from the last one seen to `moment`; at least 1.
    pub fn lead(&self, moment: &Covariates) -> f32 {
        self.last_hour.map_or(1, |last| moment.hour.saturating_sub(last).max(1)) as f32
    }

    /// Carries what it has seen to the start of another window, earlier or later.
    pub fn resume_at(&mut self, moment: &Covariates) {
        if let Some(last) = self.last_hour {
            let before = moment.hour.saturating_sub(1);
            self.total.resume_at(moment);
            self.stations.resume_at(moment.hour);
            self.residuals.age(last.abs_diff(before) as f32);
            self.last_hour = Some(before);
        }
    }

    pub fn observe(
        &mut self,
        moment: &Covariates,
        weather: &Conditions,
        leading_sign: f64,
        counts: ArrayView1<f32>,
        neighbours: &Neighbours,
    ) -> Option<Reading> {
        let reading =
            self.stations.observe(moment, counts, neighbours).filter(|reading| reading.exposure > 0.0)?;
        let expected = self.total.forecast(moment, weather, leading_sign).anchor * reading.exposure;
        self.total.observe(moment, weather, leading_sign, reading.trips, reading.exposure);
        self.residuals.age(self.lead(moment) - 1.0);
        self.residuals.observe(moment, &reading, swing(reading.trips, expected));
        self.last_hour = Some(moment.hour);
        Some(reading)
    }
}

/// How far the system runs from its anchor, as a shrunk and bounded log ratio.
pub fn swing(trips: f64, expected: f64) -> f32 {
    ((trips + 10.0) / (expected + 10.0)).ln().clamp(-1.5, 1.0) as f32
}

//! The running state of departures or of arrivals, from which the predictor's features are read.

use dockcast_domain::time::Hour;
use ndarray::ArrayView1;

use super::residuals::Residuals;
use crate::{
    anchor::{
        shares::{cleaned::CleanedHour, neighbours::Neighbours, profile::Smoothing, state::Shares},
        total::{dynamics::Dynamics, filter::TotalFilter, weather::WeatherCovariates},
    },
    data::Covariates,
};

/// One flow's anchor, and its stations' residuals from it.
#[derive(Clone, Debug)]
pub struct FlowState {
    pub total: TotalFilter,
    pub shares: Shares,
    pub residuals: Residuals,
    pub last_hour: Option<Hour>,
}

impl FlowState {
    pub fn new(smoothing: Smoothing, dynamics: Dynamics, stations: usize) -> Self {
        Self {
            total: TotalFilter::new(dynamics),
            shares: Shares::new(smoothing, stations),
            residuals: Residuals::new(stations),
            last_hour: None,
        }
    }

    /// The state for other stations: `columns` gives each one's old column, if it has one.
    pub fn reindexed(&self, columns: &[Option<usize>]) -> Self {
        Self {
            total: self.total.clone(),
            shares: self.shares.reindexed(columns),
            residuals: self.residuals.reindexed(columns),
            last_hour: self.last_hour,
        }
    }

    /// The same settings, with nothing seen.
    pub fn blank(&self, stations: usize) -> Self {
        Self::new(self.shares.profiles.smoothing, self.total.dynamics.clone(), stations)
    }

    pub fn is_valid(&self) -> bool {
        self.total.is_valid() && self.shares.is_valid() && self.residuals.is_valid()
    }

    /// The hours from the last one observed to that of `covariates`; at least 1.
    pub fn lead(&self, covariates: &Covariates) -> f32 {
        self.last_hour.map_or(1, |last| covariates.hour.saturating_sub(last).max(1)) as f32
    }

    /// Carries what it has seen to the start of another window, earlier or later.
    pub fn resume_at(&mut self, covariates: &Covariates) {
        if let Some(last) = self.last_hour {
            let before = covariates.hour.saturating_sub(1);
            self.total.resume_at(covariates);
            self.shares.resume_at(covariates.hour);
            self.shares.closures.clear();
            self.residuals.age(last.abs_diff(before) as f32);
            self.last_hour = Some(before);
        }
    }

    /// Takes in an hour's counts, and returns them as they were believed. None if no station reported.
    pub fn observe(
        &mut self,
        covariates: &Covariates,
        weather: &WeatherCovariates,
        other_innovation: f64,
        counts: ArrayView1<f32>,
        neighbours: &Neighbours,
    ) -> Option<CleanedHour> {
        let cleaned =
            self.shares.observe(covariates, counts, neighbours).filter(|cleaned| cleaned.exposure > 0.0)?;
        let expected = self.total.forecast(covariates, weather, other_innovation).anchor * cleaned.exposure;
        self.total.observe(covariates, weather, other_innovation, cleaned.trips, cleaned.exposure);
        if self.shares.closures.has_just_found_outage() {
            // The filter has taken the silent stations for a fall in demand.
            self.total.forget_passing_states();
        }
        self.residuals.age(self.lead(covariates) - 1.0);
        self.residuals.observe(covariates, &cleaned, total_residual(cleaned.trips, expected));
        self.last_hour = Some(covariates.hour);
        Some(cleaned)
    }
}

/// How far the system runs from its anchor, as a shrunk and bounded log ratio.
pub fn total_residual(trips: f64, expected: f64) -> f32 {
    ((trips + 10.0) / (expected + 10.0)).ln().clamp(-1.5, 1.0) as f32
}

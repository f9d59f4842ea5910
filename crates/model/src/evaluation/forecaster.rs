//! What a backtest needs of a model or a baseline.

use crate::{Covariates, Forecast, ModelState, Panel, evaluation::baseline::WeekAverage, paper::PaperState};

/// Takes in hours in order, and forecasts those that follow.
pub(crate) trait Forecaster {
    /// Takes in one row of `panel`.
    fn see(&mut self, panel: &Panel, row: usize);
    /// A forecast of consecutive hours.
    fn ahead(&self, covariates: &[Covariates], active: &[bool]) -> Forecast;

    /// A forecast that ends with the last of these hours, which follow on what has been seen. It may leave
    /// out the others.
    fn last(&self, covariates: &[Covariates], active: &[bool]) -> Forecast {
        self.ahead(&covariates[covariates.len() - 1..], active)
    }

    /// Takes in every row of `panel`.
    fn see_all(&mut self, panel: &Panel) {
        (0..panel.covariates.len()).for_each(|row| self.see(panel, row));
    }
}

impl Forecaster for ModelState {
    fn see(&mut self, panel: &Panel, row: usize) {
        self.observe(panel, row);
    }

    fn ahead(&self, covariates: &[Covariates], active: &[bool]) -> Forecast {
        self.forecast(covariates, active)
    }

    fn last(&self, covariates: &[Covariates], active: &[bool]) -> Forecast {
        self.forecast_last(covariates, active)
    }
}

impl Forecaster for WeekAverage {
    fn see(&mut self, panel: &Panel, row: usize) {
        self.observe(&panel.covariates[row], panel.departures.row(row));
    }

    fn ahead(&self, covariates: &[Covariates], _: &[bool]) -> Forecast {
        self.forecast(covariates)
    }
}

/// Preset `paper` as the paper scores it: with no calibration, and with hours that lack counts left unknown.
pub(crate) struct Uncalibrated(ModelState);

impl Uncalibrated {
    pub fn new(state: PaperState) -> Self {
        Self(ModelState::Paper(state.uncalibrated()))
    }
}

impl Forecaster for Uncalibrated {
    fn see(&mut self, panel: &Panel, row: usize) {
        self.0.observe(panel, row);
        if let ModelState::Paper(state) = &mut self.0 {
            state.skip_to(panel.covariates[row].hour + 1);
        }
    }

    fn ahead(&self, covariates: &[Covariates], active: &[bool]) -> Forecast {
        self.0.forecast(covariates, active)
    }
}

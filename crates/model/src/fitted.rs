//! A fitted model of either preset, and its running state.

use std::sync::Arc;

use dockcast_domain::stations::Station;

use crate::{
    Covariates, Dataset, Forecast, ModelError, Panel, Preset, Progress, Report, Settings,
    full::{self, FullModel, FullState},
    paper::{self, PaperModel, PaperState},
};

#[derive(Clone)]
pub enum Model {
    Full(Arc<FullModel>),
    Paper(Arc<PaperModel>),
}

/// The same data and settings give the same model, whatever the number of threads.
pub fn adapt(
    dataset: &Dataset,
    settings: &Settings,
    progress: Progress,
) -> Result<(Model, Report), ModelError> {
    match settings.preset {
        Preset::Full => {
            full::fit(dataset, settings, progress).map(|(model, report)| (Model::Full(model.into()), report))
        }
        Preset::Paper => {
            paper::fit(dataset, settings, progress).map(|(model, report)| (Model::Paper(model), report))
        }
    }
}

impl Model {
    /// The state at the start of the target: last year's prior. `sites` may differ from the fit's.
    pub fn prior_state(&self, sites: &[Station]) -> ModelState {
        match self {
            Self::Full(model) => ModelState::Full(model.prior_state(sites).into()),
            Self::Paper(_) => self.blank_state(sites),
        }
    }

    /// A state that has seen no counts.
    pub fn blank_state(&self, sites: &[Station]) -> ModelState {
        match self {
            Self::Full(model) => ModelState::Full(model.blank_state(sites).into()),
            Self::Paper(model) => ModelState::Paper(PaperState::new(model.clone(), sites)),
        }
    }
}

/// Takes in hours in increasing order, and forecasts.
#[derive(Clone)]
pub enum ModelState {
    Full(Box<FullState>),
    Paper(PaperState),
}

impl ModelState {
    pub fn observe(&mut self, panel: &Panel, row: usize) {
        let (moment, departures) = (&panel.covariates[row], panel.departures.row(row));
        let arrivals = panel.arrivals.as_ref().map(|counts| counts.row(row));
        match self {
            _ if departures.iter().all(|count| count.is_nan()) => self.pass(moment),
            Self::Full(tracker) => tracker.observe(moment, departures, arrivals),
            Self::Paper(tracker) => tracker.observe(moment, [Some(departures), arrivals]),
        }
    }

    /// An hour without counts: only its weather is news.
    pub fn pass(&mut self, moment: &Covariates) {
        if let Self::Full(tracker) = self {
            tracker.pass(moment);
        }
    }

    pub fn replay(&mut self, panel: &Panel) {
        (0..panel.covariates.len()).for_each(|row| self.observe(panel, row));
    }

    /// `moments` are consecutive. An hour's forecast does not depend on how many follow it.
    pub fn forecast(&self, moments: &[Covariates], active: &[bool]) -> Forecast {
        match self {
            Self::Full(tracker) => tracker.forecast(moments, active),
            Self::Paper(tracker) => tracker.forecast(moments, active),
        }
    }

    /// A forecast that ends with the last of `moments`, and leaves out the others where it can.
    pub(crate) fn forecast_last(&self, moments: &[Covariates], active: &[bool]) -> Forecast {
        let (Self::Full(_), [earlier @ .., _, _]) = (self, moments) else {
            return self.forecast(moments, active);
        };
        let (earlier, last) = moments.split_at(earlier.len() + 1);
        let mut later = self.clone();
        earlier.iter().for_each(|moment| later.pass(moment));
        later.forecast(last, active)
    }
}

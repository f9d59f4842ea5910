//! A fitted model of either preset, and its running state.

use std::sync::Arc;

use dockcast_domain::{
    stations::Station,
    time::{ACCEPTED, Span},
};

use ndarray::ArrayView2;

use crate::{
    data::{Covariates, Dataset, Forecast, Panel},
    error::{ModelError, Progress},
    evaluation::report::{Report, RowCounts},
    feed::FeedState,
    full::{self, FullModel, FullState, PeriodForecast},
    paper::{self, PaperModel, PaperState},
    settings::{Preset, Settings},
};

/// A fitted model. It never changes, and is cheap to clone.
#[derive(Clone)]
pub enum Model {
    /// Of preset `full`.
    Full(Arc<FullModel>),
    /// Of preset `paper`.
    Paper(Arc<PaperModel>),
}

/// A time of year, as a model knows it.
#[derive(Clone, Copy, Debug)]
pub struct Season {
    /// What it does to the system's trips. Only the ratio of two factors has a meaning.
    pub factor: f64,
    /// The fit had an earlier year's counts from around that date.
    pub has_earlier_year: bool,
}

/// Fits a model that carries the source over to the target, and reports on the fit. The same data and
/// settings give the same model, whatever the number of threads.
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
    /// A model of preset `full` that was fitted on nothing, for a system whose feed has only just begun. It starts from a
    /// commuting city's day, and learns from each hour that it takes in.
    pub fn unfitted() -> (Self, Report) {
        let rows = RowCounts { source: 0, labelled: 0, unlabelled: 0 };
        let stage_loss = "None, since nothing was fitted.".into();
        let report =
            Report { rows, shift: None, generator: None, transport: None, stages: Vec::new(), stage_loss };
        (Self::Full(FullModel::unfitted(2).into()), report)
    }

    /// The state at the start of the target: last year's prior. `stations` may differ from the fit's.
    pub fn prior_state(&self, stations: &[Station]) -> ModelState {
        self.prior_state_since(stations, ACCEPTED)
    }

    /// As [`Self::prior_state`], where ids may have passed to other stations since `fitted_on`, the hours from the
    /// start of the fit's first window to the end of its last.
    pub fn prior_state_since(&self, stations: &[Station], fitted_on: Span) -> ModelState {
        match self {
            Self::Full(model) => ModelState::Full(model.prior_state_since(stations, fitted_on).into()),
            Self::Paper(_) => self.blank_state(stations),
        }
    }

    /// What its yearly cycle says of a day, which is numbered as in [`Covariates`]. None if it has no cycle, as
    /// those of preset `paper` and of format 1 have not.
    pub fn season(&self, day: i32) -> Option<Season> {
        let Self::Full(model) = self else { return None };
        let seasons = model.seasons.as_ref()?;
        Some(Season {
            factor: seasons.filter.cycle(day).exp(),
            has_earlier_year: seasons.has_earlier_year(day),
        })
    }

    /// A state that has seen no counts.
    pub fn blank_state(&self, stations: &[Station]) -> ModelState {
        match self {
            Self::Full(model) => ModelState::Full(model.blank_state(stations).into()),
            Self::Paper(model) => ModelState::Paper(PaperState::new(model.clone(), stations)),
        }
    }
}

/// A model's running state: it takes in hours in increasing order, and forecasts.
#[derive(Clone)]
pub enum ModelState {
    /// Of preset `full`.
    Full(Box<FullState>),
    /// Of preset `paper`.
    Paper(PaperState),
}

impl ModelState {
    /// Takes in one row of a panel, whose columns are the stations that the state was made for.
    pub fn observe(&mut self, panel: &Panel, row: usize) {
        match self {
            Self::Full(state) => state.observe(panel, row),
            Self::Paper(_) if panel.departures.row(row).iter().all(|count| count.is_nan()) => {}
            Self::Paper(state) => state.observe(&panel.covariates[row], panel.flows_in(row)),
        }
    }

    /// From now on it takes in the panels' stock too. `feed` has seen the hours before, as far as they matter. Preset
    /// `paper` makes no use of a feed.
    pub fn follow(&mut self, feed: FeedState) {
        if let Self::Full(state) = self {
            state.feed = Some(feed);
        }
    }

    /// What it remembers of the feed that it follows.
    pub fn feed(&self) -> Option<&FeedState> {
        let Self::Full(state) = self else { return None };
        state.feed.as_ref()
    }

    /// Takes in an hour without counts, of which only the weather is news.
    pub fn pass(&mut self, covariates: &Covariates) {
        if let Self::Full(state) = self {
            state.pass(covariates);
        }
    }

    /// Takes in every row of a panel.
    pub fn replay(&mut self, panel: &Panel) {
        (0..panel.covariates.len()).for_each(|row| self.observe(panel, row));
    }

    /// Forecasts consecutive `hours` for the stations that are `active`. An hour's forecast does not depend
    /// on how many follow it.
    pub fn forecast(&self, hours: &[Covariates], active: &[bool]) -> Forecast {
        match self {
            Self::Full(state) => state.forecast(hours, active),
            Self::Paper(state) => state.forecast(hours, active),
        }
    }

    /// The departures from `stations`, summed over consecutive `hours` of about a month. The state is to have passed
    /// the hours before them. `closed` is `[hour, station]`. None if the model has no yearly cycle, or the state
    /// has not seen a day's counts.
    pub fn period(
        &self,
        hours: &[Covariates],
        stations: &[usize],
        closed: Option<ArrayView2<bool>>,
    ) -> Option<PeriodForecast> {
        let Self::Full(state) = self else { return None };
        state.period(hours, stations, closed)
    }

    /// A forecast that ends with the last of `hours`, and leaves out the others where it can.
    pub(crate) fn forecast_last(&self, hours: &[Covariates], active: &[bool]) -> Forecast {
        let (Self::Full(_), [earlier @ .., _, _]) = (self, hours) else {
            return self.forecast(hours, active);
        };
        let (earlier, last) = hours.split_at(earlier.len() + 1);
        let mut later = self.clone();
        earlier.iter().for_each(|covariates| later.pass(covariates));
        later.forecast(last, active)
    }
}

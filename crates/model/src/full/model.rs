//! What an adaptation of preset `full` leaves.

use std::sync::Arc;

use dockcast_domain::{
    stations::{Remembered, Station, recall},
    time::Span,
};

use super::{
    forecast::{FlowPredictor, FullState, Predictors},
    state::{LearntState, SystemState},
};
use crate::{
    anchor::{
        season::state::Seasons,
        shares::profile::Smoothing,
        total::{dynamics::Dynamics, weather::WeatherState},
    },
    feed::forecast::FeedModel,
    predictor::flow::FlowState,
    transport::Mapping,
};

/// A fitted model of preset `full`. Its lists have an entry for departures, and one for arrivals if any.
#[derive(Clone, Debug)]
pub struct FullModel {
    /// The station of each column of `prior`.
    pub(crate) stations: Vec<Remembered>,
    /// The anchor's fitted settings, and its state at the start of the target window.
    pub(crate) prior: LearntState,
    /// The yearly cycle at the start of the target window. None in a model that was stored without one.
    pub(crate) seasons: Option<Seasons>,
    pub(crate) mappings: Vec<Mapping>,
    pub(crate) predictors: Arc<Predictors>,
}

impl FullModel {
    /// A model of so many flows that knows no station, with every setting at its prior.
    pub(crate) fn unfitted(flows: usize) -> Self {
        let state = FlowState::new(Smoothing::default(), Dynamics::default(), 0);
        let predictors = Predictors {
            anchor_only: false,
            flows: vec![FlowPredictor::default(); flows],
            feed: FeedModel::default(),
        };
        Self {
            stations: Vec::new(),
            prior: LearntState { flows: vec![state; flows], weather: WeatherState::default() },
            seasons: None,
            mappings: vec![Mapping::default(); flows],
            predictors: Arc::new(predictors),
        }
    }

    /// Whether every figure lies in its range, so that the model is safe to run.
    pub(crate) fn is_valid(&self) -> bool {
        self.prior.weather.is_valid()
            && self.prior.flows.iter().all(FlowState::is_valid)
            && self.seasons.iter().all(Seasons::is_valid)
            && self.mappings.iter().all(Mapping::is_valid)
            && self.predictors.flows.iter().all(FlowPredictor::is_valid)
            && self.predictors.feed.is_valid()
    }

    /// The state at the start of the target window, for the stations of the fit or some like them.
    #[cfg(test)]
    pub(crate) fn prior_state(&self, stations: &[Station]) -> FullState {
        self.prior_state_since(stations, dockcast_domain::time::ACCEPTED)
    }

    /// The state at the start of the target window, for a model that was fitted within `fitted_on`.
    pub(crate) fn prior_state_since(&self, stations: &[Station], fitted_on: Span) -> FullState {
        let columns = recall(&self.stations, fitted_on, stations);
        let mut state = self.start(stations, self.prior.weather.clone(), |flow| flow.reindexed(&columns));
        state.system.seasons = self.seasons.as_ref().map(|seasons| seasons.reindexed(&columns));
        state
    }

    /// A state with the fitted settings that has seen no counts.
    pub(crate) fn blank_state(&self, stations: &[Station]) -> FullState {
        let mut state = self.start(stations, WeatherState::default(), |flow| flow.blank(stations.len()));
        state.system.seasons = self.seasons.as_ref().map(|seasons| seasons.blank(stations.len()));
        state
    }

    fn start(
        &self,
        stations: &[Station],
        weather: WeatherState,
        flow: impl Fn(&FlowState) -> FlowState,
    ) -> FullState {
        let learnt = LearntState { flows: self.prior.flows.iter().map(flow).collect(), weather };
        FullState {
            system: SystemState::new(learnt, stations),
            predictors: self.predictors.clone(),
            feed: None,
        }
    }
}

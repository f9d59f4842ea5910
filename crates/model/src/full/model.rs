//! What an adaptation of preset `full` leaves.

use std::{collections::HashMap, sync::Arc};

use dockcast_domain::{place::Position, stations::Station};

use super::{
    forecast::{FlowPredictor, FullState, Predictors},
    state::{LearntState, SystemState},
};
use crate::{anchor::total::weather::WeatherState, predictor::flow::FlowState, transport::Mapping};

/// A fitted model of preset `full`. Its lists have an entry for departures, and one for arrivals if any.
#[derive(Clone, Debug)]
pub struct FullModel {
    /// The station of each column of `prior`.
    pub(crate) stations: Vec<FittedStation>,
    /// The anchor's fitted settings, and its state at the start of the target window.
    pub(crate) prior: LearntState,
    pub(crate) mappings: Vec<Mapping>,
    pub(crate) predictors: Arc<Predictors>,
}

/// A station as it was when the model was fitted.
#[derive(Clone, Debug, PartialEq)]
pub struct FittedStation {
    pub ids: Vec<String>,
    /// None if it was unknown, or if the model was stored in format 1.
    pub position: Option<Position>,
}

impl FullModel {
    /// Whether every figure lies in its range, so that the model is safe to run.
    pub(crate) fn is_valid(&self) -> bool {
        self.prior.weather.is_valid()
            && self.prior.flows.iter().all(FlowState::is_valid)
            && self.mappings.iter().all(Mapping::is_valid)
            && self.predictors.flows.iter().all(FlowPredictor::is_valid)
    }

    /// The state at the start of the target window. Each station is found among the fit's by any of its ids.
    pub(crate) fn prior_state(&self, stations: &[Station]) -> FullState {
        let known: HashMap<&String, usize> = (self.stations.iter().enumerate())
            .flat_map(|(column, station)| station.ids.iter().map(move |id| (id, column)))
            .collect();
        let columns: Vec<Option<usize>> =
            stations.iter().map(|station| station.ids.iter().find_map(|id| known.get(id).copied())).collect();
        self.start(stations, self.prior.weather.clone(), |flow| flow.reindexed(&columns))
    }

    /// A state with the fitted settings that has seen no counts.
    pub(crate) fn blank_state(&self, stations: &[Station]) -> FullState {
        self.start(stations, WeatherState::default(), |flow| flow.blank(stations.len()))
    }

    fn start(
        &self,
        stations: &[Station],
        weather: WeatherState,
        flow: impl Fn(&FlowState) -> FlowState,
    ) -> FullState {
        let learnt = LearntState { flows: self.prior.flows.iter().map(flow).collect(), weather };
        FullState { system: SystemState::new(learnt, stations), predictors: self.predictors.clone() }
    }
}

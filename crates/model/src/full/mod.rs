//! Preset `full`: Gen-ROTDA for counts, for all the data and for every horizon. `docs/method.md` explains it.

mod fit;
pub mod flow;
mod forecast;
pub mod replay;
mod state;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc};

use dockcast_domain::stations::Station;
use serde::{Deserialize, Serialize};

pub use self::fit::fit;
use super::{ModelError, transport::Mapping};
pub use crate::full::forecast::FullState;
use crate::{
    anchor::total::weather::Weather,
    full::{
        flow::Flow,
        state::{History, System},
    },
    predictor::{correction::Predictor, dispersion::Spread},
};

/// Its three parts are stored separately. Each has an entry for departures, and one for arrivals if any.
#[derive(Clone, Debug)]
pub struct FullModel {
    pub anchor: AnchorPart,
    pub transport: TransportPart,
    pub predictor: Arc<PredictorPart>,
}

/// The fitted settings, and the state at the start of the target window.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnchorPart {
    /// The ids of each column's station.
    ids: Vec<Vec<String>>,
    prior: History,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TransportPart {
    mappings: Vec<Mapping>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PredictorPart {
    anchor_only: bool,
    flows: Vec<FlowPredictor>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct FlowPredictor {
    shares: Predictor,
    spread: Spread,
}

impl FullModel {
    /// Must pass before a model that was read from outside is used.
    pub fn validate(&self) -> Result<(), ModelError> {
        let (flows, predictors) = (&self.anchor.prior.flows, &self.predictor.flows);
        let sound = (1..=2).contains(&flows.len())
            && [predictors.len(), self.transport.mappings.len()] == [flows.len(); 2]
            && flows.iter().all(|flow| flow.is_well_formed(self.anchor.ids.len()))
            && self.transport.mappings.iter().all(Mapping::is_valid)
            && predictors.iter().all(|flow| flow.shares.is_well_formed());
        sound
            .then_some(())
            .ok_or_else(|| ModelError::Artifact("the parts' shapes do not fit together".into()))
    }

    pub fn prior_state(&self, sites: &[Station]) -> FullState {
        let ids = self.anchor.ids.iter().enumerate();
        let known: HashMap<&String, usize> =
            ids.flat_map(|(column, ids)| ids.iter().map(move |id| (id, column))).collect();
        let columns: Vec<Option<usize>> =
            sites.iter().map(|site| site.ids.iter().find_map(|id| known.get(id).copied())).collect();
        self.start(sites, self.anchor.prior.weather.clone(), |flow| flow.rearranged(&columns))
    }

    pub fn blank_state(&self, sites: &[Station]) -> FullState {
        self.start(sites, Weather::default(), |flow| flow.blank(sites.len()))
    }

    fn start(&self, sites: &[Station], weather: Weather, flow: impl Fn(&Flow) -> Flow) -> FullState {
        let history = History { flows: self.anchor.prior.flows.iter().map(flow).collect(), weather };
        FullState { system: System::new(history, sites), predictor: self.predictor.clone() }
    }
}

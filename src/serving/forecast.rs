//! A forecast as it is served.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use dockcast_domain::time::{Hour, LocalTime};
use dockcast_model::{FlowForecast, Forecast};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{basis::Basis, model::StoredModel};
use crate::history::closures::ClosedHours;

/// `trips` are what will be recorded. `demand` is what riders would do with a bike and a dock always there.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    #[default]
    Trips,
    Demand,
}

/// Whole days, and one hour, of forecasts for every active station.
pub struct ServedForecast {
    pub model: Arc<StoredModel>,
    pub from: Hour,
    pub hours: Vec<LocalTime>,
    pub basis: Basis,
    pub active: Vec<bool>,
    /// Zero where it is closed.
    pub flows: Arc<Forecast>,
    pub(super) closed: Option<ClosedHours>,
    /// By station: the API's default answer, once it has been written.
    pub answers: Vec<OnceLock<Bytes>>,
}

impl ServedForecast {
    /// Departures, and arrivals if they are forecast. Until a feed shows who is turned away, demand is the trips.
    pub fn flows_of(&self, measure: Measure) -> (&FlowForecast, Option<&FlowForecast>) {
        match (measure, &self.flows.demand) {
            (Measure::Demand, Some(demand)) => (&demand.departures, demand.arrivals.as_ref()),
            _ => (&self.flows.departures, self.flows.arrivals.as_ref()),
        }
    }

    /// Whether a station gives out no bikes in an hour, given by its index.
    pub fn is_closed(&self, station: usize, hour: usize) -> bool {
        self.closed.as_ref().is_some_and(|[departures, _]| departures[[hour, station]])
    }

    pub fn active_stations(&self) -> Vec<usize> {
        (0..self.active.len()).filter(|&station| self.active[station]).collect()
    }
}

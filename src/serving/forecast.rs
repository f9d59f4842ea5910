//! A forecast as it is served.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use dockcast_domain::time::{Hour, LocalTime};
use dockcast_model::Forecast;

use super::{basis::Basis, model::StoredModel};
use crate::history::closures::ClosedHours;

/// Whole days, and one hour, of forecasts for every active station.
pub struct ServedForecast {
    pub model: Arc<StoredModel>,
    pub from: Hour,
    pub hours: Vec<LocalTime>,
    pub basis: Basis,
    pub active: Vec<bool>,
    /// Zero where it is closed.
    pub flows: Forecast,
    pub(super) closed: Option<ClosedHours>,
    /// By station: the API's default answer, once it has been written.
    pub answers: Vec<OnceLock<Bytes>>,
}

impl ServedForecast {
    /// Whether a station gives out no bikes in an hour, given by its index.
    pub fn is_closed(&self, station: usize, hour: usize) -> bool {
        self.closed.as_ref().is_some_and(|[departures, _]| departures[[hour, station]])
    }

    pub fn active_stations(&self) -> Vec<usize> {
        (0..self.active.len()).filter(|&station| self.active[station]).collect()
    }
}

//! A forecast's flows, with all that they were worked out from. A poll or an upload of later hours changes none of that,
//! so the next revision can use them again.

use std::sync::Arc;

use dockcast_model::{Covariates, Forecast};

use super::state::RunningState;
use crate::history::closures::ClosedHours;

/// All that flows depend on.
pub struct Inputs {
    pub state: Arc<RunningState>,
    pub covariates: Vec<Covariates>,
    pub active: Vec<bool>,
    pub closed: Option<ClosedHours>,
}

pub struct Flows {
    pub inputs: Inputs,
    /// Zero where it is closed.
    pub forecast: Arc<Forecast>,
}

impl Inputs {
    pub fn are_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
            && (&self.active, &self.closed) == (&other.active, &other.closed)
            && self.covariates.len() == other.covariates.len()
            && self.covariates.iter().zip(&other.covariates).all(|(own, other)| own.is_same(other))
    }

    pub fn forecast(self) -> Flows {
        let mut forecast = self.state.model.forecast(&self.covariates, &self.active);
        self.closed.iter().for_each(|closed| close(&mut forecast, closed));
        Flows { inputs: self, forecast: forecast.into() }
    }
}

/// Leaves no trips, and no demand, in the hours that are closed.
fn close(forecast: &mut Forecast, closed: &ClosedHours) {
    let Forecast { departures, arrivals, demand, .. } = forecast;
    let demand = demand.as_mut().map(|demand| [Some(&mut demand.departures), demand.arrivals.as_mut()]);
    for flows in [[Some(departures), arrivals.as_mut()]].into_iter().chain(demand) {
        for (flow, closed) in flows.into_iter().flatten().zip(closed) {
            for trips in [&mut flow.mean, &mut flow.anchor] {
                trips.zip_mut_with(&closed.t(), |trips, &closed| *trips = if closed { 0.0 } else { *trips });
            }
        }
    }
}

//! The running state of a system: its flows, its weather and who neighbours whom.

use std::sync::Arc;

use dockcast_domain::stations::Station;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use crate::{
    Covariates,
    anchor::{
        shares::{
            neighbours::Neighbours,
            state::{Reading, is_known},
        },
        total::weather::{Conditions, Weather},
    },
    full::flow::Flow,
    predictor::features::View,
};

/// What is stored of a system. Departures are flow 0; arrivals, if any, flow 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct History {
    pub flows: Vec<Flow>,
    pub weather: Weather,
}

#[derive(Clone, Debug)]
pub struct System {
    pub history: History,
    /// Shared between clones until a station opens.
    pub neighbours: Arc<Neighbours>,
    sites: usize,
}

impl System {
    /// `history` has a column for each site.
    pub fn new(history: History, sites: &[Station]) -> Self {
        let has_history =
            |station| history.flows.iter().any(|flow| flow.stations.anchor.has_history(station));
        let neighbours = Neighbours::new(sites, has_history);
        Self { history, neighbours: Arc::new(neighbours), sites: sites.len() }
    }

    pub fn sites(&self) -> usize {
        self.sites
    }

    /// Returns each flow's reading, where it had counts.
    pub fn observe(
        &mut self,
        moment: &Covariates,
        counts: [Option<ArrayView1<f32>>; 2],
    ) -> [Option<Reading>; 2] {
        let weather = self.history.weather.step(moment);
        let signs = [0, 1].map(|flow| self.leading_sign(flow, moment));
        std::array::from_fn(|index| {
            let counts = counts[index].filter(|counts| counts.len() == self.sites)?;
            let flow = self.history.flows.get_mut(index)?;
            let reading = flow.observe(moment, &weather, signs[index], counts, &self.neighbours);
            for (station, &count) in counts.iter().enumerate() {
                if is_known(count) && !self.neighbours.has(station) {
                    Arc::make_mut(&mut self.neighbours).admit(station);
                }
            }
            reading
        })
    }

    pub fn view(&self, flow: usize, moment: &Covariates, weather: &Conditions) -> View<'_> {
        let flows = &self.history.flows;
        let rate = flows[flow].total.forecast(moment, weather, self.leading_sign(flow, moment));
        View::new(&flows[flow], flows.get(1 - flow), &self.neighbours, moment, rate)
    }

    /// How much more the other flow surprised in the last hour seen. For arrivals, these are trips under way.
    fn leading_sign(&self, flow: usize, moment: &Covariates) -> f64 {
        match (self.history.flows.get(flow), self.history.flows.get(1 - flow)) {
            (Some(own), Some(other)) if own.lead(moment) == other.lead(moment) => {
                other.total.surprise() - own.total.surprise()
            }
            _ => 0.0,
        }
    }
}

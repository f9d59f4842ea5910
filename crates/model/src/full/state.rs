//! The running state of a system: its flows, its weather and its stations' neighbours.

use std::sync::Arc;

use dockcast_domain::stations::Station;
use ndarray::ArrayView1;

use crate::{
    anchor::{
        season::state::{Observed, Seasons},
        shares::{neighbours::Neighbours, state::is_known},
        total::{
            filter::Rate,
            weather::{WeatherCovariates, WeatherState},
        },
    },
    data::Covariates,
    predictor::{features::HourAhead, flow::FlowState},
};

/// What has been learnt from counts and weather, and is stored in a model.
#[derive(Clone, Debug)]
pub struct LearntState {
    /// Departures, then arrivals if there are any.
    pub flows: Vec<FlowState>,
    pub weather: WeatherState,
}

/// The learnt state, for one list of stations.
#[derive(Clone, Debug)]
pub struct SystemState {
    pub learnt: LearntState,
    /// None while a model is being fitted, and in one that was stored without them.
    pub seasons: Option<Seasons>,
    /// Shared between clones until a station opens.
    pub neighbours: Arc<Neighbours>,
    stations: usize,
}

impl SystemState {
    /// `learnt` has a column for each station.
    pub fn new(learnt: LearntState, stations: &[Station]) -> Self {
        let has_history = |station| learnt.flows.iter().any(|flow| flow.shares.profiles.has_history(station));
        let neighbours = Neighbours::new(stations, has_history);
        Self { learnt, seasons: None, neighbours: Arc::new(neighbours), stations: stations.len() }
    }

    pub fn stations(&self) -> usize {
        self.stations
    }

    /// Takes in an hour's departures and arrivals, by station.
    pub fn observe(&mut self, covariates: &Covariates, counts: [Option<ArrayView1<f32>>; 2]) {
        let weather = self.pass(covariates);
        let other_innovations = [0, 1].map(|flow| self.other_innovation(flow, covariates));
        for (index, (flow, counts)) in self.learnt.flows.iter_mut().zip(counts).enumerate() {
            let Some(counts) = counts.filter(|counts| counts.len() == self.stations) else { continue };
            let cleaned =
                flow.observe(covariates, &weather, other_innovations[index], counts, &self.neighbours);
            let cleaned = cleaned.filter(|_| index == 0 && !flow.shares.closures.is_in_outage());
            if let (Some(cleaned), Some(seasons)) = (cleaned, &mut self.seasons) {
                let stations = counts.iter().filter(|&&count| is_known(count)).count() as f64;
                let hour = Observed { trips: cleaned.trips, exposure: cleaned.exposure, stations };
                seasons.observe(covariates, &weather, &flow.total, &hour);
            }
            let opened: Vec<usize> = (0..self.stations)
                .filter(|&station| is_known(counts[station]) && !self.neighbours.has(station))
                .collect();
            if !opened.is_empty() {
                Arc::make_mut(&mut self.neighbours).admit(&opened);
            }
        }
    }

    /// Takes in an hour's weather, and describes it.
    pub fn pass(&mut self, covariates: &Covariates) -> WeatherCovariates {
        let weather = self.learnt.weather.step(covariates);
        self.seasons.iter_mut().for_each(|seasons| seasons.feel(covariates, &self.learnt.weather));
        weather
    }

    /// The hourly filter's forecast, before the seasons.
    pub fn rate(&self, flow: usize, covariates: &Covariates, weather: &WeatherCovariates) -> Rate {
        self.learnt.flows[flow].total.forecast(covariates, weather, self.other_innovation(flow, covariates))
    }

    pub fn hour_ahead(&self, flow: usize, covariates: &Covariates, rate: Rate) -> HourAhead<'_> {
        let flows = &self.learnt.flows;
        HourAhead::new(&flows[flow], flows.get(1 - flow), &self.neighbours, covariates, rate)
    }

    /// The other flow's innovation less this one's, in the last hour observed. For arrivals, it tells of
    /// trips under way.
    fn other_innovation(&self, flow: usize, covariates: &Covariates) -> f64 {
        match (self.learnt.flows.get(flow), self.learnt.flows.get(1 - flow)) {
            (Some(own), Some(other)) if own.lead(covariates) == other.lead(covariates) => {
                other.total.innovation - own.total.innovation
            }
            _ => 0.0,
        }
    }
}

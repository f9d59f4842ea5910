//! A model at work: takes in counts hour by hour, and forecasts.

use std::sync::Arc;

use ndarray::{ArrayView1, aview2};

use super::{FlowPredictor, PredictorPart};
use crate::{
    Covariates, FlowForecast, Forecast,
    full::state::System,
    predictor::{
        dispersion,
        features::{Features, View},
    },
};

/// Bounds on what is served, whatever a stored model holds.
const MOST_TRIPS: f32 = 1e6;
const LEAST_DISPERSION: f32 = 0.05;

#[derive(Clone, Debug)]
pub struct FullState {
    pub(super) system: System,
    pub(super) predictor: Arc<PredictorPart>,
}

impl FullState {
    pub fn observe(
        &mut self,
        moment: &Covariates,
        departures: ArrayView1<f32>,
        arrivals: Option<ArrayView1<f32>>,
    ) {
        self.system.observe(moment, [Some(departures.reborrow()), arrivals.map(ArrayView1::reborrow)]);
    }

    pub fn pass(&mut self, moment: &Covariates) {
        self.system.history.weather.step(moment);
    }

    pub fn forecast(&self, moments: &[Covariates], active: &[bool]) -> Forecast {
        let active: Vec<bool> =
            (0..self.system.sites()).map(|site| active.get(site) == Some(&true)).collect();
        let anchor = &self.system.history.flows[0].stations.anchor;
        Forecast {
            departures: self.forecast_flow(0, moments, &active),
            arrivals: (self.predictor.flows.len() > 1).then(|| self.forecast_flow(1, moments, &active)),
            from_neighbours: (0..active.len())
                .map(|site| active[site] && !anchor.has_history(site))
                .collect(),
        }
    }

    fn forecast_flow(&self, flow: usize, moments: &[Covariates], active: &[bool]) -> FlowForecast {
        let FlowPredictor { shares, spread } = &self.predictor.flows[flow];
        let anchor = &self.system.history.flows[flow].stations.anchor;
        let (known, unseen): (Vec<usize>, Vec<usize>) =
            (0..active.len()).partition(|&site| anchor.has_history(site));
        let mut forecast = FlowForecast::zeros(active.len(), moments.len());
        let mut weather = self.system.history.weather.clone();
        for (hour, moment) in moments.iter().enumerate() {
            let mut view = self.system.view(flow, moment, &weather.step(moment));
            if self.predictor.anchor_only {
                view.rate.mean = view.rate.anchor;
            }
            forecast.shared_variance[hour] = dispersion::shared_variance(&view).max(0.0);
            let mut set = |site: usize, weight: f32, factor: f32, signs| {
                let mean = trips(view.rate.mean as f32 * weight * factor);
                forecast.mean[[site, hour]] = mean;
                forecast.anchor[[site, hour]] = trips(view.rate.anchor as f32 * weight);
                forecast.dispersion[[site, hour]] =
                    spread.relative_variance(&view, signs, mean).recip().max(LEAST_DISPERSION);
            };
            let features: Vec<Features> = known.iter().map(|&station| view.features(station)).collect();
            let factors = normalised(shares.factors(aview2(&features)), &known, &view);
            for (&station, factor) in known.iter().zip(factors).filter(|&(&station, _)| active[station]) {
                set(station, view.weights.in_slot[station], factor, Some(dispersion::signs(&view, station)));
            }
            let anywhere = view.weights.typical();
            for &site in unseen.iter().filter(|&&site| active[site]) {
                set(
                    site,
                    view.weights.near(site, &self.system.neighbours).unwrap_or(anywhere).in_slot,
                    1.0,
                    None,
                );
            }
        }
        forecast
    }
}

/// Corrections move trips between stations; the total is the filter's alone.
fn normalised(mut factors: Vec<f32>, stations: &[usize], view: &View) -> Vec<f32> {
    let weights = stations.iter().map(|&station| view.weights.in_slot[station]);
    let corrected: f32 = weights.clone().zip(&factors).map(|(weight, factor)| weight * factor).sum();
    let scale = weights.sum::<f32>() / corrected;
    factors.iter_mut().for_each(|factor| *factor *= scale);
    factors
}

fn trips(mean: f32) -> f32 {
    if mean > 0.0 { mean.min(MOST_TRIPS) } else { 0.0 }
}

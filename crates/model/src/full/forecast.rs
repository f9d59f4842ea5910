//! A model at work: takes in counts hour by hour, and forecasts.

use std::sync::Arc;

use ndarray::{ArrayView1, aview2};

use super::{horizon::Horizon, state::SystemState};
use crate::{
    anchor::shares::state::Shares,
    data::{Covariates, FlowForecast, Forecast, Panel},
    feed::{FeedState, forecast::FeedModel},
    predictor::{
        correction::Correction,
        dispersion::{self, DispersionModel},
        features::Features,
    },
};

/// This and `LEAST_DISPERSION` bound what is served, whatever a stored model holds.
const MOST_TRIPS: f32 = 1e6;
const LEAST_DISPERSION: f32 = 0.05;

/// The fitted stage 4 of every flow.
#[derive(Clone, Debug)]
pub struct Predictors {
    /// The method is `anchor-only`, so the total's residual states are left out of forecasts too.
    pub anchor_only: bool,
    pub flows: Vec<FlowPredictor>,
    pub feed: FeedModel,
}

/// The fitted stage 4 of one flow. The default corrects nothing.
#[derive(Clone, Debug, Default)]
pub struct FlowPredictor {
    pub correction: Correction,
    pub dispersion: DispersionModel,
}

impl FlowPredictor {
    pub fn is_valid(&self) -> bool {
        self.correction.is_valid()
            && self.dispersion.coefficients.iter().all(|coefficient| coefficient.is_finite())
    }
}

/// The running state of a model of preset `full`.
#[derive(Clone, Debug)]
pub struct FullState {
    pub(super) system: SystemState,
    pub(super) predictors: Arc<Predictors>,
    /// None for a system without a feed, which so costs nothing.
    pub(crate) feed: Option<FeedState>,
}

impl FullState {
    /// Takes in one row of a panel. Where it has no counts, those that the feed implies stand in.
    pub(crate) fn observe(&mut self, panel: &Panel, row: usize) {
        let inferred = self.feed.as_mut().map(|feed| feed.observe(panel, row).trips);
        let [departures, arrivals] = match &inferred {
            Some(flows) => flows.each_ref().map(|trips| Some(ArrayView1::from(trips))),
            None => panel.flows_in(row),
        };
        if departures.iter().flatten().all(|count| count.is_nan()) {
            self.pass(&panel.covariates[row]);
        } else {
            self.system.observe(&panel.covariates[row], [departures, arrivals]);
        }
    }

    pub(crate) fn pass(&mut self, covariates: &Covariates) {
        self.system.pass(covariates);
    }

    pub(crate) fn forecast(&self, hours: &[Covariates], active: &[bool]) -> Forecast {
        let mut forecast = self.forecast_from_counts(hours, active);
        self.feed.iter().for_each(|feed| feed.apply(&self.predictors.feed, hours, &mut forecast));
        forecast
    }

    /// The forecast before the stock has its say.
    pub(crate) fn forecast_from_counts(&self, hours: &[Covariates], active: &[bool]) -> Forecast {
        let active: Vec<bool> =
            (0..self.system.stations()).map(|station| active.get(station) == Some(&true)).collect();
        let Shares { profiles, closures, .. } = &self.system.learnt.flows[0].shares;
        Forecast {
            departures: self.forecast_flow(0, hours, &active),
            arrivals: (self.predictors.flows.len() > 1).then(|| self.forecast_flow(1, hours, &active)),
            from_neighbours: (0..active.len())
                .map(|station| active[station] && !profiles.has_history(station))
                .collect(),
            found_closed: (0..active.len())
                .map(|station| active[station] && closures.is_closed(station))
                .collect(),
            demand: None,
        }
    }

    fn forecast_flow(&self, flow: usize, hours: &[Covariates], active: &[bool]) -> FlowForecast {
        let FlowPredictor { correction, dispersion } = &self.predictors.flows[flow];
        let Shares { profiles, closures, .. } = &self.system.learnt.flows[flow].shares;
        let (known, unseen): (Vec<usize>, Vec<usize>) =
            (0..active.len()).partition(|&station| profiles.has_history(station));
        let mut forecast = FlowForecast::zeros(active.len(), hours.len());
        let mut horizon = Horizon::new(&self.system);
        for (hour, covariates) in hours.iter().enumerate() {
            let mut ahead = self.system.hour_ahead(flow, covariates, horizon.step(flow, covariates));
            if self.predictors.anchor_only {
                ahead.rate.mean = ahead.rate.anchor;
            }
            forecast.shared_variance[hour] = dispersion::shared_variance(&ahead).max(0.0);
            let drift = dispersion::drift(
                ahead.lead,
                self.system.seasons.as_ref().map(|seasons| seasons.has_earlier_year(covariates.day)),
            );
            let mut set = |station: usize, weight: f32, [season, factor]: [f32; 2], own| {
                let mean = trips(ahead.rate.mean as f32 * weight * factor);
                // A closed station has its usual trips if it has opened by then, and otherwise none.
                let open = closures.chance_open(station, ahead.lead);
                let variance = dispersion.relative_variance(&ahead, own, mean) + drift;
                let variance = (variance + (1.0 - open)) / open;
                forecast.mean[[station, hour]] = open * mean;
                forecast.anchor[[station, hour]] = open * trips(ahead.rate.anchor as f32 * weight * season);
                forecast.dispersion[[station, hour]] = variance.recip().max(LEAST_DISPERSION);
            };
            let features: Vec<Features> = known.iter().map(|&station| ahead.features(station)).collect();
            let seasonal = horizon.station_factors(flow, covariates, &ahead.weights);
            let seasonal = known.iter().map(|&station| seasonal[station]);
            let mut factors = correction.factors(aview2(&features));
            factors.iter_mut().zip(seasonal.clone()).for_each(|(factor, season)| *factor *= season);
            // Corrections move trips between stations; the total is the filters' alone.
            let factors = seasonal.zip(ahead.weights.keeping_sum(known.iter().copied(), factors));
            for (&station, factor) in
                known.iter().zip(factors.map(Into::into)).filter(|&(&station, _)| active[station])
            {
                set(
                    station,
                    ahead.weights.in_slot[station],
                    factor,
                    Some(ahead.dispersion_covariates(station)),
                );
            }
            let anywhere = ahead.weights.typical();
            for &station in unseen.iter().filter(|&&station| active[station]) {
                set(
                    station,
                    ahead.weights.near(station, &self.system.neighbours).unwrap_or(anywhere).in_slot,
                    [1.0; 2],
                    None,
                );
            }
        }
        forecast
    }
}

fn trips(mean: f32) -> f32 {
    if mean > 0.0 { mean.min(MOST_TRIPS) } else { 0.0 }
}

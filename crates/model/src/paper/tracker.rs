//! Forecasts hour by hour, feeding on its own forecasts past the first.

use std::sync::Arc;

use dockcast_domain::{stations::Station, time::Hour};
use ndarray::{ArrayView1, aview2};

use super::{
    PaperModel,
    features::{
        Past, {self},
    },
};
use crate::{Covariates, FlowForecast, Forecast};

/// Hours of lead over which the next hour's calibration gives way to the later hours'.
const HANDOVER_HOURS: f32 = 2.0;
/// In `log(1 + trips)`: a bound on what is served, whatever a stored model holds.
const MOST: f32 = 12.0;
/// A station without history may be twice or half as busy as its neighbours.
const DISPERSION_WITHOUT_HISTORY: f32 = 0.7;

/// Every fifth hour comes round to each hour of the day. Its weight halves in about four days.
const CHECKED_EVERY: Hour = 5;
const CHECK_DECAY: f32 = 0.965;
const CHECKED_STATIONS: usize = 128;
const PRIOR_TRIPS: f32 = 50.0;

#[derive(Clone)]
pub struct PaperState {
    model: Arc<PaperModel>,
    positions: Vec<[f32; 2]>,
    has_history: Vec<bool>,
    last_seen: Hour,
    flows: Vec<Past>,
    /// By flow: decayed sums of the actual and the expected trips in checked hours.
    checks: [[f32; 2]; 2],
    /// If not, the mean is the paper's plain `expm1`.
    pub calibrated: bool,
}

impl PaperState {
    pub fn new(model: Arc<PaperModel>, sites: &[Station]) -> Self {
        let positions = sites.iter().map(|site| features::position(site, model.anchor.centre)).collect();
        let flows = vec![Past::new(sites.len()); model.predictor.len()];
        Self {
            model,
            positions,
            has_history: vec![false; sites.len()],
            last_seen: 0,
            flows,
            checks: Default::default(),
            calibrated: true,
        }
    }

    /// Departures, then arrivals.
    pub fn observe(&mut self, moment: &Covariates, counts: [Option<ArrayView1<f32>>; 2]) {
        for (flow, counts) in
            (0..self.flows.len()).zip(counts).filter_map(|(flow, counts)| Some((flow, counts?)))
        {
            if self.calibrated && moment.hour % CHECKED_EVERY == 0 && self.last_seen + 1 == moment.hour {
                self.check(flow, moment, counts);
            }
            self.flows[flow].skip_to(moment.hour);
            self.flows[flow].push(counts.iter().map(|count| count.ln_1p()));
        }
        self.last_seen = moment.hour;
        for (seen, count) in self.has_history.iter_mut().zip(counts[0].into_iter().flatten()) {
            *seen |= !count.is_nan();
        }
    }

    /// Forests cannot follow demand past what they were fitted on, so the calibration has to.
    fn check(&mut self, flow: usize, moment: &Covariates, counts: ArrayView1<f32>) {
        let known: Vec<_> = (0..counts.len()).filter(|&station| !counts[station].is_nan()).collect();
        let stations: Vec<_> =
            known.iter().copied().step_by(known.len().div_ceil(CHECKED_STATIONS).max(1)).collect();
        let actual: f32 = stations.iter().map(|&station| counts[station]).sum();
        let expected = self.forecast_flow(flow, &[*moment], &stations).mean.sum() / self.drift(flow);
        let [earlier_actual, earlier_expected] = self.checks[flow].map(|sum| sum * CHECK_DECAY);
        self.checks[flow] = [earlier_actual + actual, earlier_expected + expected];
    }

    /// Recent trips, over what the fitted calibration expected.
    fn drift(&self, flow: usize) -> f32 {
        let [actual, expected] = self.checks[flow].map(|sum| sum + PRIOR_TRIPS);
        actual / expected
    }

    pub fn forecast(&self, moments: &[Covariates], active: &[bool]) -> Forecast {
        let stations: Vec<_> = (0..self.positions.len()).filter(|&station| active[station]).collect();
        let flow = |flow| (flow < self.flows.len()).then(|| self.forecast_flow(flow, moments, &stations));
        Forecast {
            departures: self.forecast_flow(0, moments, &stations),
            arrivals: flow(1),
            from_neighbours: active
                .iter()
                .zip(&self.has_history)
                .map(|(&active, &known)| active && !known)
                .collect(),
        }
    }

    fn forecast_flow(&self, flow: usize, moments: &[Covariates], stations: &[usize]) -> FlowForecast {
        let (anchor, predictor) = (&self.model.anchor.forests[flow], &self.model.predictor[flow]);
        let stable = moments
            .iter()
            .map(features::stable)
            .flat_map(|at| stations.iter().map(move |&station| at(self.positions[station])));
        let anchors = anchor.predict(aview2(&stable.collect::<Vec<_>>()));
        let (mut past, mut forecast) =
            (self.flows[flow].clone(), FlowForecast::zeros(self.positions.len(), moments.len()));
        for (hour, (moment, anchors)) in moments.iter().zip(anchors.chunks(stations.len().max(1))).enumerate()
        {
            past.skip_to(moment.hour);
            let lags = stations.iter().zip(anchors).map(|(&station, &anchor)| {
                // What is not known is taken from the week's mean or, failing that, from the anchor.
                let lags = past.lags(station);
                let usual = if lags[3].is_nan() { anchor } else { lags[3] };
                lags.map(|lag| if lag.is_nan() { usual } else { lag })
            });
            let residuals = predictor.forest.predict(aview2(&lags.collect::<Vec<_>>()));

            let ([next, later], lead) = (predictor.calibration, moment.hour - self.last_seen - 1);
            let blend = |next: f32, later: f32| {
                later + (next - later) * (-(lead.max(0) as f32) / HANDOVER_HOURS).exp()
            };
            let scale = if self.calibrated { blend(next.scale, later.scale) * self.drift(flow) } else { 1.0 };
            let dispersion = blend(next.dispersion, later.dispersion).max(0.05);
            forecast.shared_variance[hour] = blend(next.shared_variance, later.shared_variance);

            let mut logs = vec![f32::NAN; self.positions.len()];
            for ((&station, &anchor), residual) in stations.iter().zip(anchors).zip(residuals) {
                let (cell, known) = ([station, hour], self.has_history[station]);
                logs[station] = (anchor + residual).clamp(0.0, MOST);
                forecast.mean[cell] = scale * logs[station].exp_m1();
                forecast.anchor[cell] = scale * anchor.clamp(0.0, MOST).exp_m1();
                forecast.dispersion[cell] =
                    if known { dispersion } else { dispersion.min(DISPERSION_WITHOUT_HISTORY) };
            }
            past.push(logs.into_iter());
        }
        forecast
    }
}

//! The running state of preset `paper`, and its forecasts.

use std::sync::Arc;

use dockcast_domain::{stations::Station, time::Hour};
use ndarray::{ArrayView1, aview2};

use super::{
    bias::BiasCorrection,
    features,
    lags::LastWeek,
    model::PaperModel,
    plain::{PlainForecast, trips},
};
use crate::{Covariates, FlowForecast, Forecast};

/// Hours of lead over which the next hour's ranges give way to those of later hours.
const HANDOVER_HOURS: f32 = 2.0;
/// The most for a station without history, which may be twice or half as busy as its neighbours.
const DISPERSION_WITHOUT_HISTORY: f32 = 0.7;

/// What a model of preset `paper` knows of the recent counts.
#[derive(Clone)]
pub struct PaperState {
    model: Arc<PaperModel>,
    positions: Vec<[f32; 2]>,
    has_history: Vec<bool>,
    last_seen: Hour,
    /// Departures, then arrivals if the model has them.
    flows: Vec<LastWeek>,
    /// By flow.
    corrections: [BiasCorrection; 2],
    /// Whether means are scaled. If not, they are the paper's plain `expm1`.
    calibrated: bool,
}

impl PaperState {
    pub(crate) fn new(model: Arc<PaperModel>, stations: &[Station]) -> Self {
        let positions =
            stations.iter().map(|station| features::position(station, model.anchor.centre)).collect();
        let flows = vec![LastWeek::new(stations.len()); model.predictor.len()];
        Self {
            model,
            positions,
            has_history: vec![false; stations.len()],
            last_seen: 0,
            flows,
            corrections: Default::default(),
            calibrated: true,
        }
    }

    /// Makes the means the paper's plain `expm1`, with no scale.
    pub(crate) fn uncalibrated(self) -> Self {
        Self { calibrated: false, ..self }
    }

    /// Takes in the hours before `hour` as unknown, where a forecast would otherwise fill them from scenarios.
    pub(crate) fn skip_to(&mut self, hour: Hour) {
        self.flows.iter_mut().for_each(|last_week| last_week.skip_to(hour));
    }

    /// Takes in one hour's departures and arrivals.
    pub(crate) fn observe(&mut self, covariates: &Covariates, counts: [Option<ArrayView1<f32>>; 2]) {
        for (flow, counts) in
            (0..self.flows.len()).zip(counts).filter_map(|(flow, counts)| Some((flow, counts?)))
        {
            if self.calibrated && self.flows[flow].next_hour() == covariates.hour {
                let (correction, model) = (&mut self.corrections[flow], &self.model);
                correction.sample(covariates, counts, &self.flows[flow], &self.positions);
                correction.update(covariates.hour, &model.anchor.forests[flow], &model.predictor[flow]);
            }
            self.flows[flow].skip_to(covariates.hour);
            self.flows[flow].push(counts.iter().map(|count| count.ln_1p()));
        }
        self.last_seen = covariates.hour;
        for (seen, count) in self.has_history.iter_mut().zip(counts[0].into_iter().flatten()) {
            *seen |= !count.is_nan();
        }
    }

    /// Forecasts consecutive hours for the `active` stations.
    pub(crate) fn forecast(&self, covariates: &[Covariates], active: &[bool]) -> Forecast {
        let stations: Vec<_> = (0..self.positions.len()).filter(|&station| active[station]).collect();
        let flow = |flow| (flow < self.flows.len()).then(|| self.forecast_flow(flow, covariates, &stations));
        Forecast {
            departures: self.forecast_flow(0, covariates, &stations),
            arrivals: flow(1),
            from_neighbours: active
                .iter()
                .zip(&self.has_history)
                .map(|(&active, &known)| active && !known)
                .collect(),
            found_closed: vec![false; active.len()],
            demand: None,
        }
    }

    fn forecast_flow(&self, flow: usize, covariates: &[Covariates], stations: &[usize]) -> FlowForecast {
        let (anchor, predictor) = (&self.model.anchor.forests[flow], &self.model.predictor[flow]);
        let stable = covariates
            .iter()
            .map(features::stable)
            .flat_map(|at| stations.iter().map(move |&station| at(self.positions[station])));
        let anchors = anchor.predict(aview2(&stable.collect::<Vec<_>>()));
        let plain = PlainForecast {
            predictor: &predictor.forest,
            last_week: &self.flows[flow],
            covariates,
            stations,
            anchors: &anchors,
        }
        .means();

        let [next, later] = predictor.calibration;
        let scale = if self.calibrated { next.scale * self.corrections[flow].ratio() } else { 1.0 };
        let mut forecast = FlowForecast::zeros(self.positions.len(), covariates.len());
        for (hour, covariates) in covariates.iter().enumerate() {
            let lead = (covariates.hour - self.last_seen - 1).max(0) as f32;
            let blend = |next: f32, later: f32| later + (next - later) * (-lead / HANDOVER_HOURS).exp();
            let dispersion = blend(next.dispersion, later.dispersion).max(0.05);
            forecast.shared_variance[hour] = blend(next.shared_variance, later.shared_variance);
            for (row, &station) in (hour * stations.len()..).zip(stations) {
                let (cell, known) = ([station, hour], self.has_history[station]);
                forecast.mean[cell] = scale * plain[row];
                forecast.anchor[cell] = scale * trips(anchors[row]);
                forecast.dispersion[cell] =
                    if known { dispersion } else { dispersion.min(DISPERSION_WITHOUT_HISTORY) };
            }
        }
        forecast
    }
}

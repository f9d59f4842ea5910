//! Brings the stock into a forecast, and adds the riders who will be turned away.

use std::sync::Arc;

use ndarray::Array2;
use rayon::prelude::*;

use super::{
    habits::{Record, Usual},
    risk::{RiskCalibration, RiskSigns},
    state::FeedState,
    trips::{STOCK_HOURS, StockCorrection, StockSigns},
};
use crate::{
    anchor::{calendar, shares::counts::DecayedCounts},
    data::{Covariates, Demand, FlowForecast, Forecast},
    stock::{self, Period},
};

/// However often a station is empty, it is taken to serve this share of its riders.
const LEAST_SERVED: f32 = 0.05;
/// In trips. A few stations, or a quiet hour, say little about the system as a whole.
const SYSTEM_PRIOR: f32 = 20.0;

/// What an adaptation learns from a feed. The default holds the priors.
#[derive(Clone, Debug, Default)]
pub struct FeedModel {
    /// For departures, and for arrivals.
    pub corrections: [StockCorrection; 2],
    pub risks: Arc<RiskCalibration>,
}

impl FeedModel {
    pub fn is_valid(&self) -> bool {
        self.corrections.iter().all(StockCorrection::is_valid) && self.risks.is_valid()
    }
}

/// A forecast's hours as the feed sees them. Tables are `[station, hour]`, and pairs are by flow.
pub(super) struct StockAhead {
    /// Riders an hour, with a bike and a dock always there.
    pub demand: [Array2<f32>; 2],
    pub usual: Array2<[Usual; 2]>,
    pub records: Vec<[Record; 2]>,
    /// The station-hours that a reading has a say in.
    pub cells: Vec<([usize; 2], [StockSigns; 2])>,
}

impl FeedState {
    /// `forecast` is of `hours`, from counts alone.
    pub(super) fn ahead(&self, hours: &[Covariates], forecast: &Forecast) -> StockAhead {
        let (stations, slots) =
            (forecast.found_closed.len(), hours.iter().map(calendar::slot).collect::<Vec<_>>());
        let mut usual = Array2::default((stations, hours.len()));
        for (hour, &slot) in slots.iter().enumerate() {
            (0..stations).for_each(|station| usual[[station, hour]] = self.habits.usual(slot, station));
        }
        let flows = [Some(&forecast.departures), forecast.arrivals.as_ref()];
        let demand = [0, 1].map(|flow| self.demand_behind(flow, &slots, flows, &usual));
        let records: Vec<_> = (0..stations).map(|station| self.habits.record(station)).collect();
        let cells_of = |station: usize| {
            let start = self
                .start(station, hours.first()?.hour)
                .filter(|_| forecast.departures.mean[[station, 0]] > 0.0)?;
            let period = |hour: usize| {
                let [departures, arrivals] = demand.each_ref().map(|demand| demand[[station, hour]]);
                Period { hours: 1.0, departures, arrivals }
            };
            let ahead: Vec<Period> = (0..hours.len().min(STOCK_HOURS)).map(period).collect();
            let served = stock::served_shares(start.room(), &start.report(ahead[0]), &ahead);
            let (usual, records, demand) = (&usual, &records[station], &demand);
            Some(served.into_iter().enumerate().map(move |(hour, served)| {
                let cell = [station, hour];
                let signs = |flow: usize| StockSigns {
                    lead: start.age + (hour + 1) as f32,
                    trips: flows[flow].unwrap_or(&forecast.departures).at(station, hour),
                    demand: demand[flow][cell],
                    served: served[flow],
                    system_served: 0.0,
                    margin: start.reading.margins()[flow].into(),
                    usual: usual[cell][flow],
                    record: records[flow],
                    residuals: self.demand[flow].residuals[station],
                };
                (cell, [0, 1].map(signs))
            }))
        };
        let mut cells: Vec<_> =
            (0..stations).into_par_iter().with_min_len(32).filter_map(cells_of).flatten_iter().collect();
        add_system_served(&mut cells);
        StockAhead { demand, usual, records, cells }
    }

    /// The demand that would leave the forecast's total of trips, with stations empty or full as often as usual.
    fn demand_behind(
        &self,
        flow: usize,
        slots: &[usize],
        flows: [Option<&FlowForecast>; 2],
        usual: &Array2<[Usual; 2]>,
    ) -> Array2<f32> {
        // Without a forecast of arrivals, there are as many as there are departures.
        let trips = &flows[flow].or(flows[0]).expect("departures are always forecast").mean;
        let mut demand = Array2::zeros(trips.dim());
        for (hour, &slot) in slots.iter().enumerate() {
            let weights = self.demand[flow].weights(slot).in_slot;
            let served = |station: usize| (1.0 - usual[[station, hour]][flow].out).max(LEAST_SERVED);
            let (mut total, mut exposure) = (0.0, f32::MIN_POSITIVE);
            for (station, &trips) in trips.column(hour).indexed_iter() {
                if trips > 0.0 && weights[station] > 0.0 {
                    (total, exposure) = (total + trips, exposure + weights[station] * served(station));
                }
            }
            for (station, &trips) in trips.column(hour).indexed_iter().filter(|(_, trips)| **trips > 0.0) {
                demand[[station, hour]] =
                    if weights[station] > 0.0 { weights[station] * (total / exposure) } else { trips };
            }
        }
        demand
    }

    /// Corrects `forecast`, which is of `hours` and from counts alone, for the stock, and gives it its demand.
    pub(crate) fn apply(&self, model: &FeedModel, hours: &[Covariates], forecast: &mut Forecast) {
        if self.has_stock() {
            self.ahead(hours, forecast).apply(model, forecast);
        }
    }
}

fn add_system_served(cells: &mut [([usize; 2], [StockSigns; 2])]) {
    let mut sums = [[DecayedCounts::default(); 2]; STOCK_HOURS];
    for ([_, hour], flows) in cells.iter() {
        for (sums, StockSigns { demand, served, usual, .. }) in sums[*hour].iter_mut().zip(flows) {
            sums.record(1.0, demand * served, demand * (1.0 - usual.out));
        }
    }
    let ratios = sums.map(|flows| flows.map(|sums| sums.shrunk_ratio(SYSTEM_PRIOR, 1.0).ln()));
    for ([_, hour], flows) in cells {
        flows.iter_mut().zip(ratios[*hour]).for_each(|(signs, ratio)| signs.system_served = ratio);
    }
}

impl StockAhead {
    pub fn apply(self, model: &FeedModel, forecast: &mut Forecast) {
        let Self { demand, usual, records, cells } = self;
        let with_demand = |flow: usize, trips: &mut FlowForecast| {
            let mut lost =
                Array2::from_shape_fn(usual.dim(), |cell| demand[flow][cell] * usual[cell][flow].out);
            let mut wanted = trips.clone();
            for &(cell, ref signs) in &cells {
                let corrected = model.corrections[flow].correct(&signs[flow]);
                (trips.mean[cell], trips.dispersion[cell]) = (corrected.mean, corrected.dispersion);
                lost[cell] +=
                    signs[flow].say() * (demand[flow][cell] * (1.0 - signs[flow].served) - lost[cell]);
            }
            wanted.mean = &trips.mean + &lost;
            wanted
        };
        let departures = with_demand(0, &mut forecast.departures);
        let arrivals = forecast.arrivals.as_mut().map(|trips| with_demand(1, trips));
        let signs = RiskSigns { calibration: model.risks.clone(), usual, records };
        forecast.demand = Some(Demand { departures, arrivals, signs });
    }
}

//! The simple forecasts that a model has to beat.

use dockcast_domain::time::WEEK;
use ndarray::ArrayView1;

use crate::{Covariates, FlowForecast, Forecast, NegativeBinomial};

/// Past this many weeks, older counts fade.
const TRAILING_WEEKS: f32 = 6.0;

#[derive(Clone, Copy, Default)]
struct TrailingMean {
    mean: f32,
    seen: f32,
}

impl TrailingMean {
    fn add(&mut self, value: f32, memory: f32) {
        self.seen = memory.min(self.seen + 1.0);
        self.mean += (value - self.mean) / self.seen;
    }
}

/// Each station's trailing mean in each hour of the week, with ranges fitted to its own past errors.
#[derive(Clone)]
pub struct WeekAverage {
    weeks: f32,
    /// `[hour of the week][station]`
    slots: Vec<Vec<TrailingMean>>,
    /// Stands in for an hour of the week that has not been seen.
    overall: Vec<TrailingMean>,
    /// Weighted sums of the squared error beyond Poisson's, and of the squared mean.
    excess: [f64; 2],
}

impl WeekAverage {
    /// An average that has seen nothing.
    pub fn new(stations: usize) -> Self {
        let overall = vec![TrailingMean::default(); stations];
        Self {
            weeks: TRAILING_WEEKS,
            slots: vec![overall.clone(); WEEK as usize],
            overall,
            excess: [0.5, 1.0],
        }
    }

    /// The seasonal naive forecast: the count in the same hour of the week before.
    pub(crate) fn seasonal_naive(stations: usize) -> Self {
        Self { weeks: 1.0, ..Self::new(stations) }
    }

    /// Takes in one hour's counts, by station. NaN is unknown.
    pub fn observe(&mut self, covariates: &Covariates, counts: ArrayView1<f32>) {
        let mut excess = [0.0; 2];
        let stations = self.slots[covariates.hour_of_week()].iter_mut().zip(&mut self.overall).zip(counts);
        for ((slot, overall), &count) in stations.filter(|(_, count)| !count.is_nan()) {
            if slot.seen > 0.0 && slot.mean > 0.0 {
                let weight = (1.0 + 0.3 * slot.mean).powi(-2);
                excess[0] += f64::from(weight * ((count - slot.mean).powi(2) - slot.mean));
                excess[1] += f64::from(weight * slot.mean.powi(2));
            }
            slot.add(count, self.weeks);
            overall.add(count, WEEK as f32);
        }
        let fading = if excess[1] > 0.0 { 1.0 - 0.5 / f64::from(WEEK) } else { 1.0 };
        self.excess = [0, 1].map(|sum| fading * self.excess[sum] + excess[sum]);
    }

    /// The forecast for one station and hour.
    pub fn at(&self, station: usize, covariates: &Covariates) -> NegativeBinomial {
        let slot = self.slots[covariates.hour_of_week()][station];
        let mean = if slot.seen > 0.0 { slot.mean } else { self.overall[station].mean };
        NegativeBinomial {
            mean: mean.max(0.0),
            dispersion: (self.excess[0] / self.excess[1]).clamp(1e-3, 10.0).recip() as f32,
        }
    }

    pub(crate) fn forecast(&self, covariates: &[Covariates]) -> Forecast {
        let stations = self.overall.len();
        let mut departures = FlowForecast::zeros(stations, covariates.len());
        for (station, hour) in ndarray::indices((stations, covariates.len())) {
            let NegativeBinomial { mean, dispersion } = self.at(station, &covariates[hour]);
            (departures.mean[[station, hour]], departures.dispersion[[station, hour]]) = (mean, dispersion);
        }
        Forecast {
            departures,
            arrivals: None,
            from_neighbours: vec![false; stations],
            found_closed: vec![false; stations],
            demand: None,
        }
    }
}

//! A plain average by slot, which takes over where the filter is plainly biased. A filter on the log
//! scale runs low where a small system's trips come in bursts.

use crate::anchor::{
    calendar::SLOTS,
    shares::counts::{CountTable, DecayedCounts, decay_factor},
};

/// The half-life of the average, in workdays or in days off, as the slot is.
const HALF_LIFE: f32 = 20.0;
/// The squared Pearson residual of the filter's forecasts at which average and filter count alike.
const EVEN_SQUARED_RESIDUAL: f32 = 3.0;
const AGAINST_FILTER: usize = 0;
const AGAINST_EXPOSURE: usize = 1;

/// The recent trips of each slot, against the filter's forecasts and against the exposure.
#[derive(Clone, Debug)]
pub struct SlotAverage {
    /// `[AGAINST_FILTER or AGAINST_EXPOSURE, slot]`
    pub trips: CountTable,
}

impl SlotAverage {
    pub fn new() -> Self {
        Self { trips: CountTable::default((2, SLOTS)) }
    }

    pub fn is_valid(&self) -> bool {
        self.trips.iter().all(DecayedCounts::is_valid)
    }

    pub fn observe(&mut self, slot: usize, trips: f64, filtered_rate: f64, exposure: f64) {
        for (row, expected) in [(AGAINST_FILTER, filtered_rate * exposure), (AGAINST_EXPOSURE, exposure)] {
            self.trips[[row, slot]].record(decay_factor(HALF_LIFE), trips as f32, expected as f32);
        }
    }

    /// The filter's rate, raised toward the slot's average as far as the filter has run significantly low.
    pub fn corrected(&self, slot: usize, filtered_rate: f64) -> f64 {
        let (record, average) = (self.trips[[AGAINST_FILTER, slot]], self.trips[[AGAINST_EXPOSURE, slot]]);
        if record.observed <= record.expected {
            return filtered_rate;
        }
        let odds = f64::from(record.squared_pearson_residual(0.25) / EVEN_SQUARED_RESIDUAL).powi(4);
        let average = f64::from(average.observed / average.expected).max(filtered_rate);
        (filtered_rate + odds * average) / (1.0 + odds)
    }
}

//! A plain average by slot, which takes over where the filter is plainly biased. A filter on the log
//! scale runs low where a small system's trips come in bursts.

use serde::{Deserialize, Serialize};

use crate::anchor::{
    calendar::SLOTS,
    shares::counts::{self, Table, kept},
};

/// In days of the slot's kind.
const HALF_LIFE: f32 = 20.0;
/// The discord at which average and filter count alike.
const EVEN_DISCORD: f32 = 3.0;
const AGAINST_FILTER: usize = 0;
const AGAINST_EXPOSURE: usize = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fallback {
    /// `[against what, slot]`
    trips: Table,
}

impl Fallback {
    pub fn new() -> Self {
        Self { trips: Table::default((2, SLOTS)) }
    }

    pub fn is_well_formed(&self) -> bool {
        counts::is_well_formed(&self.trips, (2, SLOTS))
    }

    pub fn observe(&mut self, slot: usize, trips: f64, filtered_rate: f64, exposure: f64) {
        for (row, expected) in [(AGAINST_FILTER, filtered_rate * exposure), (AGAINST_EXPOSURE, exposure)] {
            self.trips[[row, slot]].record(kept(HALF_LIFE), trips as f32, expected as f32);
        }
    }

    pub fn corrected(&self, slot: usize, filtered_rate: f64) -> f64 {
        let (record, average) = (self.trips[[AGAINST_FILTER, slot]], self.trips[[AGAINST_EXPOSURE, slot]]);
        if record.seen <= record.expected {
            return filtered_rate;
        }
        let odds = f64::from(record.discord(0.25) / EVEN_DISCORD).powi(4);
        let average = f64::from(average.seen / average.expected).max(filtered_rate);
        (filtered_rate + odds * average) / (1.0 + odds)
    }
}

//! Holds back counts that are likelier to be faults than demand, until they recur.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::anchor::{
    calendar::SLOTS,
    shares::{counts, profile::Weights},
};

/// Smaller counts are always believed.
const LEAST_SUSPECT: f32 = 6.0;
/// Trips added to every expectation: a group can turn up at any station.
const GROUP_ALLOWANCE: f32 = 0.5;
/// The share of faulty station-hours that is assumed in the cleanest data.
const LEAST_FAULT_RATE: f32 = 2e-5;
/// The number of station-hours, and at least of hours, over which the share of faults is tracked.
const FAULT_MEMORY: (f32, f32) = (2000.0, 12.0);
/// The share of a held-back excess that is allowed for on its slot's next day, and in the next hour.
const BENEFIT_OF_DOUBT: f32 = 0.12;
const KEPT_NEXT_DAY: f32 = 0.85;
const KEPT_NEXT_HOUR: f32 = 0.8;
/// The row of `held` that follows the hours as they come, after the slots' rows.
const LATELY: usize = SLOTS;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Screen {
    fault_rate: f32,
    /// `[slot or LATELY, station]`: decayed sums of the trips held back.
    held: Array2<f32>,
}

impl Screen {
    pub fn new(stations: usize) -> Self {
        Self { fault_rate: 0.0, held: Array2::zeros((SLOTS + 1, stations)) }
    }

    pub fn rearranged(&self, columns: &[Option<usize>]) -> Self {
        Self { fault_rate: self.fault_rate, held: counts::rearranged(&self.held, columns) }
    }

    pub fn is_well_formed(&self, stations: usize) -> bool {
        self.held.dim() == (SLOTS + 1, stations)
    }

    /// Moves each count toward its expectation, by the probability that it is a fault.
    pub fn clean(&mut self, slot: usize, counts: &mut [f32], weights: &Weights) {
        let (trips, exposure) = weights.reported(counts);
        let reported = counts.iter().filter(|count| !count.is_nan()).count() as f32;
        let suspects: Vec<usize> =
            (0..counts.len()).filter(|&station| counts[station] >= LEAST_SUSPECT).collect();
        let step = (reported / FAULT_MEMORY.0).min(1.0 / FAULT_MEMORY.1);

        // Faults inflate the hour's rate, which hides them, so rate and verdicts are found in turn.
        let mut excess = vec![0.0; suspects.len()];
        let mut fault_rate = self.fault_rate;
        for _ in 0..4 {
            let rate = ((trips - f64::from(excess.iter().sum::<f32>())).max(0.0) / exposure) as f32;
            let mut faults = 0.0;
            for (&station, excess) in suspects.iter().zip(&mut excess) {
                let expected = rate * weights.in_slot[station];
                let allowed = BENEFIT_OF_DOUBT * (self.held[[slot, station]] + self.held[[LATELY, station]]);
                let fault =
                    fault_probability(counts[station], expected + allowed, fault_rate + LEAST_FAULT_RATE);
                *excess = fault * (counts[station] - expected).max(0.0);
                faults += fault;
            }
            fault_rate = self.fault_rate + step * (faults / reported - self.fault_rate);
        }
        self.fault_rate = fault_rate;

        for (row, kept) in [(slot, KEPT_NEXT_DAY), (LATELY, KEPT_NEXT_HOUR)] {
            let mut held = self.held.row_mut(row);
            held.mapv_inplace(|trips| if trips > 0.01 { trips * kept } else { 0.0 });
            suspects.iter().zip(&excess).for_each(|(&station, excess)| held[station] += excess);
        }
        suspects.iter().zip(&excess).for_each(|(&station, excess)| counts[station] -= excess);
    }
}

/// Weighs a negative binomial of dispersion 3 against faults, whose sizes have a very long tail.
fn fault_probability(count: f32, expected: f32, fault_rate: f32) -> f32 {
    const USUAL_FAULT: f32 = 15.0;
    let mean = expected + GROUP_ALLOWANCE;
    if count <= 2.0 * mean {
        return 0.0;
    }
    let miss = mean / (mean + 3.0);
    let genuine = 0.5 * (count + 1.0) * (count + 2.0) * (1.0 - miss).powi(3) * miss.powf(count);
    let faulty = fault_rate * 2.0 * USUAL_FAULT / (count + USUAL_FAULT).powi(2);
    faulty / (faulty + genuine)
}

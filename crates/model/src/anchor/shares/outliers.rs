//! Damps counts that are likelier to be faults than demand, until they recur.

use ndarray::Array2;

use super::{counts, weights::StationWeights};
use crate::anchor::calendar::SLOTS;

/// Counts of fewer trips are always believed.
const LEAST_SUSPECT: f32 = 6.0;
/// Trips added to every expectation: a group can turn up at any station.
const GROUP_ALLOWANCE: f32 = 0.5;
/// The share of faulty station-hours that is assumed in the cleanest data.
const LEAST_FAULT_RATE: f32 = 2e-5;
/// The number of station-hours, and at least of hours, over which the share of faults is tracked.
const FAULT_MEMORY: (f32, f32) = (2000.0, 12.0);
/// The share of a station's earlier excess trips that is added to its expectation, so that an excess which
/// recurs is believed.
const RECURRENCE_ALLOWANCE: f32 = 0.12;
/// The share of a slot's excess trips that is remembered on its next day.
const KEPT_NEXT_DAY: f32 = 0.85;
/// The share of the recent excess trips that is remembered in the next hour.
const KEPT_NEXT_HOUR: f32 = 0.8;
/// The row of `excess_trips` that follows the hours as they come, after the slots' rows.
const RECENT: usize = SLOTS;

/// What is remembered of earlier outliers.
#[derive(Clone, Debug)]
pub struct Outliers {
    /// The recent share of faulty station-hours, from 0 to 1.
    pub fault_rate: f32,
    /// `[slot or RECENT, station]`: decayed sums of the trips that were taken off its counts.
    pub excess_trips: Array2<f32>,
}

impl Outliers {
    pub fn new(stations: usize) -> Self {
        Self { fault_rate: 0.0, excess_trips: Array2::zeros((SLOTS + 1, stations)) }
    }

    pub fn reindexed(&self, columns: &[Option<usize>]) -> Self {
        Self { fault_rate: self.fault_rate, excess_trips: counts::reindexed(&self.excess_trips, columns) }
    }

    pub fn is_valid(&self) -> bool {
        (0.0..=1.0).contains(&self.fault_rate)
            && self.excess_trips.iter().all(|trips| (0.0..=f32::MAX).contains(trips))
    }

    /// Moves each count toward its expectation, by the probability that it is a fault.
    pub fn damp(&mut self, slot: usize, counts: &mut [f32], weights: &StationWeights) {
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
                let allowed = RECURRENCE_ALLOWANCE
                    * (self.excess_trips[[slot, station]] + self.excess_trips[[RECENT, station]]);
                let fault =
                    fault_probability(counts[station], expected + allowed, fault_rate + LEAST_FAULT_RATE);
                *excess = fault * (counts[station] - expected).max(0.0);
                faults += fault;
            }
            fault_rate = self.fault_rate + step * (faults / reported.max(1.0) - self.fault_rate);
        }
        self.fault_rate = fault_rate;

        for (row, kept) in [(slot, KEPT_NEXT_DAY), (RECENT, KEPT_NEXT_HOUR)] {
            let mut sums = self.excess_trips.row_mut(row);
            sums.mapv_inplace(|trips| if trips > 0.01 { trips * kept } else { 0.0 });
            suspects.iter().zip(&excess).for_each(|(&station, excess)| sums[station] += excess);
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

#[cfg(test)]
mod tests {
    use super::*;

    const STATIONS: usize = 40;

    /// Runs an hour in which each station has 2 trips, but for the first. Returns what is left of its count.
    fn damped(outliers: &mut Outliers, hour: usize, first: f32) -> f32 {
        let weights = StationWeights { level: vec![1.0; STATIONS], in_slot: vec![1.0; STATIONS] };
        let mut counts = [2.0; STATIONS];
        counts[0] = first;
        outliers.damp(hour % 24, &mut counts, &weights);
        assert_eq!(counts[1..], [2.0; STATIONS - 1]);
        counts[0]
    }

    #[test]
    fn a_lone_spike_is_damped_to_its_expectation() {
        let left = damped(&mut Outliers::new(STATIONS), 8, 60.0);
        assert!((left - 2.0).abs() < 0.1, "{left}");
    }

    #[test]
    fn most_of_an_excess_that_recurs_is_believed() {
        for hours_apart in [1, 24] {
            let mut outliers = Outliers::new(STATIONS);
            let hours =
                (0..=5 * hours_apart).map(|hour| (hour, if hour % hours_apart == 0 { 60.0 } else { 2.0 }));
            let left: Vec<f32> = hours.map(|(hour, count)| damped(&mut outliers, hour, count)).collect();
            assert!(left[0] < 3.0 && left[5 * hours_apart] > 40.0, "{hours_apart} hours apart: {left:?}");
        }
    }

    #[test]
    fn ordinary_counts_are_untouched() {
        let mut outliers = Outliers::new(STATIONS);
        let in_slot: Vec<f32> = (0..STATIONS).map(|station| 0.1 + station as f32).collect();
        let mut counts: Vec<f32> = in_slot
            .iter()
            .zip([0.6, 1.0, 1.5].iter().cycle())
            .map(|(weight, luck)| (weight * luck).round())
            .collect();
        // Five trips are fifty times this station's usual, but few enough to be one group of riders.
        counts[0] = 5.0;
        let given = counts.clone();
        outliers.damp(8, &mut counts, &StationWeights { level: in_slot.clone(), in_slot });
        assert_eq!(counts, given);
    }
}

//! Infers an hour's trips from what the polls showed, and learns from counts how far that is off.

use super::{
    demand::DemandRates,
    sighted::{Sighted, times},
};
use crate::anchor::shares::{
    counts::{DecayedCounts, decay_factor},
    state::is_known,
};

/// Rounds of expectation and maximisation, between the hidden trips and the hour's rates.
const ROUNDS: usize = 4;
/// In hours that have both counts and a feed.
const BIAS_HALF_LIFE: f32 = 500.0;
/// The trips' worth of evidence that shrinks the system's bias toward none, and a station's toward the system's.
const BIAS_PRIORS: [f32; 2] = [300.0, 150.0];

#[derive(Clone, Debug)]
pub struct Inference {
    /// By flow and station: counted trips against those that were inferred for the same time.
    bias: [Vec<DecayedCounts>; 2],
}

impl Inference {
    pub fn new(stations: usize) -> Self {
        Self { bias: [(); 2].map(|()| vec![DecayedCounts::default(); stations]) }
    }

    /// By station: the trips of its watched time, as the feed tells them. Those in `counts` teach it its bias.
    pub fn infer(
        &mut self,
        (demand, slot): (&[DemandRates; 2], usize),
        sighted: &[Sighted],
        counts: &[Vec<f32>; 2],
        weight: impl Fn(usize) -> [f32; 2],
    ) -> Vec<[f32; 2]> {
        let watched: Vec<usize> =
            (0..sighted.len()).filter(|&station| sighted[station].watched > 0.0).collect();
        let of_system = self.bias.each_ref().map(|stations| {
            let all = stations.iter().fold(DecayedCounts::default(), |all, &one| all.plus(1.0, one));
            all.shrunk_ratio(BIAS_PRIORS[0], 1.0)
        });
        let bias = |station: usize| {
            [0, 1].map(|flow| self.bias[flow][station].shrunk_ratio(BIAS_PRIORS[1], of_system[flow]))
        };
        let biases: Vec<[f32; 2]> = watched.iter().map(|&station| bias(station)).collect();
        let mut rates = [0, 1].map(|flow| demand[flow].rate(slot, 0.0, 0.0));
        let mut raw = vec![[0.0; 2]; watched.len()];
        for _ in 0..ROUNDS {
            let mut sums = [DecayedCounts::default(); 2];
            for (index, &station) in watched.iter().enumerate() {
                let (sighted, weight) = (&sighted[station], weight(station));
                raw[index] = sighted.trips(times(rates, weight), biases[index][0].max(biases[index][1]));
                let trips = times(raw[index], biases[index]);
                let exposure = times(weight, sighted.out.map(|out| (1.0 - out) * sighted.watched));
                (0..2).for_each(|flow| sums[flow].record(1.0, trips[flow], exposure[flow]));
            }
            rates = [0, 1].map(|flow| demand[flow].rate(slot, sums[flow].observed, sums[flow].expected));
        }

        let (mut inferred, kept) = (vec![[0.0; 2]; sighted.len()], decay_factor(BIAS_HALF_LIFE));
        for ((&station, raw), bias) in watched.iter().zip(raw).zip(biases) {
            let Sighted { watched, riders, .. } = sighted[station];
            inferred[station] = times(raw, bias);
            for flow in (0..2).filter(|&flow| is_known(counts[flow][station])) {
                let counted = counts[flow][station] * watched;
                self.bias[flow][station].record(kept, counted, raw[flow]);
                // With one flow counted, the change of stock gives the other.
                inferred[station][1 - flow] =
                    (counted + riders[1 - flow] - riders[flow]).max(riders[1 - flow]);
            }
        }
        inferred
    }
}

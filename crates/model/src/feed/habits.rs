//! What a station's stock usually does, vans included. A side is empty (0) or full (1), and its margin is the bikes, or
//! the free docks, that are left.

use ndarray::Array2;

use super::{digest::StationDigest, sighted::Sighted};
use crate::anchor::{
    calendar::{SLOTS, shifted},
    shares::counts::{DecayedCounts, decay_factor},
};

/// In days of the slot's kind.
const SLOT_HALF_LIFE: f32 = 20.0;
/// In hours: those of a station's recent record, and of its long one.
const RECORD_HALF_LIVES: [f32; 2] = [24.0, 400.0];
/// The days' worth of evidence that shrinks a slot toward the hours around it, and those toward the station's mean.
const SLOT_PRIOR: f32 = 2.0;
/// The hours in which the two remembered lows rise by one.
const LOW_MEMORIES: [f32; 2] = [12.0, 96.0];
/// A station's habits count for half once it has been watched this long.
const HALF_TRUSTED_HOURS: f32 = 0.5;
/// Margins beyond this many are all alike.
const AMPLE: f32 = 30.0;

/// Decayed sums over watched hours.
#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    hours: f32,
    /// By side: the share of the time spent out, whether it ran out, the least margin, and what vans took off it.
    sides: [[f32; 4]; 2],
}

impl Sums {
    fn add(&mut self, kept: f32, other: &Self, weight: f32) {
        self.hours = kept * self.hours + weight * other.hours;
        for (sum, value) in self.sides.as_flattened_mut().iter_mut().zip(other.sides.as_flattened()) {
            // The constant keeps a decaying sum clear of subnormal numbers.
            *sum = kept * *sum + weight * value + 1e-12;
        }
    }

    fn mean(&self) -> Self {
        let scale = self.hours.max(1e-6).recip();
        Self { hours: 1.0, sides: self.sides.map(|side| side.map(|sum| sum * scale)) }
    }

    fn usual(&self) -> [Usual; 2] {
        self.mean().sides.map(|[out, runs_out, least, vans]| Usual { out, runs_out, least, vans })
    }
}

/// One side of a station's usual hour.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usual {
    /// The share of the time in which nothing is left.
    pub out: f32,
    /// The chance that it runs out, having begun the hour with something left.
    pub runs_out: f32,
    /// The least margin.
    pub least: f32,
    /// What vans take off the margin, less what they add.
    pub vans: f32,
}

/// One side of a station's own record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    /// From 0, for a station that has never been watched and so has no habits, toward 1.
    pub trust: f32,
    /// Its mean hour of the last day, and of the last weeks.
    pub usual: [Usual; 2],
    /// The least margins of the last hours and days. Broken bikes that nobody takes show as a low above zero.
    pub lows: [f32; 2],
    /// The times that it ran out within an hour, against what its riders alone would have made it.
    pub run_outs: DecayedCounts,
    /// The riders who were expected to draw on the margin since the stock last changed.
    pub unmoved: f32,
}

#[derive(Clone, Debug)]
struct Station {
    sums: [Sums; 2],
    sides: [Record; 2],
    margins: Option<[u16; 2]>,
}

/// Every station's habits.
#[derive(Clone, Debug)]
pub struct Habits {
    /// `[slot, station]`
    slots: Array2<Sums>,
    stations: Vec<Station>,
}

impl Habits {
    pub fn new(stations: usize) -> Self {
        let sides = [Record { lows: [AMPLE; 2], ..Record::default() }; 2];
        let station = Station { sums: Default::default(), sides, margins: None };
        Self { slots: Array2::default((SLOTS, stations)), stations: vec![station; stations] }
    }

    /// Takes in an hour. `rates` are each station's expected riders.
    pub fn observe(
        &mut self,
        slot: usize,
        (digests, sighted): (&[StationDigest], &[Sighted]),
        rates: impl Fn(usize) -> [f32; 2],
    ) {
        let (slot_kept, kept) = (decay_factor(SLOT_HALF_LIFE), RECORD_HALF_LIVES.map(decay_factor));
        for (index, (station, (digest, sighted))) in
            self.stations.iter_mut().zip(digests.iter().zip(sighted)).enumerate()
        {
            let before = std::mem::replace(&mut station.margins, digest.last.map(|(last, _)| last.margins()));
            let Some(least) = digest.least.filter(|_| digest.watched > 0).map(|least| least.margins()) else {
                continue;
            };
            let (rates, mut hour) = (rates(index), Sums { hours: 1.0, ..Sums::default() });
            for (side, record) in station.sides.iter_mut().enumerate() {
                let (start, low) =
                    (before.map_or(0, |margins| margins[side]), f32::from(least[side]).min(AMPLE));
                let ran_out = f32::from(start > 0 && least[side] == 0);
                hour.sides[side] =
                    [sighted.out[side], ran_out, low, sighted.vans[side] - sighted.vans[1 - side]];
                for (remembered, hours) in record.lows.iter_mut().zip(LOW_MEMORIES) {
                    *remembered = low.min(*remembered + hours.recip());
                }
                if start > 0 {
                    let step = rates[side] / (1.0 + rates[side] + 0.5 * rates[1 - side]);
                    record.run_outs.record(kept[1], ran_out, step.powi(start.min(AMPLE as u16).into()));
                }
                let is_still = digest.still == digest.watched;
                record.unmoved = if is_still { record.unmoved + rates[side] } else { 0.0 };
            }
            self.slots[[slot, index]].add(slot_kept, &hour, 1.0);
            station.sums.iter_mut().zip(kept).for_each(|(sums, kept)| sums.add(kept, &hour, 1.0));
        }
    }

    /// A station's usual hour in a slot, by side. All is zero for one that has never been watched.
    pub fn usual(&self, slot: usize, station: usize) -> [Usual; 2] {
        let mut around = self.slots[[shifted(slot, -1), station]];
        around.add(1.0, &self.slots[[shifted(slot, 1), station]], 1.0);
        around.add(1.0, &self.stations[station].sums[1].mean(), SLOT_PRIOR);
        let mut own = self.slots[[slot, station]];
        own.add(1.0, &around.mean(), SLOT_PRIOR);
        own.usual()
    }

    /// By side.
    pub fn record(&self, station: usize) -> [Record; 2] {
        let Station { sums, sides, .. } = &self.stations[station];
        [0, 1].map(|side| Record {
            trust: sums[1].hours / (sums[1].hours + HALF_TRUSTED_HOURS),
            usual: sums.map(|sums| sums.usual()[side]),
            ..sides[side]
        })
    }
}

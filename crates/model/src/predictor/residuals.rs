//! Stage 2: how each station has run against its anchor, over several spans and cycles.

use serde::{Deserialize, Serialize};

use crate::{
    Covariates,
    anchor::{
        calendar::{self, PARTS},
        shares::{
            counts::{self, Table, Tally, cells, cells_mut, kept},
            state::Reading,
        },
    },
};

/// Which hours share a tally.
#[derive(Clone, Copy, Debug)]
pub enum Cycle {
    None,
    HourOfDay,
    PartOfWeek,
    HourOfWeek,
}

impl Cycle {
    fn cells(self) -> usize {
        match self {
            Self::None => 1,
            Self::HourOfDay => 24,
            Self::PartOfWeek => 7 * PARTS,
            Self::HourOfWeek => 7 * 24,
        }
    }

    fn cell(self, moment: &Covariates) -> usize {
        match self {
            Self::None => 0,
            Self::HourOfDay => calendar::hour(moment),
            Self::PartOfWeek => calendar::weekday(moment) * PARTS + calendar::part(moment),
            Self::HourOfWeek => calendar::weekday(moment) * 24 + calendar::hour(moment),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub cycle: Cycle,
    /// In hours of the tally's own.
    pub half_life: f32,
    /// In trips.
    pub prior: f32,
    /// The hours ahead over which it stops mattering.
    pub reach: f32,
}

const fn memory(cycle: Cycle, half_life: f32, prior: f32, reach: f32) -> Memory {
    Memory { cycle, half_life, prior, reach }
}

/// Not `MEMORIES.len()`: in a type, that makes a query cycle in optimised builds that are not incremental.
pub const MEMORY_COUNT: usize = 7;
pub const MEMORIES: [Memory; MEMORY_COUNT] = [
    memory(Cycle::None, 0.8, 2.0, 1.6),
    memory(Cycle::None, 5.0, 4.5, 10.0),
    memory(Cycle::None, 25.0, 6.5, 60.0),
    memory(Cycle::None, 120.0, 10.0, 800.0),
    memory(Cycle::HourOfDay, 2.0, 10.0, 200.0),
    memory(Cycle::PartOfWeek, 40.0, 25.0, 8000.0),
    memory(Cycle::HourOfWeek, 7.0, 9.0, 8000.0),
];

/// In hours.
const TRAIT_HALF_LIFE: f32 = 700.0;
const SENSITIVITY: usize = 0;
const BURSTINESS: usize = 1;
const TRAITS: usize = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Residuals {
    memories: [Table; MEMORY_COUNT],
    /// The sums of a regression on the system's swing; and absolute errors, against a Poisson's.
    traits: Table,
}

impl Residuals {
    pub fn new(stations: usize) -> Self {
        Self {
            memories: MEMORIES.map(|memory| Table::default((memory.cycle.cells(), stations))),
            traits: Table::default((TRAITS, stations)),
        }
    }

    pub fn rearranged(&self, columns: &[Option<usize>]) -> Self {
        Self {
            memories: self.memories.each_ref().map(|table| counts::rearranged(table, columns)),
            traits: counts::rearranged(&self.traits, columns),
        }
    }

    pub fn is_well_formed(&self, stations: usize) -> bool {
        let mut tables = self.memories.iter().zip(MEMORIES);
        tables.all(|(table, memory)| counts::is_well_formed(table, (memory.cycle.cells(), stations)))
            && counts::is_well_formed(&self.traits, (TRAITS, stations))
    }

    /// The tallies that bear on an hour: `[memory][station]`.
    pub fn recall(&self, moment: &Covariates) -> [&[Tally]; MEMORY_COUNT] {
        std::array::from_fn(|index| cells(&self.memories[index], MEMORIES[index].cycle.cell(moment)))
    }

    /// How much more than the others a station follows the system's swings.
    pub fn sensitivity(&self, station: usize) -> f32 {
        let sums = self.traits[[SENSITIVITY, station]];
        (sums.seen / (sums.expected + 40.0)).clamp(-1.0, 1.0)
    }

    /// How much more than a Poisson's its counts scatter.
    pub fn burstiness(&self, station: usize) -> f32 {
        self.traits[[BURSTINESS, station]].contrast(10.0)
    }

    /// `swing` is the log of the system's rate over its anchor.
    pub fn observe(&mut self, moment: &Covariates, reading: &Reading, swing: f32) {
        let rate = reading.rate();
        let hour: Vec<Tally> = (reading.counts.iter().zip(&reading.weights.in_slot))
            .map(
                |(&seen, weight)| {
                    if seen.is_nan() { Tally::default() } else { Tally { seen, expected: rate * weight } }
                },
            )
            .collect();
        for (table, memory) in self.memories.iter_mut().zip(MEMORIES) {
            let kept = kept(memory.half_life);
            for (tally, new) in cells_mut(table, memory.cycle.cell(moment)).iter_mut().zip(&hour) {
                tally.record(kept, new.seen, new.expected);
            }
        }
        let kept = kept(TRAIT_HALF_LIFE);
        for (sums, new) in cells_mut(&mut self.traits, SENSITIVITY).iter_mut().zip(&hour) {
            sums.record(kept, swing * (new.seen - new.expected), swing * swing * new.expected);
        }
        for (sums, new) in cells_mut(&mut self.traits, BURSTINESS).iter_mut().zip(&hour) {
            let scale = 1.0 / (1.0 + new.expected + 0.1 * new.expected.powi(2) + 0.3 * new.seen);
            let usual = 1.0 / (1.0 + 1.3 * new.expected + 0.1 * new.expected.powi(2));
            sums.record(kept, (new.seen - new.expected).powi(2) * scale, new.expected * usual);
        }
    }

    /// Fades each memory over hours without counts.
    pub fn age(&mut self, hours: f32) {
        for (table, memory) in self.memories.iter_mut().zip(MEMORIES) {
            let kept = (-hours / memory.reach).exp();
            if kept < 0.99 {
                table.mapv_inplace(|tally| tally.scaled(kept));
            }
        }
    }
}

//! Decayed sums of seen and expected trips: all that is remembered of a station.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// Keeps a decaying sum clear of subnormal numbers, which are slow.
const DUST: f32 = 1e-12;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub seen: f32,
    pub expected: f32,
}

impl Tally {
    pub fn record(&mut self, kept: f32, seen: f32, expected: f32) {
        *self = Self {
            seen: self.seen * kept + (seen + DUST),
            expected: self.expected * kept + (expected + DUST),
        };
    }

    pub fn plus(self, weight: f32, other: Tally) -> Tally {
        Self { seen: self.seen + weight * other.seen, expected: self.expected + weight * other.expected }
    }

    pub fn scaled(self, weight: f32) -> Tally {
        Self::default().plus(weight, self)
    }

    /// Seen over expected, drawn toward `parent` by `prior` trips' worth of evidence.
    pub fn ratio(self, prior: f32, parent: f32) -> f32 {
        (self.seen + prior) / (self.expected + prior / parent)
    }

    /// The squared deviations between seen and expected trips, for clumped counts whose rate is
    /// itself uncertain by the share `doubt`.
    pub fn discord(self, doubt: f32) -> f32 {
        const CLUMPING: f32 = 2.5;
        let middle = 0.5 * (self.seen + self.expected);
        (self.seen - self.expected).powi(2) / (CLUMPING * (middle + 1.0) + (doubt * middle).powi(2))
    }

    /// The same trips, against `factor` times the expectation.
    pub fn against(self, factor: f32) -> Tally {
        Self { expected: self.expected * factor, ..self }
    }

    /// Close to the log of the shrunk ratio, but within ±2, so that no count has unbounded influence.
    pub fn contrast(self, prior: f32) -> f32 {
        (self.seen - self.expected) / (0.5 * (self.seen + self.expected) + prior)
    }
}

/// The share of a sum that is kept at each step.
pub fn kept(half_life: f32) -> f32 {
    0.5f32.powf(1.0 / half_life)
}

/// `[cell, station]`
pub type Table = Array2<Tally>;

/// One cell's tallies, by station.
pub fn cells(table: &Table, cell: usize) -> &[Tally] {
    table.row(cell).to_slice().expect("tables are stored by rows")
}

pub fn cells_mut(table: &mut Table, cell: usize) -> &mut [Tally] {
    table.row_mut(cell).into_slice().expect("tables are stored by rows")
}

/// A table for other stations: `columns` gives each one's old column, if it has one.
pub fn rearranged<T: Copy + Default>(table: &Array2<T>, columns: &[Option<usize>]) -> Array2<T> {
    Array2::from_shape_fn((table.nrows(), columns.len()), |(cell, station)| {
        columns[station].map_or_else(T::default, |column| table[[cell, column]])
    })
}

pub fn is_well_formed(table: &Table, shape: (usize, usize)) -> bool {
    table.dim() == shape && table.iter().all(|tally| tally.seen.is_finite() && tally.expected.is_finite())
}

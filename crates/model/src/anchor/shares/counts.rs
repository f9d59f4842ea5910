//! Decayed sums of observed and expected trips: all that is remembered of a station.

use ndarray::Array2;

/// Keeps a decaying sum clear of subnormal numbers, which are slow.
const FLOOR: f32 = 1e-12;

/// Exponentially weighted sums of observed trips, and of those expected in the same hours.
#[derive(Clone, Copy, Debug, Default)]
pub struct DecayedCounts {
    pub observed: f32,
    pub expected: f32,
}

impl DecayedCounts {
    /// Whether both sums are finite, and neither is negative.
    pub fn is_valid(&self) -> bool {
        [self.observed, self.expected].iter().all(|sum| (0.0..=f32::MAX).contains(sum))
    }

    /// Multiplies both sums by `kept`, and adds an hour.
    pub fn record(&mut self, kept: f32, observed: f32, expected: f32) {
        *self = Self {
            observed: self.observed * kept + (observed + FLOOR),
            expected: self.expected * kept + (expected + FLOOR),
        };
    }

    pub fn plus(self, weight: f32, other: DecayedCounts) -> DecayedCounts {
        Self {
            observed: self.observed + weight * other.observed,
            expected: self.expected + weight * other.expected,
        }
    }

    pub fn scaled(self, weight: f32) -> DecayedCounts {
        Self::default().plus(weight, self)
    }

    /// Observed over expected, shrunk toward `parent` by `prior` trips' worth of evidence.
    pub fn shrunk_ratio(self, prior: f32, parent: f32) -> f32 {
        (self.observed + prior) / (self.expected + prior / parent)
    }

    /// The squared difference of the sums over its variance, for overdispersed counts whose rate is itself
    /// uncertain by the share `relative_error`.
    pub fn squared_pearson_residual(self, relative_error: f32) -> f32 {
        const OVERDISPERSION: f32 = 2.5;
        let middle = 0.5 * (self.observed + self.expected);
        (self.observed - self.expected).powi(2)
            / (OVERDISPERSION * (middle + 1.0) + (relative_error * middle).powi(2))
    }

    /// The same trips, against `factor` times the expectation.
    pub fn against(self, factor: f32) -> DecayedCounts {
        Self { expected: self.expected * factor, ..self }
    }

    /// Close to the log of the ratio shrunk by `prior` trips, but within ±2, so that no count has unbounded
    /// influence.
    pub fn bounded_log_ratio(self, prior: f32) -> f32 {
        (self.observed - self.expected) / (0.5 * (self.observed + self.expected) + prior)
    }
}

/// The share of a sum that is kept at each step, for a half-life in steps.
pub fn decay_factor(half_life: f32) -> f32 {
    0.5f32.powf(1.0 / half_life)
}

/// `[cell, station]`, where a cell is a slot or another set of hours.
pub type CountTable = Array2<DecayedCounts>;

/// One cell's sums, by station.
pub fn cells(table: &CountTable, cell: usize) -> &[DecayedCounts] {
    table.row(cell).to_slice().expect("tables are stored by rows")
}

pub fn cells_mut(table: &mut CountTable, cell: usize) -> &mut [DecayedCounts] {
    table.row_mut(cell).into_slice().expect("tables are stored by rows")
}

/// A table for other stations: `columns` gives each one's old column, if it has one.
pub fn reindexed<T: Copy + Default>(table: &Array2<T>, columns: &[Option<usize>]) -> Array2<T> {
    Array2::from_shape_fn((table.nrows(), columns.len()), |(cell, station)| {
        columns[station].map_or_else(T::default, |column| table[[cell, column]])
    })
}

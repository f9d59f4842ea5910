//! The dates at which seasonal tables are kept: each fortnight, from before a fit until a year after it.

use super::cycle::{YEAR, days_from};

pub const NODES: usize = 32;
const DAYS_APART: f64 = 14.0;
/// The days from the first node to the fit. The running anchor remembers about as far back.
const DAYS_BEFORE_FIT: i32 = 56;
/// A node learns only from days this much earlier. Later ones are this year's, which the running anchor knows.
const LEAST_AGE: f64 = 182.0;
/// The weight of a year against that of the year after it.
const YEARLY_WEIGHT: f64 = 0.7;

/// When a table's rows are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Nodes {
    /// The day of the fit's last counts, as days since 1970.
    pub fitted_on: i32,
}

impl Nodes {
    fn day(self, node: usize) -> f64 {
        f64::from(self.fitted_on) - f64::from(DAYS_BEFORE_FIT) + DAYS_APART * node as f64
    }

    /// The nodes that learn from `day`, each with its weight, by a normal kernel with a deviation of `width` days.
    pub fn learning_from(self, day: i32, width: f64) -> impl Iterator<Item = (usize, f32)> {
        (0..NODES).filter_map(move |node| {
            let (age, apart) =
                (self.day(node) - f64::from(day), days_from(self.day(node), day.into()) / width);
            let weight = (-0.5 * apart * apart).exp() * YEARLY_WEIGHT.powf(age / YEAR - 1.0);
            (age >= LEAST_AGE && apart.abs() < 2.5).then_some((node, weight as f32))
        })
    }

    /// The two nodes around a day, or around its date in their year, with weights that add up to one.
    pub fn around(self, day: f64) -> [(usize, f32); 2] {
        let (first, last) = (self.day(0), self.day(NODES - 1));
        let day =
            if (first..last).contains(&day) { day } else { last - YEAR + (day - last).rem_euclid(YEAR) };
        let along = (day - first) / DAYS_APART;
        let before = (along as usize).min(NODES - 2);
        let past = (along - before as f64) as f32;
        [(before, 1.0 - past), (before + 1, past)]
    }
}

/// A table's value between the nodes that `Nodes::around` gives.
pub fn interpolate(around: [(usize, f32); 2], value: impl Fn(usize) -> f32) -> f32 {
    around.iter().map(|&(node, weight)| weight * value(node)).sum()
}

//! A simulated city, for the demo, the tests and the benchmarks. Nothing in it is real.

mod city;
mod docks;

pub use city::{City, TIMEZONE};
pub use docks::Docks;

//! The yearly cycle: where the level, the day's shape and the stations' shares are headed in the weeks and months
//! after the last count. It is learnt from the years before the fit, and takes over from the running anchor as the
//! lead grows.

pub mod climate_normal;
pub mod cycle;
pub mod days;
pub mod dynamics;
pub mod filter;
pub mod fit;
pub mod nodes;
pub mod past;
pub mod reversion;
pub mod sample;
pub mod shape;
pub mod state;
pub mod stations;
#[cfg(test)]
mod tests;

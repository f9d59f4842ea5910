//! Reads and aggregates what is stored. Nothing here writes.

pub mod aggregates;
pub mod counts;
pub mod covariates;
pub mod panels;
mod presence;
mod revision;
pub mod season;
mod stations;

pub use presence::{FOUR_WEEKS, Presence};
pub use revision::{History, default_from};
pub use stations::Stations;

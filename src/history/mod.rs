//! Reads and aggregates what is stored. Nothing here writes.

pub mod aggregates;
pub mod closures;
pub mod counts;
pub mod covariates;
pub mod districts;
pub mod lost;
pub mod months;
pub mod panels;
mod presence;
mod revision;
pub mod screening;
pub mod season;
mod stations;
pub mod stock;
pub mod years;

pub use presence::{FOUR_WEEKS, Presence};
pub use revision::History;
pub use stations::Stations;

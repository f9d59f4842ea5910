//! The stations' shares of the system's total.

pub mod cleaned;
pub mod closures;
pub mod counts;
pub mod neighbours;
pub mod outliers;
pub mod profile;
pub mod state;
pub mod weights;

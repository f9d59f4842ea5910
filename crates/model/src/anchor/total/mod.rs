//! The system's total: a Kalman filter on its log rate, with Poisson counts and heavy-tailed shocks.

pub mod dynamics;
pub mod fallback;
pub mod filter;
pub mod fit;
pub mod kalman;
pub mod level_shift;
pub mod shut;
pub mod states;
#[cfg(test)]
mod tests;
pub mod weather;

//! What a feed of stock tells of riders: the trips behind its changes, the demand behind the trips, and how often
//! stations run out.

mod demand;
mod digest;
pub(crate) mod fit;
pub(crate) mod forecast;
mod habits;
mod inference;

pub(crate) mod risk;
mod scores;
mod sighted;
mod stall;
mod state;
#[cfg(test)]
mod tests;
pub(crate) mod trips;

pub use digest::{Digester, HourDigest, LONGEST_INTERVAL, Reading};
pub use risk::RiskSigns;
pub use scores::{RiskBand, RiskScorer, RiskScores};
pub use state::{FeedHour, FeedState, Shortage};

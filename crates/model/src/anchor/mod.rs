//! Stage 1, the anchor: the system's total, times each station's share of it.

pub mod calendar;
pub mod fit;
pub mod season;
pub mod shares;
pub mod total;

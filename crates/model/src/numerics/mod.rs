//! General numerical methods, which know nothing of bikes.

pub mod distribution;
pub mod random;
pub mod trees;

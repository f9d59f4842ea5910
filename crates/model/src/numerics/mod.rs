//! General numerical methods, which know nothing of bikes.

pub mod distribution;
pub(crate) mod glm;
pub mod random;
pub(crate) mod search;
pub mod trees;

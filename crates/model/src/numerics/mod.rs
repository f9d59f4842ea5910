//! General numerical methods, which know nothing of bikes.

pub(crate) mod distribution;
pub(crate) mod glm;
pub mod random;
pub(crate) mod search;
pub(crate) mod simd;
pub mod sinkhorn;
pub(crate) mod trees;

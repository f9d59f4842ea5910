//! Entropic optimal transport under squared distance, in memory linear in the points.

mod batches;
mod projection;
mod sinkhorn;
#[cfg(test)]
mod tests;

pub use batches::{Transported, transport};
pub use projection::Projection;
pub use sinkhorn::{Cloud, Plan, Solver};

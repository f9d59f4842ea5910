//! Entropic optimal transport under squared distance, in memory linear in the points.

mod cloud;
mod lbfgs;
mod projection;
mod solver;
#[cfg(test)]
mod tests;

pub use cloud::Cloud;
pub use projection::Projection;
pub use solver::{Plan, Solver};

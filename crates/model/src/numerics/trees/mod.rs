//! Regression trees on binned features: Poisson boosting, and the random forest.

mod bins;
mod boosting;
mod ensemble;
mod forest;
mod grow;
mod split;
#[cfg(test)]
mod tests;

pub use boosting::{Boosting, CountRows};
pub use ensemble::Ensemble;
pub use forest::Forest;

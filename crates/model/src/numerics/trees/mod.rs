//! Regression trees on binned features: Poisson boosting, and the random forest.

mod bins;
mod boosting;
mod ensemble;
mod forest;
mod grow;
mod split;
#[cfg(test)]
mod tests;

pub use bins::Bins;
pub use boosting::{Boosting, CountRows};
pub use ensemble::{Ensemble, Split, Tree};
pub use forest::Forest;

//! How good a model is: backtests, baselines, scores and reports.

pub(crate) mod backtest;
pub(crate) mod baseline;
pub(crate) mod comparison;
pub(crate) mod experiment;
pub(crate) mod forecaster;
pub mod report;
pub(crate) mod results;
pub(crate) mod scores;
mod test_window;

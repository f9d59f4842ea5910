//! Gen-ROTDA: the four stages, their distributions and their scores, as synchronous functions on arrays.

pub mod align;
mod artifacts;
mod backtest;
mod baseline;
mod data;
pub mod distribution;
mod error;
mod evaluation;
mod fitted;
mod full;
mod generator;
mod kernel;
mod paper;
pub mod random;
pub mod report;
mod scores;
mod settings;
pub mod stock;
#[cfg(test)]
mod tests;
pub mod transport;
pub mod trees;

pub use artifacts::Artifact;
pub use backtest::{held_out_baseline, held_out_scores};
pub use baseline::WeekAverage;
pub use data::{Dataset, FlowForecast, Moment, Outlook, Panel, Site};
pub use distribution::NegativeBinomial;
pub use error::{ModelError, Progress, portion, unwatched};
pub use evaluation::{Evaluation, Experiment, MethodScores, evaluate};
pub use fitted::{Model, Tracker, adapt};
pub use report::Report;
pub use scores::{Scorer, Scores};
pub use settings::{Method, Preset, Settings, Tuning};

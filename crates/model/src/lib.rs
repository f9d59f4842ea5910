//! Gen-ROTDA: the four stages, their distributions and their scores, as synchronous functions on arrays.

pub mod align;
mod anchor;
mod artifact;
mod data;
mod error;
mod evaluation;
mod fitted;
mod full;
mod generator;
pub mod numerics;
mod paper;
mod predictor;
mod settings;
pub mod stock;
#[cfg(test)]
mod tests;
mod transfer;
pub mod transport;

pub use artifact::Artifact;
pub use data::{Covariates, Dataset, FlowForecast, Forecast, Panel};
pub use error::{ModelError, Progress, portion, unwatched};
pub use evaluation::{
    backtest::{held_out_baseline, held_out_scores},
    baseline::WeekAverage,
    experiment::{Evaluation, Experiment, MethodScores, evaluate},
    report,
    report::Report,
    scores::{Scorer, Scores},
};
pub use fitted::{Model, ModelState, adapt};
pub use numerics::distribution::NegativeBinomial;
pub use settings::{Method, Preset, Settings, Tuning};

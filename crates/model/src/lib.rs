//! Gen-ROTDA: the four stages, their distributions and their scores, as synchronous functions on arrays.

mod anchor;
mod artifact;
mod data;
mod error;
mod evaluation;
mod fitted;
mod flow_forecast;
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
mod transport;

pub use artifact::Artifact;
pub use data::{Covariates, Dataset, FlowForecast, Forecast, Panel};
pub use error::{ModelError, Progress, portion, unwatched};
pub use evaluation::{
    backtest::{held_out_baseline, held_out_scores},
    baseline::WeekAverage,
    experiment::{Experiment, evaluate},
    report,
    report::Report,
    results::{Evaluation, MethodScores},
    scores::{Scorer, Scores},
};
pub use fitted::{Model, ModelState, adapt};
pub use numerics::distribution::NegativeBinomial;
pub use settings::{Method, Preset, Settings, Tuning};

//! Gen-ROTDA: the four stages, their distributions and their scores, as synchronous functions on arrays.

pub mod align;
mod data;
pub mod distribution;
mod error;
mod generator;
mod kernel;
pub mod random;
pub mod report;
mod settings;
pub mod transport;
pub mod trees;

pub use data::{Dataset, FlowForecast, Moment, Outlook, Panel, Site};
pub use distribution::NegativeBinomial;
pub use error::{ModelError, Progress, portion, unwatched};
pub use report::Report;
pub use settings::{Method, Preset, Settings, Tuning};

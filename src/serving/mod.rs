//! Champions, their running state, and the forecasts made from it.

pub mod basis;
pub mod bundle;
mod cache;
mod flows;
mod forecast;
mod forecaster;
mod model;
pub mod outlook;
mod registry;
mod state;
pub mod stock;

pub use forecast::{Measure, ServedForecast};
pub use forecaster::{ForecastQuery, Forecaster};
pub use model::StoredModel;
pub use registry::Registry;
pub use state::RunningState;

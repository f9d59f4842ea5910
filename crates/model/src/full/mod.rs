//! Preset `full`: assembles the four stages for counts, for all the data and for every horizon.
//! `docs/method.md` gives its equations.

mod fit;
pub(crate) mod forecast;
mod horizon;
pub(crate) mod model;
mod outlook;
mod replay;
pub(crate) mod state;
#[cfg(test)]
mod tests;

pub use self::{fit::fit, forecast::FullState, model::FullModel, outlook::PeriodForecast};

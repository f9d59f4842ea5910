//! Preset `paper`: the four stages as random forests on small samples of log counts, fitted one hour ahead.

mod bias;
mod calibration;
pub(crate) mod features;
mod fit;
mod lags;
pub(crate) mod model;
mod plain;
mod rows;
mod state;
#[cfg(test)]
mod tests;

pub(crate) use fit::fit;
pub use model::PaperModel;
pub use state::PaperState;

//! Stage 4, the predictor: corrects the anchor's shares, and gives each forecast its dispersion.

pub mod correction;
pub mod dispersion;
pub mod features;
pub mod flow;
pub mod regression;
pub mod residuals;
pub mod rows;
pub mod trees;

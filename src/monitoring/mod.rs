//! How the forecasts that were issued have fared, and whether it is time to re-adapt.

mod advice;
mod days;
mod issuing;
pub mod risks;
mod scoring;

pub use advice::{Advice, advise, pooled};
pub use days::{record, review};
pub use issuing::IssuedStation;

//! Champions and their running state in memory, and the stored history that feeds them.

pub mod almanac;
pub mod counts;
pub mod cursor;
pub mod history;
mod live;
pub mod monitoring;
pub mod roster;
pub mod stock;
mod view;

pub use live::Live;
pub use view::{Forecast, ForecastQuery, StoredModel, View, default_from};

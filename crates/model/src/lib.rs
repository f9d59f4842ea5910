//! Gen-ROTDA: the four stages, their distributions and their scores, as synchronous functions on arrays.
//!
//! | Stage | Module |
//! |---|---|
//! | 1. Anchor | `anchor`: the system's `total`, the stations' `shares` of it, and the `season` that moves both |
//! | 2. Generator | `generator` |
//! | 3. Trimmed transport | `transport` |
//! | 4. Predictor | `predictor` |
//!
//! `feed` infers trips and demand from a feed of stock, and `stock` follows a station's bikes. `full` assembles them all
//! into the default preset, by way of `transfer`. `paper` has the paper's own anchor and predictor. `artifact` stores both,
//! and `docs/method.md` in the repository gives the equations.
//!
//! # Example
//!
//! Adapt to a year in which three stations have become twice as busy, and forecast the next day.
//!
//! ```
//! use dockcast_domain::stations::Station;
//! use dockcast_model::{Covariates, Dataset, Method, Panel, Preset, Settings, Tuning, adapt, unwatched};
//! use ndarray::Array2;
//!
//! let covariates = |hour: i32| Covariates {
//!     hour,
//!     day: hour / 24,
//!     hour_of_day: (hour % 24) as u8,
//!     weekday: ((hour / 24 + 3) % 7) as u8,
//!     holiday: false,
//!     event: false,
//!     temperature_c: f32::NAN,
//!     precipitation_mm: f32::NAN,
//!     next_precipitation_mm: f32::NAN,
//! };
//! // By day, the stations have 1, 2 and 3 times `trips` an hour.
//! let week = |start: i32, trips: f32| Panel {
//!     covariates: (start..start + 168).map(covariates).collect(),
//!     departures: Array2::from_shape_fn((168, 3), |(hour, station)| {
//!         if (7..21).contains(&(hour % 24)) { trips * (1 + station) as f32 } else { 1.0 }
//!     }),
//!     arrivals: None,
//!     stock: Vec::new(),
//! };
//! let start = 20_000 * 24;
//! let dataset = Dataset {
//!     stations: ["a", "b", "c"].map(|id| Station { ids: vec![id.into()], ..Station::default() }).into(),
//!     source: Some(week(start - 52 * 168, 2.0)),
//!     lead_in: None,
//!     target: week(start, 4.0),
//!     years: Default::default(),
//! };
//!
//! let settings = Settings::new(Method::GenRotda, Preset::Full, 0, &Tuning::default())?;
//! let (model, _report) = adapt(&dataset, &settings, &unwatched)?;
//! let mut state = model.prior_state(&dataset.stations);
//! state.replay(&dataset.target);
//! let tomorrow: Vec<_> = (start + 168..start + 192).map(covariates).collect();
//! let forecast = state.forecast(&tomorrow, &[true; 3]);
//!
//! // At noon the third station has about this year's 12 trips, and not last year's 6.
//! assert!((forecast.departures.mean[[2, 12]] - 12.0).abs() < 2.0);
//! # Ok::<(), dockcast_model::ModelError>(())
//! ```

mod anchor;
mod artifact;
mod data;
mod error;
mod evaluation;
pub mod feed;
mod fitted;
mod flow_forecast;
mod full;
mod generator;
pub mod numerics;
mod opening_hours;
mod paper;
mod plausibility;
mod predictor;
mod settings;
#[cfg(test)]
mod simulated;
pub mod stock;
#[cfg(test)]
mod tests;
mod transfer;
mod transport;

pub use artifact::Artifact;
pub use data::{Covariates, Dataset, Demand, FlowForecast, Forecast, Panel, SystemHour, Years};
pub use error::{ModelError, Progress, portion, unwatched};
pub use evaluation::{
    backtest::held_out_days,
    baseline::WeekAverage,
    comparison::{Comparison, Outcome},
    experiment::{Experiment, evaluate},
    report,
    report::Report,
    results::{Evaluation, MethodScores},
    scores::{Scorer, Scores},
};
pub use fitted::{Model, ModelState, Season, adapt};
pub use full::PeriodForecast;
pub use numerics::distribution::NegativeBinomial;
pub use plausibility::{HourTotal, Implausibility, Implausible, find_implausible};
pub use settings::{Method, Preset, Settings, Tuning};

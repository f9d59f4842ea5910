//! Hourly bike-share demand forecasts, re-adapted each year with Gen-ROTDA.
//!
//! `docs/architecture.md` shows how the modules fit together.

#![expect(missing_docs, reason = "only the binary, the tests and the benchmarks use this library")]

pub mod api;
pub mod cli;
pub mod compute;
pub mod error;
pub mod history;
pub mod http;
pub mod imports;
pub mod jobs;
pub mod monitoring;
pub mod server;
pub mod serving;
pub mod simulate;
pub mod store;

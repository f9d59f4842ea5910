//! The service as its users meet it: over HTTP, on a real PostgreSQL.

mod adaptations;
mod command_line;
mod feeds;
mod forecasts;
mod lifecycle;
mod monitoring;
mod openapi;
mod real_data;
mod records;
mod stations;
mod stock;
mod support;
mod trips;

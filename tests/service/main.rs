//! The service as its users meet it: over HTTP, on a real PostgreSQL.

mod access;
mod adaptations;
mod command_line;
mod embedded;
mod examples;
mod faults;
mod feeds;
mod forecasts;
mod lifecycle;
mod limits;
mod monitoring;
mod openapi;
mod operating;
mod real_data;
mod records;
mod servers;
mod stations;
mod stock;
mod stored;
mod support;
mod trips;

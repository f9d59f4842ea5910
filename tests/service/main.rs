//! The service as its users meet it: over HTTP, on a real PostgreSQL.

mod access;
mod adaptations;
mod backups;
mod basis;
mod closures;
mod command_line;
mod contests;
mod embedded;
mod examples;
mod faults;
mod feed_demo;
mod feed_publishers;
mod feeds;
mod forecasts;
mod implausible;
mod lifecycle;
mod limits;
mod live;
mod monitoring;
mod openapi;
mod operating;
mod outlook;
mod records;
mod servers;
mod stations;
mod status;
mod stock;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod trips;
mod undo;

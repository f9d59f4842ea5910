//! Work that runs in the background: queued jobs, schedules and feeds.

pub mod adaptation;
mod dataset;
pub mod evaluation;
pub mod feeds;
mod queue;
mod status;
pub mod upkeep;
mod windows;
pub mod worker;

pub use queue::Origin;

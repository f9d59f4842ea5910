//! The stations that files name: in lists of their own, and in rows of trips and records.

pub mod columns;
pub mod dates;
pub mod list;
pub mod sightings;
mod token;

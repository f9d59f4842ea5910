//! Which ids and names are one station.
//!
//! Each id has a [`StationRow`], and counts are stored by row. Rows that are linked make one [`Station`]. A merge
//! only links rows, so undoing it loses nothing.

mod area;
mod error;
mod evidence;
mod links;
mod names;
mod resolve;
mod row;
mod sighting;
mod station;
#[cfg(test)]
mod tests;

pub use area::in_area;
pub use error::{MOST_STATIONS, StationError, check_count};
pub use links::{merge, unmerge};
pub use resolve::{Resolution, resolve};
pub use row::StationRow;
pub use sighting::Sighting;
pub use station::{Station, from_rows};

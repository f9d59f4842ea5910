//! Which ids and names are one station.
//!
//! Each id has a [`StationRow`], and counts are stored by row. Rows that are linked make one [`Station`]. A merge
//! only links rows, so undoing it loses nothing. The rows follow from the uploads and the operator's decisions, in
//! order, so a [`Replay`] of all but one upload gives them as if it had never come.

mod area;
mod changes;
mod editions;
mod error;
mod evidence;
mod links;
mod names;
mod recall;
mod register;
mod replay;
mod resolve;
mod row;
mod sighting;
mod station;
#[cfg(test)]
mod tests;
mod vicinity;

pub use area::in_area;
pub use changes::describe_changes;
pub use editions::{ListDates, later_date};
pub use error::{MOST_STATIONS, StationError, check_count};
pub use recall::{Remembered, recall};
pub use register::{Decision, Register, Use};
pub use replay::{Replay, Replayed};
pub use resolve::{Resolution, resolve};
pub use row::StationRow;
pub use sighting::Sighting;
pub use station::{Station, from_rows, listed_ids};
pub use vicinity::check_vicinity;

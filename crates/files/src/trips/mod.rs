//! Operators' trip files.

mod coverage;
mod days;
mod fingerprint;
mod layout;
mod options;
mod read;
mod rows;
mod trip;
mod vocabulary;

pub use coverage::Complete;
pub(crate) use layout::Layout;
pub use options::TripOptions;
pub use read::{Trips, read_trips};
pub use trip::Trip;

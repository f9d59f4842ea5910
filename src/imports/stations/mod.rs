//! A system's stations follow from a journal: the sightings of its imports and feeds, and the operator's decisions.
//!
//! A new entry is applied to the stored rows. An undo replays the others from a checkpoint.

mod append;
mod named;
mod packed;
mod rederive;
mod unjournalled;

pub use append::{decide, identify, take_feed, take_list};
pub use named::Named;
pub use rederive::rederive;
pub use unjournalled::uses_of;

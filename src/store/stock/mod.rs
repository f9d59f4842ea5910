//! Bikes and docks, as polls of a feed and uploaded histories report them.
//!
//! Polls are the record. Each hour's digest, and each station's last report, follow from them and are cached by hour.

mod dockless;
mod hours;
mod ids;
mod latest;
mod packed;
mod polls;
mod reading;
mod summary;
mod writing;

pub use dockless::{dockless, mark_dockless};
pub(super) use hours::follow_zone;
pub use hours::{polled_hours, summarise_all};
pub use ids::feed_ids;
pub use latest::DocksSeen;
pub use packed::Poll;
pub use polls::{Batch, Polls};
pub use reading::{LastHeard, PastReport, Stock, as_of, digests, history, latest};
pub use writing::{add, prune, record, remove};

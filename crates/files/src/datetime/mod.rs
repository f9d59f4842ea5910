//! From a row's date and time cells to an instant.

mod columns;
mod format;
mod parse;
mod reader;

pub use columns::TimeColumns;
pub use format::DateFormat;
pub use parse::DateOrder;
pub use reader::{ClockChange, TimeReader, ZonedTime, note_clock_changes, require_times_of_day};

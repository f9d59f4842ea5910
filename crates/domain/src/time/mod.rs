//! Hours as numbers, a system's local clock, and times as callers write and read them.

mod clock;
mod hours;
mod rfc3339;
mod spans;

pub use clock::Clock;
pub use hours::{ACCEPTED, DAY, Hour, Span, WEEK, date_of_day, day_number, hull};
pub use rfc3339::{InvalidTime, LocalTime, Window, WindowRequest};
pub use spans::Spans;

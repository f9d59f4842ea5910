//! What one poll shows of one station, whether it comes from a feed or from a file.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

/// A station's report, in the small form in which they are handled by the million.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StockReport {
    /// The Unix time at which it reported, which is never after the poll. `None` if it never has.
    pub reported: Option<NonZeroU32>,
    /// Whether `reported` is the station's own word. Otherwise the time at which it was seen stands in for it.
    pub own_time: bool,
    /// Vehicles available for rent, if there was a number that can be true.
    pub bikes: Option<u16>,
    /// Its free docks.
    pub docks: Docks,
    /// Whether it is on the street.
    pub installed: bool,
    /// Whether it lets bikes be taken.
    pub renting: bool,
    /// Whether it takes bikes back.
    pub returning: bool,
}

/// What a report says about free docks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Docks {
    /// Their number.
    Free(u16),
    /// Nothing, which GBFS allows only where the room is unlimited.
    Uncounted,
    /// A value that cannot be true.
    Unreadable,
}

impl Docks {
    /// Their number, if it is known.
    pub fn free(self) -> Option<u16> {
        if let Self::Free(free) = self { Some(free) } else { None }
    }
}

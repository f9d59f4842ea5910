//! What an upload says about a station.

use crate::{place::Position, time::Span};

/// A station as one upload shows it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sighting {
    /// The operator's id.
    pub id: Option<String>,
    /// The name, as written.
    pub name: Option<String>,
    /// Where it stands.
    pub position: Option<Position>,
    /// Its number of docks.
    pub capacity: Option<u32>,
    /// A feed's second id for it, which trip files often use.
    pub short_name: Option<String>,
    /// The year, month or day that its station list is from, where that is known.
    pub listed: Option<Span>,
    /// From its first to its last hour of any use. Station lists have none.
    pub seen: Option<Span>,
    /// From the first to the last hour in which a trip left it or a record names it.
    pub departed: Option<Span>,
}

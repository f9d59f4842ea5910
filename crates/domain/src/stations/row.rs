//! What is stored about each id or name.

use super::editions::ListDates;
use crate::{place::Position, time::Span};

/// One id or name in a system. A system's rows are in the order in which they were first named.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StationRow {
    /// The operator's id, or the name where there is none. An id that came back elsewhere has two rows.
    pub id: String,
    /// Whether `id` is an operator's id, and not a name.
    pub has_id: bool,
    /// The latest name.
    pub name: Option<String>,
    /// The latest position.
    pub position: Option<Position>,
    /// The number of docks.
    pub capacity: Option<u32>,
    /// The dates of the station lists that gave those three.
    pub listed: ListDates,
    /// From its first to its last hour of any use.
    pub seen: Option<Span>,
    /// From the first to the last hour in which a trip left it or a record names it.
    pub departed: Option<Span>,
    /// The index of the row that it is linked to. Links form a forest, never a cycle.
    pub merged_into: Option<u32>,
    /// Why it is linked, in words for the operator.
    pub merge_reason: Option<String>,
    /// The operator undid its merge, so it joins no known station again unless asked.
    pub kept_apart: bool,
    /// The indexes of the rows that the operator merged its station into. While it has any, the station is not
    /// listed under it.
    pub yields_to: Vec<u32>,
}

//! Pages of listings.

/// A page of a listing that runs from newest to oldest.
#[derive(Clone, Copy, Default)]
pub struct Newest {
    pub before_id: Option<i64>,
    /// `None` is all.
    pub limit: Option<i64>,
}

//! Delimited text, as it comes out of an upload.

use std::io::Read;

pub type Stream<'a> = Box<dyn Read + Send + 'a>;

/// Delimited text, with what is known of where it came from.
pub struct Text<'a> {
    /// Its path within the upload; empty for the upload itself.
    pub name: String,
    pub stream: Stream<'a>,
    pub origin: Origin,
}

pub enum Origin {
    Delimited,
    Sheet,
    /// With the document's members beside its rows, by folded name.
    Json(Vec<(String, String)>),
}

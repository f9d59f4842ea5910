//! The bytes that a reader is given.

/// A request's body. Its kind (zip, gzip, xlsx, JSON, delimited text) is told by its content.
#[derive(Debug)]
pub enum Upload {
    /// A body that is held in memory.
    Memory(bytes::Bytes),
    /// A body that was written to a temporary file.
    Spooled(tempfile::NamedTempFile),
}

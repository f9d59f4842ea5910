//! Values that several GBFS documents have.

use crate::{
    error::Result,
    table::{Header, Row, cell},
};

/// For a feed that does not say how long it stays fresh.
pub const USUAL_TTL_SECONDS: u64 = 60;

/// Reads a flag, which GBFS 1 writes as 0 or 1.
pub fn flag(row: &Row, column: Option<usize>) -> Result<Option<bool>> {
    match row.value(column).map(<[u8]>::to_ascii_lowercase).as_deref() {
        None => Ok(None),
        Some(b"1" | b"1.0" | b"true") => Ok(Some(true)),
        Some(b"0" | b"0.0" | b"false") => Ok(Some(false)),
        Some(_) => Err(row.fault(column.unwrap_or(0), "is not true or false")),
    }
}

pub fn ttl_seconds(text: Option<&str>) -> u64 {
    text.and_then(|text| cell::decimal(text.as_bytes())).map_or(USUAL_TTL_SECONDS, |seconds| seconds as u64)
}

/// Whether a table stands in a GBFS document.
pub fn is_feed(header: &Header) -> bool {
    header.detail("ttl").or(header.detail("lastupdated")).is_some()
}

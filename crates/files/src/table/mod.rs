//! One reader for every kind of table. Archives are unpacked, and sheets and JSON are rewritten as
//! delimited text, so that all rows take one path.

pub mod cell;
mod encoding;
mod find;
mod header;
mod json;
mod left_out;
mod row;
mod rows;
mod sheet;
mod source;
mod split;
mod unpack;
mod unreadable;

pub use find::{read_tables, recognised_headers, require_rows};
pub use header::Header;
pub use left_out::LeftOut;
pub use row::Row;
pub use rows::Table;
pub use unreadable::require_readable;

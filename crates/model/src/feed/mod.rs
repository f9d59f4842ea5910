//! What a feed of stock tells of riders.

mod digest;

pub use digest::{Digester, HourDigest, LONGEST_INTERVAL, Reading};

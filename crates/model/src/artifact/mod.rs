//! A model's stored form: three checksummed parts, named `anchor`, `generator-transport` and `predictor`.
//!
//! # Format 2
//!
//! A part is a map from names to entries, in order of name, in postcard's encoding. An entry is a list of rows
//! of `f32`, `f64`, `i32`, `u8` or text, and every list has its length stored. No live struct is serialised.
//!
//! | Entry | Rows |
//! |---|---|
//! | `preset`, `flows` | In every part: the preset's name, and `departures` with or without `arrivals` |
//! | `stations/ids`, `stations/positions` | One for each station. An unknown position is an empty row |
//! | `departures/total/blocks`, `…/mean`, `…/covariance` | The filter's blocks by name, a row of means for each, and the covariance of them all |
//! | `departures/shares/slots`, and the other tables | One for each cell, with every station's observed and expected trips |
//! | `seasons/…`, `departures/seasons/…` | The yearly cycle. A model without `seasons/scales` has none |
//! | `risks/…`, `departures/stock/…` | What was learnt from a feed. A model without them has the priors |
//! | `departures/correction/features` | The names of the features that the coefficients and the trees refer to |
//!
//! `full.rs`, `seasons.rs`, `feed.rs`, `paper.rs` and `learners.rs` name every entry, once for both writing and reading.
//!
//! # How to grow it
//!
//! A model is read by overwriting a neutral one, so whatever a stored model lacks keeps its neutral value.
//!
//! - **A setting or a table:** store it under a new name, and let its default change no forecast.
//! - **States of the filter:** add a block to `BLOCKS`, or states to the end of a block. Older models get them at
//!   their prior, uncorrelated with the rest. A prior mean of zero leaves their expected log rate as it was.
//! - **A feature:** add its name anywhere. Older models give it no coefficient and no split.
//!
//! None of these needs a new format version. A release refuses a name that it does not know, rather than forecast
//! without it. Never rename an entry or change its meaning: for that, raise the version and add a migration from
//! the older entries to the newer, as `format1.rs` is.

mod archive;
mod feed;
mod format1;
mod full;
mod learners;
mod paper;
mod parts;
mod record;
mod seasons;
#[cfg(test)]
mod tests;

pub use parts::Artifact;

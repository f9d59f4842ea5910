//! Stage 3: trimmed optimal transport of the source's rows, from where the generator has put them.

mod align;
mod batches;
#[cfg(test)]
mod tests;

pub use align::{Alignment, Domains, Mapping, align};
pub use batches::Transported;

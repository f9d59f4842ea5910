//! Stage 2: the generator `G(T) = T + h(T)`, a small network that moves source rows toward the target.

mod loss;
mod mmd;
mod network;
mod rows;
#[cfg(test)]
mod tests;
mod training;

pub use mmd::mmd;
pub use network::Generator;
pub use rows::TrainingRows;
pub use training::{STEPS, train};

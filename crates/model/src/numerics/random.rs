//! Seeded randomness.

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

/// A named algorithm, so that a seed means the same on every platform.
pub type Random = Xoshiro256PlusPlus;

/// A stream for one purpose, so that one stage's draws never shift another's.
pub fn stream(seed: u64, purpose: &str) -> Random {
    let mix = |state: u64, byte: u8| state.wrapping_mul(0x0100_0000_01b3) ^ u64::from(byte);
    Random::seed_from_u64(purpose.bytes().fold(seed, mix))
}

/// Up to `amount` different numbers below `len`, in random order.
pub(crate) fn sample(random: &mut Random, len: usize, amount: usize) -> Vec<usize> {
    rand::seq::index::sample(random, len, amount.min(len)).into_vec()
}

/// Rows of independent normal features, with a standard deviation of 1.
#[cfg(test)]
pub(crate) fn normal_rows(seed: u64, shape: (usize, usize), mean: f32) -> ndarray::Array2<f32> {
    use rand::RngExt;
    let mut random = stream(seed, "normal rows");
    ndarray::Array2::from_shape_simple_fn(shape, || {
        mean + random.sample::<f32, _>(rand_distr::StandardNormal)
    })
}

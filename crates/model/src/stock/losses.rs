//! The riders who would be turned away, for every starting stock at once.

use super::riders::RiderProcess;

/// Expected lost riders for each starting stock, worked backwards from the end. Unless `can_fill`, `capacity` is only
/// where the chain is cut off, and no rider is lost there.
pub fn losses_by_start(capacity: usize, can_fill: bool, periods: &[RiderProcess]) -> Vec<f32> {
    let [mut after, mut sum, mut next] = [(); 3].map(|()| vec![0.0_f32; capacity + 1]);
    for riders in periods.iter().rev().flat_map(|riders| std::iter::repeat_n(riders, riders.slices)) {
        sum.fill(0.0);
        // Horner's rule, over the number of riders.
        for &(exactly, more) in riders.counts.iter().rev() {
            for ((next, around), after) in next[1..capacity].iter_mut().zip(sum.windows(3)).zip(&after[1..]) {
                *next = exactly * after + riders.takes * around[0] + riders.brings * around[2];
            }
            next[0] = exactly * after[0] + riders.takes * (more + sum[0]) + riders.brings * sum[1];
            next[capacity] = exactly * after[capacity]
                + riders.takes * sum[capacity - 1]
                + riders.brings * (f32::from(can_fill) * more + sum[capacity]);
            std::mem::swap(&mut sum, &mut next);
        }
        std::mem::swap(&mut after, &mut sum);
    }
    after
}

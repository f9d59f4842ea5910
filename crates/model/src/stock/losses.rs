//! The riders who would be turned away, for every starting stock at once.

use super::riders::RiderProcess;

/// Expected lost riders for each starting stock, worked backwards from the end.
pub fn losses_by_start(capacity: usize, hours: &[RiderProcess]) -> Vec<f32> {
    let [mut after, mut sum, mut next] = [(); 3].map(|()| vec![0.0_f32; capacity + 1]);
    for hour in hours.iter().rev().flat_map(|hour| std::iter::repeat_n(hour, hour.slices)) {
        sum.fill(0.0);
        // Horner's rule, over the number of riders.
        for &(exactly, more) in hour.counts.iter().rev() {
            for ((next, around), after) in next[1..capacity].iter_mut().zip(sum.windows(3)).zip(&after[1..]) {
                *next = exactly * after + hour.takes * around[0] + hour.brings * around[2];
            }
            next[0] = exactly * after[0] + hour.takes * (more + sum[0]) + hour.brings * sum[1];
            next[capacity] = exactly * after[capacity]
                + hour.takes * sum[capacity - 1]
                + hour.brings * (more + sum[capacity]);
            std::mem::swap(&mut sum, &mut next);
        }
        std::mem::swap(&mut after, &mut sum);
    }
    after
}

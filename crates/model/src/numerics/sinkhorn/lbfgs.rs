//! The direction of ascent on the dual: L-BFGS, with Sinkhorn's step as its preconditioner.

use std::{collections::VecDeque, f64::consts::LN_2};

use ndarray::{Array1, Zip};

/// The most that a potential moves between sweeps, in bits. Rows that summed to 1 before therefore
/// neither overflow nor vanish.
pub const LONGEST_STEP: f64 = 30.0;
/// The most that Sinkhorn's step is lengthened by.
const MOST_STRETCH: f64 = 4.0;

/// An earlier step, and the change in the columns' mass that it caused.
pub struct Remembered {
    pub step: Array1<f64>,
    pub change: Array1<f64>,
    pub curvature: f64,
}

/// L-BFGS's two loops, newest step first. With no memory, this is Sinkhorn's `log2(wanted / actual)`.
pub fn direction(wanted: &Array1<f64>, actual: &Array1<f64>, memory: &VecDeque<Remembered>) -> Array1<f64> {
    let mut direction = wanted - actual;
    let mut shares = Vec::with_capacity(memory.len());
    for past in memory {
        let share = past.step.dot(&direction) / past.curvature;
        direction.scaled_add(-share, &past.change);
        shares.push(share);
    }
    let response = Zip::from(wanted).and(actual).map_collect(|&wanted, &actual| {
        if wanted == 0.0 {
            0.0
        } else if (wanted - actual).abs() < 0.01 * wanted {
            1.0 / (wanted.midpoint(actual) * LN_2)
        } else {
            (wanted / actual).log2().clamp(-LONGEST_STEP, LONGEST_STEP) / (wanted - actual)
        }
    });
    // Sinkhorn's step falls short, since the rows push back. The last step shows by how much.
    let shortfall =
        memory.front().map_or(1.0, |last| last.curvature / last.change.dot(&(&response * &last.change)));
    direction *= &(response * shortfall.clamp(1.0, MOST_STRETCH));
    for (past, share) in memory.iter().zip(shares).rev() {
        let correction = share - past.change.dot(&direction) / past.curvature;
        direction.scaled_add(correction, &past.step);
    }
    direction
}

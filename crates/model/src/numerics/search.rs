//! Fits a few positive settings to a loss, without straying from their defaults unless it pays.

/// One setting, or several that move together: multiplies it by a factor.
pub type Knob<T> = fn(&mut T, f64);

/// The distance, in log units, at which a knob is probed.
const PROBE: f64 = 0.5;
const LONGEST_MOVE: f64 = 1.5;

/// Minimises `loss + stiffness * Σ log(factor)²` by one parabolic step along each knob.
pub fn refine<T: Clone>(defaults: T, knobs: &[Knob<T>], stiffness: f64, loss: impl Fn(&T) -> f64) -> T {
    let mut least = loss(&defaults);
    let mut best = defaults;
    for knob in knobs {
        let turned = |step: f64| {
            let mut candidate = best.clone();
            knob(&mut candidate, step.exp());
            candidate
        };
        let [down, up] = [-PROBE, PROBE].map(|step| loss(&turned(step)));
        let slope = (up - down) / (2.0 * PROBE);
        let curvature = ((up + down - 2.0 * least) / PROBE.powi(2)).max(0.0);
        let step = (-slope / (curvature + 2.0 * stiffness)).clamp(-LONGEST_MOVE, LONGEST_MOVE);
        if step.abs() > 0.05 {
            let candidate = turned(step);
            let reached = loss(&candidate);
            if reached + stiffness * step * step < least {
                (best, least) = (candidate, reached);
            }
        }
    }
    best
}

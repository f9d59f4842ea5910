//! Fits a few positive settings to a loss, without straying from their defaults unless it pays.

/// Multiplies one setting, or several that move together, by a factor.
pub type Scaling<T> = fn(&mut T, f64);

/// The distance, in log units, at which the loss is probed on each side of a setting.
const PROBE: f64 = 0.5;
/// The furthest that a setting moves, in log units.
const LONGEST_MOVE: f64 = 1.5;

/// Minimises `loss + ridge_penalty * Σ log(factor)²` by one parabolic step along each scaling.
pub fn coordinate_search<T: Clone>(
    defaults: T,
    scalings: &[Scaling<T>],
    ridge_penalty: f64,
    loss: impl Fn(&T) -> f64,
) -> T {
    let mut least = loss(&defaults);
    let mut best = defaults;
    for scaling in scalings {
        let turned = |step: f64| {
            let mut candidate = best.clone();
            scaling(&mut candidate, step.exp());
            candidate
        };
        let [down, up] = [-PROBE, PROBE].map(|step| loss(&turned(step)));
        let slope = (up - down) / (2.0 * PROBE);
        let curvature = ((up + down - 2.0 * least) / PROBE.powi(2)).max(0.0);
        let step = (-slope / (curvature + 2.0 * ridge_penalty)).clamp(-LONGEST_MOVE, LONGEST_MOVE);
        if step.abs() > 0.05 {
            let candidate = turned(step);
            let reached = loss(&candidate);
            if reached + ridge_penalty * step * step < least {
                (best, least) = (candidate, reached);
            }
        }
    }
    best
}

//! The negative binomial: a count's distribution around its forecast mean.

/// Up to this mean, probabilities are summed exactly. Above it, a gamma curve stands in for them.
const LARGEST_EXACT_MEAN: f64 = 300.0;
pub const LEAST_DISPERSION: f32 = 0.02;
/// At this dispersion, the distribution is as good as Poisson.
pub const MOST_DISPERSION: f32 = 1e6;
/// The tail beyond this probability is never walked.
const TAIL: f64 = 1e-7;

/// The distribution of a count, with variance `mean + mean² / dispersion`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NegativeBinomial {
    /// The expected count.
    pub mean: f32,
    /// The shape parameter, also called the size: the larger it is, the nearer the count is to Poisson.
    pub dispersion: f32,
}

impl NegativeBinomial {
    /// For each level, the smallest count whose cumulative probability reaches it.
    pub fn quantiles(self, ascending_levels: &[f32], out: &mut [u32]) {
        let levels = ascending_levels.iter().map(|&level| f64::from(level).clamp(TAIL, 1.0 - TAIL));
        match self.form() {
            Form::Exact(mut walk) => {
                for (level, quantile) in levels.zip(out) {
                    while walk.cumulative < level {
                        walk.step();
                    }
                    *quantile = walk.count as u32;
                }
            }
            Form::Smooth(curve) => {
                for (level, quantile) in levels.zip(out) {
                    *quantile = curve.quantile(level).round() as u32;
                }
            }
        }
    }

    /// The probabilities of less than `count`, and of at most `count`.
    pub fn probabilities_around(self, count: f32) -> [f64; 2] {
        let count = f64::from(count);
        match self.form() {
            Form::Exact(mut walk) => {
                while walk.count < count && walk.cumulative < 1.0 - TAIL {
                    walk.step();
                }
                [walk.cumulative - if walk.count < count { 0.0 } else { walk.probability }, walk.cumulative]
            }
            Form::Smooth(curve) => [count - 0.5, count + 0.5].map(|edge| curve.cumulative(edge)),
        }
    }

    fn form(self) -> Form {
        let mean = if self.mean > 0.0 { f64::from(self.mean.min(1e9)) } else { 0.0 };
        let dispersion = if self.dispersion < MOST_DISPERSION { self.dispersion } else { MOST_DISPERSION };
        let dispersion = f64::from(dispersion.max(LEAST_DISPERSION));
        let excess = mean / dispersion;
        if mean <= LARGEST_EXACT_MEAN {
            let probability = (-dispersion * excess.ln_1p()).exp();
            let ratio = excess / (1.0 + excess);
            return Form::Exact(Walk { dispersion, ratio, count: 0.0, probability, cumulative: probability });
        }
        let deviation = (mean * (1.0 + excess)).sqrt();
        let skewness = (1.0 + 2.0 * excess) / deviation;
        let shifted_mean = 2.0 * deviation / skewness;
        Form::Smooth(ShiftedGamma {
            start: mean - shifted_mean,
            shifted_mean,
            root_deviation: skewness / 6.0,
        })
    }
}

enum Form {
    Exact(Walk),
    Smooth(ShiftedGamma),
}

/// Goes up the counts from zero, by the recurrence between their probabilities.
struct Walk {
    dispersion: f64,
    ratio: f64,
    count: f64,
    probability: f64,
    cumulative: f64,
}

impl Walk {
    fn step(&mut self) {
        self.probability *= self.ratio * (self.count + self.dispersion) / (self.count + 1.0);
        self.cumulative += self.probability;
        self.count += 1.0;
    }
}

/// The gamma with the same first three moments. Its cube root is nearly normal (Wilson and Hilferty).
struct ShiftedGamma {
    start: f64,
    /// From the start to the mean.
    shifted_mean: f64,
    /// The standard deviation of the cube root.
    root_deviation: f64,
}

impl ShiftedGamma {
    fn quantile(&self, level: f64) -> f64 {
        let normal = distrs::Normal::ppf(level, 0.0, 1.0);
        self.start
            + self.shifted_mean
                * (1.0 - self.root_deviation.powi(2) + normal * self.root_deviation).max(0.0).powi(3)
    }

    fn cumulative(&self, value: f64) -> f64 {
        let root = ((value - self.start) / self.shifted_mean).cbrt();
        distrs::Normal::cdf(root, 1.0 - self.root_deviation.powi(2), self.root_deviation)
    }
}

/// The dispersion that explains `(actual, forecast mean)` pairs: a moment estimate, each pair weighted
/// by the inverse of its squared variance, so that a few busy hours do not decide it.
pub fn fit_dispersion(pairs: impl Iterator<Item = (f32, f32)> + Clone) -> f32 {
    let refine = |inverse: f64, _| {
        let (mut excess, mut scale) = (0.0, 0.0);
        for (actual, mean) in pairs.clone().map(|(actual, mean)| (f64::from(actual), f64::from(mean))) {
            let weight = (1.0 + inverse * mean).powi(-2);
            excess += weight * ((actual - mean).powi(2) - actual);
            scale += weight * mean * mean;
        }
        // One pair's worth of belief in a dispersion of 2 decides where there is no evidence.
        ((excess + 0.5) / (scale + 1.0)).clamp(1e-3, 10.0)
    };
    (0..4).fold(0.5, refine).recip() as f32
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::{Gamma, Poisson};

    use super::*;
    use crate::numerics::random::stream;

    fn quantiles(mean: f32, dispersion: f32) -> [u32; 3] {
        let mut out = [0; 3];
        NegativeBinomial { mean, dispersion }.quantiles(&[0.1, 0.5, 0.9], &mut out);
        out
    }

    #[test]
    fn quantiles_match_scipy() {
        assert_eq!(quantiles(4.0, 2.0), [0, 3, 9]);
        assert_eq!(quantiles(0.0, 2.0), [0, 0, 0]);
        for (mean, dispersion, exact) in [
            (250.0, 5.0, [120, 233, 401]),
            (400.0, 10000.0, [374, 400, 426]),
            (5000.0, 8.0, [2908, 4793, 7359]),
            (1000000.0, 30.0, [774311, 988911, 1239954]),
        ] {
            for (ours, exact) in quantiles(mean, dispersion).into_iter().zip::<[u32; 3]>(exact) {
                assert!(ours.abs_diff(exact) <= exact / 100, "{ours} for {exact}");
            }
        }
    }

    #[test]
    fn any_parameters_give_ordered_quantiles_and_probabilities() {
        let odd = [f32::NAN, -1.0, 0.0, 1e-30, 299.0, 301.0, 1e6, f32::INFINITY];
        for (mean, dispersion) in odd.into_iter().flat_map(|mean| odd.map(|dispersion| (mean, dispersion))) {
            assert!(quantiles(mean, dispersion).is_sorted());
            let [below, up_to] = NegativeBinomial { mean, dispersion }.probabilities_around(1e9);
            assert!(below <= up_to && up_to < 1.001);
        }
    }

    #[test]
    fn the_dispersion_of_simulated_counts_is_recovered() {
        let mut random = stream(0, "counts");
        let draw = |index| {
            let mean = 0.2 + (index % 10) as f32;
            let rate = random.sample(Gamma::new(3.0, mean / 3.0).unwrap());
            (random.sample(Poisson::new(rate).unwrap()), mean)
        };
        let pairs: Vec<(f32, f32)> = (0..20_000).map(draw).collect();
        assert!((fit_dispersion(pairs.into_iter()) - 3.0).abs() < 0.2);
    }
}

//! The Kalman filter's two steps, for a diagonal transition and one Poisson count at a time.

use linfa_linalg::cholesky::CholeskyInplace;
use ndarray::{Array1, Array2};

const MOST_NEWTON_STEPS: usize = 50;

/// What time does to one state: it is multiplied by `coefficient`, and gains noise of `variance`.
#[derive(Clone, Copy, Debug)]
pub struct Transition {
    pub coefficient: f64,
    pub variance: f64,
}

/// A sparse observation vector: the states that make up an hour's log rate, each with its coefficient.
pub type Loadings = Vec<(usize, f64)>;

/// The distribution of the state vector.
#[derive(Clone, Debug)]
pub struct Gaussian {
    pub mean: Array1<f64>,
    pub covariance: Array2<f64>,
}

/// The uncertainty of an hour's log rate, before its count is seen.
pub struct LogRateCovariance {
    with_states: Array1<f64>,
    /// It includes the hour's own noise.
    pub variance: f64,
}

impl Gaussian {
    /// Whether all is finite, and the covariance symmetric and positive semidefinite to within rounding.
    pub fn is_valid(&self) -> bool {
        const ROUNDING: f64 = 1e-6;
        let covariance = &self.covariance;
        self.mean.iter().all(|mean| mean.is_finite())
            && covariance.iter().zip(covariance.t()).all(|(one, other)| (one - other).abs() < ROUNDING)
            && (Array2::<f64>::eye(self.mean.len()) * ROUNDING + covariance).cholesky_into().is_ok()
    }

    /// The prediction step. `transitions` are those of the first states; the others stay as they are.
    pub fn predict(&mut self, transitions: &[Transition]) {
        for (state, &Transition { coefficient, variance }) in transitions.iter().enumerate() {
            if coefficient < 1.0 {
                self.mean[state] *= coefficient;
                self.covariance.row_mut(state).mapv_inplace(|value| value * coefficient);
                self.covariance.column_mut(state).mapv_inplace(|value| value * coefficient);
            }
            self.covariance[[state, state]] += variance;
        }
    }

    pub fn log_rate<'a>(&self, loadings: impl IntoIterator<Item = &'a (usize, f64)>) -> f64 {
        loadings.into_iter().map(|&(state, loading)| loading * self.mean[state]).sum()
    }

    /// `noise` is the variance of the part of the log rate that no state explains.
    pub fn log_rate_covariance(&self, loadings: &Loadings, noise: f64) -> LogRateCovariance {
        let mut with_states = Array1::zeros(self.mean.len());
        for &(state, loading) in loadings {
            with_states.scaled_add(loading, &self.covariance.row(state));
        }
        let variance = loadings.iter().map(|&(state, loading)| loading * with_states[state]).sum::<f64>();
        LogRateCovariance { with_states, variance: variance + noise }
    }

    /// The update step, by Laplace's approximation, for a Poisson count whose mean was `expected`.
    pub fn update(&mut self, prior: LogRateCovariance, observed: f64, expected: f64) {
        let shift = posterior_mode(observed, expected, prior.variance);
        self.shift(prior, shift, expected * shift.exp());
    }

    /// The update step, for an observation of `precision` that moves the log rate's mean by `shift`.
    pub fn shift(&mut self, prior: LogRateCovariance, shift: f64, precision: f64) {
        let LogRateCovariance { with_states: mut gain, variance } = prior;
        self.mean.scaled_add(shift / variance, &gain);
        gain *= (precision / (1.0 + precision * variance)).sqrt();
        for (mut row, &factor) in self.covariance.rows_mut().into_iter().zip(&gain) {
            row.scaled_add(-factor, &gain);
        }
    }
}

/// The likeliest shift of a log rate with a normal prior of `variance`, given a count, by Newton's method.
pub fn posterior_mode(observed: f64, expected: f64, variance: f64) -> f64 {
    // The search starts above the mode, from where its steps cannot overshoot.
    let mut shift = (observed / expected).ln().max(0.0);
    for _ in 0..MOST_NEWTON_STEPS {
        let rate = expected * shift.exp();
        let step = (rate - observed + shift / variance) / (rate + 1.0 / variance);
        if step < 1e-4 {
            break;
        }
        shift -= step;
    }
    shift
}

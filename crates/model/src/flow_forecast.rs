//! The distributions in a forecast: of one station's trips in an hour, and of a sum of stations.

use crate::{
    data::FlowForecast,
    numerics::distribution::{LEAST_DISPERSION, MOST_DISPERSION, NegativeBinomial},
};

impl FlowForecast {
    /// A forecast of no trips, to be filled in.
    pub fn zeros(stations: usize, hours: usize) -> Self {
        let filled = |value| ndarray::Array2::from_elem((stations, hours), value);
        Self {
            mean: filled(0.0),
            dispersion: filled(1.0),
            anchor: filled(0.0),
            shared_variance: vec![0.0; hours],
        }
    }

    /// The trips of one station in one hour, both given by their index.
    pub fn at(&self, station: usize, hour: usize) -> NegativeBinomial {
        NegativeBinomial { mean: self.mean[[station, hour]], dispersion: self.dispersion[[station, hour]] }
    }

    /// The sum over some stations. Their own noise averages out; what they share does not.
    pub fn total(&self, stations: &[usize], hour: usize) -> NegativeBinomial {
        let (mut mean, mut own_variance, mut shared_deviation) = (0.0, 0.0, 0.0);
        for part in stations.iter().map(|&station| self.at(station, hour)) {
            let relative_variance = f64::from(part.dispersion.max(LEAST_DISPERSION)).recip();
            let shared = f64::from(self.shared_variance[hour]).min(relative_variance);
            mean += f64::from(part.mean);
            own_variance += f64::from(part.mean).powi(2) * (relative_variance - shared);
            shared_deviation += f64::from(part.mean) * shared.sqrt();
        }
        let dispersion = mean * mean / (own_variance + shared_deviation.powi(2));
        NegativeBinomial { mean: mean as f32, dispersion: (dispersion as f32).min(MOST_DISPERSION) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_shared_variance_survives_in_a_total() {
        let mut flow = FlowForecast::zeros(100, 2);
        flow.mean.fill(2.0);
        flow.shared_variance[1] = 0.25;
        let all: Vec<usize> = (0..100).collect();
        assert_eq!(flow.total(&all, 0), NegativeBinomial { mean: 200.0, dispersion: 100.0 });
        assert!((flow.total(&all, 1).dispersion - 1.0 / (0.25 + 0.0075)).abs() < 1e-3);
        assert_eq!(flow.total(&[7], 1), flow.at(7, 1));
    }
}

//! The two sides of a transport problem.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::ModelError;

/// Weighted points.
#[derive(Clone, Debug)]
pub struct Cloud {
    /// `[point, feature]`, less the centre. Moving a cloud changes no plan, and this keeps exponents small.
    pub(super) points: Array2<f32>,
    pub(super) centre: Array1<f32>,
    /// Sums to 1.
    pub(super) mass: Array1<f64>,
}

impl Cloud {
    /// `points` is `[point, feature]`. The weights need not add up to 1, but none may be negative.
    pub fn new(points: ArrayView2<f32>, weights: ArrayView1<f32>) -> Result<Self, ModelError> {
        let mass = weights.mapv(f64::from);
        let weighted =
            mass.len() == points.nrows() && mass.iter().all(|&mass| mass >= 0.0) && mass.sum().is_normal();
        if points.is_empty() || !weighted || !points.iter().all(|value| value.abs() < 1e12) {
            return Err(ModelError::Numerical("transport needs finite points with some weight".into()));
        }
        let mass = &mass / mass.sum();
        let centre = mass.mapv(|mass| mass as f32).dot(&points);
        Ok(Self { points: &points - &centre, centre, mass })
    }

    /// Points of equal weight, `[point, feature]`.
    pub fn uniform(points: ArrayView2<f32>) -> Result<Self, ModelError> {
        Self::new(points, Array1::ones(points.nrows()).view())
    }

    pub(super) fn squared_norms(&self) -> Array1<f64> {
        self.points.map_axis(Axis(1), |point| f64::from(point.dot(&point)))
    }
}

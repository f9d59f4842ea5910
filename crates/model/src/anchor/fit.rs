//! Fits the anchor's settings to one flow's own history.

use ndarray::{Array2, ArrayView2, Axis};

use super::{
    shares::{neighbours::Neighbours, profile::Smoothing, state::Shares},
    total::{
        dynamics::Dynamics,
        fit::{TotalHour, fit_dynamics},
        weather::WeatherState,
    },
};
use crate::{
    data::Covariates,
    numerics::{glm::half_deviance, search::coordinate_search},
};

/// The number of stations on which the shares' smoothing is fitted.
const SAMPLED_STATIONS: usize = 96;
/// The log likelihood that scaling a setting by a factor of e must gain.
const RIDGE_PENALTY: f64 = 15.0;

/// The source or the target of one flow.
pub struct TrainingWindow<'a> {
    pub covariates: &'a [Covariates],
    /// `[hour, station]`
    pub counts: ArrayView2<'a, f32>,
    /// The number of first hours whose forecasts rest on too little to learn from.
    pub warm_up: usize,
    /// How much each later hour counts in the fit, from 0 to 1.
    pub weight: f64,
}

impl TrainingWindow<'_> {
    fn weight_at(&self, hour: usize) -> f64 {
        if hour < self.warm_up { 0.0 } else { self.weight }
    }
}

/// The fitted settings of the shares and the total, and each window's counts with outliers damped.
pub fn tune(stations: usize, windows: &[TrainingWindow]) -> (Smoothing, Dynamics, Vec<Array2<f32>>) {
    let (cleaned, totals) = first_pass(stations, windows);
    let chosen = busy_sample(&cleaned);
    let sampled: Vec<Array2<f32>> = cleaned.iter().map(|counts| counts.select(Axis(1), &chosen)).collect();
    let nowhere = Neighbours::none(chosen.len());
    let loss = |smoothing: &Smoothing| share_loss(*smoothing, windows, &sampled, &nowhere);
    let (smoothing, dynamics) = rayon::join(
        || coordinate_search(Smoothing::default(), &Smoothing::SCALINGS, RIDGE_PENALTY, loss),
        || fit_dynamics(Dynamics::default(), &totals),
    );
    (smoothing, dynamics, cleaned)
}

/// Runs the shares with default settings, for each window's cleaned counts and the system's hourly totals.
fn first_pass(stations: usize, windows: &[TrainingWindow]) -> (Vec<Array2<f32>>, Vec<TotalHour>) {
    let mut shares = Shares::new(Smoothing::default(), stations);
    let (nowhere, mut weather) = (Neighbours::none(stations), WeatherState::default());
    let (mut cleaned, mut totals) = (Vec::new(), Vec::new());
    for window in windows {
        let mut counts = Array2::from_elem(window.counts.dim(), f32::NAN);
        for (hour, covariates) in window.covariates.iter().enumerate() {
            let weather = weather.step(covariates);
            let Some(observed) = shares.observe(covariates, window.counts.row(hour), &nowhere) else {
                continue;
            };
            let squares: f64 = observed.weights.level.iter().map(|&level| f64::from(level).powi(2)).sum();
            totals.extend((observed.exposure > 0.0).then_some(TotalHour {
                covariates: *covariates,
                weather,
                trips: observed.trips,
                exposure: observed.exposure,
                stations: observed.exposure.powi(2) / squares,
                weight: window.weight_at(hour),
            }));
            counts.row_mut(hour).assign(&ndarray::aview1(&observed.counts));
        }
        cleaned.push(counts);
    }
    (cleaned, totals)
}

/// A systematic sample of stations, with chances in proportion to the root of their trips.
fn busy_sample(cleaned: &[Array2<f32>]) -> Vec<usize> {
    let mut trips = vec![0.0; cleaned.first().map_or(0, Array2::ncols)];
    for hour in cleaned.iter().flat_map(|counts| counts.rows()) {
        trips.iter_mut().zip(hour).for_each(|(sum, count)| *sum += count.max(0.0));
    }
    let step = trips.iter().map(|trips| trips.sqrt()).sum::<f32>() / SAMPLED_STATIONS as f32;
    let mut due = 0.0;
    let mut is_due = |station: usize| {
        due += trips[station].sqrt();
        let picked = due > 0.5 * step;
        due -= if picked { step } else { 0.0 };
        picked
    };
    (0..trips.len()).filter(|&station| is_due(station)).collect()
}

/// Half the Poisson deviance with which the anchor shares out each next hour's true total.
fn share_loss(
    smoothing: Smoothing,
    windows: &[TrainingWindow],
    counts: &[Array2<f32>],
    neighbours: &Neighbours,
) -> f64 {
    let mut shares = Shares::new(smoothing, counts.first().map_or(0, Array2::ncols));
    let mut loss = 0.0;
    for (window, counts) in windows.iter().zip(counts) {
        for (hour, covariates) in window.covariates.iter().enumerate() {
            let Some(observed) = shares.observe(covariates, counts.row(hour), neighbours) else { continue };
            let rate = observed.rate();
            let known =
                observed.counts.iter().zip(&observed.weights.in_slot).filter(|(count, _)| !count.is_nan());
            let deviance: f64 =
                known.map(|(&count, weight)| half_deviance(count.into(), (rate * weight).into())).sum();
            loss += window.weight_at(hour) * deviance;
        }
    }
    loss
}

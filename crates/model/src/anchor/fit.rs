//! Fits a flow's decay rates and shrinkage to its own history.

use ndarray::{Array2, ArrayView2, Axis};

use crate::{
    Covariates,
    anchor::{
        shares::{neighbours::Neighbours, profile::Smoothing, state::Stations},
        total::{Dynamics, TotalHour, fit_dynamics, weather::Weather},
    },
    full::flow::Flow,
    numerics::{glm::half_deviance, search::refine},
};

/// The stations on which the anchor's smoothing is fitted.
const SAMPLED_STATIONS: usize = 96;
/// The log likelihood that moving a knob by a factor of e must gain.
const STIFFNESS: f64 = 15.0;

/// The source or the target of one flow.
pub struct Period<'a> {
    pub covariates: &'a [Covariates],
    pub counts: ArrayView2<'a, f32>,
    /// The first hours, whose forecasts rest on too little to learn from.
    pub warm_up: usize,
    pub weight: f64,
}

impl Period<'_> {
    fn weight_at(&self, hour: usize) -> f64 {
        if hour < self.warm_up { 0.0 } else { self.weight }
    }
}

/// A flow with fitted settings that has seen nothing, and each period's screened counts.
pub fn tune(sites: usize, periods: &[Period]) -> (Flow, Vec<Array2<f32>>) {
    let (screened, totals) = survey(sites, periods);
    let chosen = busy_sample(&screened);
    let sampled: Vec<Array2<f32>> = screened.iter().map(|counts| counts.select(Axis(1), &chosen)).collect();
    let nowhere = Neighbours::none(chosen.len());
    let loss = |smoothing: &Smoothing| share_loss(*smoothing, periods, &sampled, &nowhere);
    let (smoothing, dynamics) = rayon::join(
        || refine(Smoothing::default(), &Smoothing::KNOBS, STIFFNESS, loss),
        || fit_dynamics(Dynamics::default(), &totals),
    );
    (Flow::new(smoothing, dynamics, sites), screened)
}

/// A first pass, with default settings.
fn survey(sites: usize, periods: &[Period]) -> (Vec<Array2<f32>>, Vec<TotalHour>) {
    let mut stations = Stations::new(Smoothing::default(), sites);
    let (nowhere, mut weather) = (Neighbours::none(sites), Weather::default());
    let (mut screened, mut totals) = (Vec::new(), Vec::new());
    for period in periods {
        let mut counts = Array2::from_elem(period.counts.dim(), f32::NAN);
        for (hour, moment) in period.covariates.iter().enumerate() {
            let weather = weather.step(moment);
            let Some(reading) = stations.observe(moment, period.counts.row(hour), &nowhere) else { continue };
            let squares: f64 = reading.weights.level.iter().map(|&level| f64::from(level).powi(2)).sum();
            totals.push(TotalHour {
                moment: *moment,
                weather,
                trips: reading.trips,
                exposure: reading.exposure,
                stations: reading.exposure.powi(2) / squares,
                weight: period.weight_at(hour),
            });
            counts.row_mut(hour).assign(&ndarray::aview1(&reading.counts));
        }
        screened.push(counts);
    }
    (screened, totals)
}

/// Stations, picked systematically by the root of their trips.
fn busy_sample(screened: &[Array2<f32>]) -> Vec<usize> {
    let mut trips = vec![0.0; screened.first().map_or(0, Array2::ncols)];
    for hour in screened.iter().flat_map(|counts| counts.rows()) {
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

/// How badly the anchor shares out each next hour's true total.
fn share_loss(
    smoothing: Smoothing,
    periods: &[Period],
    counts: &[Array2<f32>],
    neighbours: &Neighbours,
) -> f64 {
    let mut stations = Stations::new(smoothing, counts.first().map_or(0, Array2::ncols));
    let mut loss = 0.0;
    for (period, counts) in periods.iter().zip(counts) {
        for (hour, moment) in period.covariates.iter().enumerate() {
            let Some(reading) = stations.observe(moment, counts.row(hour), neighbours) else { continue };
            let rate = reading.rate();
            let known =
                reading.counts.iter().zip(&reading.weights.in_slot).filter(|(count, _)| !count.is_nan());
            let deviance: f64 =
                known.map(|(&count, weight)| half_deviance(count.into(), (rate * weight).into())).sum();
            loss += period.weight_at(hour) * deviance;
        }
    }
    loss
}

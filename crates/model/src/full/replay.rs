//! Replays the history, and samples the forecasts that could have been made along the way.

use ndarray::Array2;
use rand::RngExt;

use crate::{
    Panel,
    evaluation::report::StationHour,
    full::state::System,
    numerics::random::{Random, sample},
    predictor::{
        dispersion::{self, Signs},
        features::Features,
    },
};

/// One station-hour, as forecast from an earlier origin.
#[derive(Clone, Debug)]
pub struct Row {
    pub cell: StationHour,
    pub features: Features,
    /// Screened.
    pub count: f32,
    /// The anchor's share of the hour's true total: the offset for learning shares.
    pub allotted: f32,
    /// The anchor's share of the forecast total.
    pub expected: f32,
    pub signs: Signs,
    pub shared_variance: f32,
}

/// Each origin gives the next hour, and one later hour.
const LEADS_PER_ORIGIN: f32 = 2.0;
const SHARE_BEYOND_A_DAY: f64 = 0.12;

/// Feeds `panel` to `system`, and returns up to `wanted` rows of each flow, in random order, from
/// origins after the first `warm_up` hours. `screened` has each flow's counts.
pub fn replay(
    system: &mut System,
    panel: &Panel,
    screened: &[Array2<f32>],
    warm_up: usize,
    wanted: usize,
    random: &mut Random,
) -> Vec<Vec<Row>> {
    let hours = panel.covariates.len();
    let densities: Vec<f32> = (screened.iter())
        .map(|counts| wanted as f32 / (LEADS_PER_ORIGIN * (hours - warm_up) as f32 * usual_root_sum(counts)))
        .collect();
    let mut rows = vec![Vec::new(); screened.len()];
    for origin in 0..hours {
        let later = if random.random_bool(SHARE_BEYOND_A_DAY) { 24..168 } else { 1..24 };
        let later = origin + random.random_range(later);
        let mut weather = system.history.weather.clone();
        for hour in (origin..hours.min(later + 1)).filter(|_| origin >= warm_up) {
            let conditions = weather.step(&panel.covariates[hour]);
            for flow in (0..screened.len()).filter(|_| hour == origin || hour == later) {
                let view = system.view(flow, &panel.covariates[hour], &conditions);
                let mut counts = screened[flow].row(hour).to_vec();
                let unseen = counts.iter_mut().zip(&view.weights.level).filter(|(_, level)| **level == 0.0);
                unseen.for_each(|(count, _)| *count = f32::NAN);
                let (trips, exposure) = view.weights.reported(&counts);
                // Systematic sampling by the root of the expected trips, since busy hours tell most.
                let mut due = random.random::<f32>();
                for (station, &count) in counts.iter().enumerate().filter(|(_, count)| !count.is_nan()) {
                    due += (densities[flow] * view.expected(station).sqrt()).min(1.0);
                    if due >= 1.0 {
                        due -= 1.0;
                        rows[flow].push(Row {
                            cell: StationHour { hour, station },
                            features: view.features(station),
                            count,
                            allotted: (trips / exposure) as f32 * view.weights.in_slot[station],
                            expected: view.expected(station),
                            signs: dispersion::signs(&view, station),
                            shared_variance: dispersion::shared_variance(&view),
                        });
                    }
                }
            }
        }
        let arrivals = panel.arrivals.as_ref().map(|arrivals| arrivals.row(origin));
        system.observe(&panel.covariates[origin], [Some(panel.departures.row(origin)), arrivals]);
    }
    let shuffled =
        |rows: &Vec<Row>| sample(random, rows.len(), wanted).iter().map(|&row| rows[row].clone()).collect();
    rows.iter().map(shuffled).collect()
}

/// About the sum over stations of the root of an hour's expected trips.
fn usual_root_sum(counts: &Array2<f32>) -> f32 {
    // The mean of roots lies below the root of the mean, by about this much over a day.
    const UNEVENNESS: f32 = 0.8;
    let mut sums = vec![0.0; counts.ncols()];
    for hour in counts.rows() {
        sums.iter_mut().zip(hour).for_each(|(sum, count)| *sum += count.max(0.0));
    }
    UNEVENNESS * sums.iter().map(|sum| (sum / counts.nrows() as f32).sqrt()).sum::<f32>()
}

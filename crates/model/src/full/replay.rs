//! Replays the history, and samples the forecasts that could have been made along the way.

use ndarray::Array2;
use rand::RngExt;

use super::state::SystemState;
use crate::{
    data::Panel,
    evaluation::report::StationHour,
    numerics::random::{Random, sample},
    predictor::{dispersion, rows::TrainingRow},
};

/// Each origin gives rows for the next hour, and for one later hour.
const LEADS_PER_ORIGIN: f32 = 2.0;
/// The share of those later hours that lie between a day and a week ahead.
const SHARE_BEYOND_A_DAY: f64 = 0.12;

/// Feeds `panel` to `system`, and returns up to `wanted` rows of each flow, in random order, from
/// origins after the first `warm_up` hours. `cleaned` has each flow's counts.
pub fn replay(
    system: &mut SystemState,
    panel: &Panel,
    cleaned: &[Array2<f32>],
    warm_up: usize,
    wanted: usize,
    random: &mut Random,
) -> Vec<Vec<TrainingRow>> {
    let hours = panel.covariates.len();
    let densities: Vec<f32> = (cleaned.iter())
        .map(|counts| wanted as f32 / (LEADS_PER_ORIGIN * (hours - warm_up) as f32 * usual_root_sum(counts)))
        .collect();
    let mut rows = vec![Vec::new(); cleaned.len()];
    for origin in 0..hours {
        let later = if random.random_bool(SHARE_BEYOND_A_DAY) { 24..168 } else { 1..24 };
        let later = origin + random.random_range(later);
        let mut weather = system.learnt.weather.clone();
        for hour in (origin..hours.min(later + 1)).filter(|_| origin >= warm_up) {
            let conditions = weather.step(&panel.covariates[hour]);
            for flow in (0..cleaned.len()).filter(|_| hour == origin || hour == later) {
                let covariates = &panel.covariates[hour];
                let ahead = system.hour_ahead(flow, covariates, system.rate(flow, covariates, &conditions));
                let mut counts = cleaned[flow].row(hour).to_vec();
                let unseen = counts.iter_mut().zip(&ahead.weights.level).filter(|(_, level)| **level == 0.0);
                unseen.for_each(|(count, _)| *count = f32::NAN);
                let (trips, exposure) = ahead.weights.reported(&counts);
                // Systematic sampling by the root of the expected trips, since busy hours tell most.
                let mut due = random.random::<f32>();
                for (station, &count) in counts.iter().enumerate().filter(|(_, count)| !count.is_nan()) {
                    due += (densities[flow] * ahead.expected(station).sqrt()).min(1.0);
                    if due >= 1.0 {
                        due -= 1.0;
                        rows[flow].push(TrainingRow {
                            cell: StationHour { hour, station },
                            features: ahead.features(station),
                            count,
                            offset: (trips / exposure) as f32 * ahead.weights.in_slot[station],
                            expected: ahead.expected(station),
                            dispersion_covariates: ahead.dispersion_covariates(station),
                            shared_variance: dispersion::shared_variance(&ahead),
                        });
                    }
                }
            }
        }
        let arrivals = panel.arrivals.as_ref().map(|arrivals| arrivals.row(origin));
        system.observe(&panel.covariates[origin], [Some(panel.departures.row(origin)), arrivals]);
    }
    let shuffled = |rows: &Vec<TrainingRow>| {
        sample(random, rows.len(), wanted).iter().map(|&row| rows[row].clone()).collect()
    };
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

use dockcast_domain::{
    stations::Station,
    time::{DAY, WEEK},
};
use ndarray::{Array1, Array2};
use rand::RngExt;

use super::lags::LastWeek;
use crate::{numerics::random::stream, *};

const ALL: [bool; 20] = [true; 20];

/// Every station has 8 trips or none, by the toss of a coin.
fn bursty(seed: u64, first_day: i32, days: usize) -> Panel {
    let mut random = stream(1_000 * seed + first_day as u64, "bursts");
    let covariates = |hour: i32| Covariates {
        hour,
        day: hour / 24,
        hour_of_day: (hour % 24) as u8,
        weekday: (hour / 24 % 7) as u8,
        holiday: false,
        event: false,
        temperature_c: f32::NAN,
        precipitation_mm: f32::NAN,
        next_precipitation_mm: f32::NAN,
    };
    let departures =
        Array2::from_shape_simple_fn((days * 24, 20), || if random.random_bool(0.5) { 8.0 } else { 0.0 });
    Panel {
        covariates: (first_day * 24..).take(days * 24).map(covariates).collect(),
        departures,
        arrivals: None,
        stock: Vec::new(),
    }
}

fn fit_bursty(seed: u64) -> (Dataset, Model) {
    let stations = (0..20).map(|id| Station { ids: vec![id.to_string()], ..Station::default() }).collect();
    let dataset = Dataset {
        years: Default::default(),
        stations,
        lead_in: None,
        source: Some(bursty(seed, 0, 10)),
        target: bursty(seed, 364, 10),
    };
    let settings = Settings::new(Method::GenRotda, Preset::Paper, seed, &Tuning::default()).unwrap();
    let (model, report) = adapt(&dataset, &settings, &unwatched).unwrap();
    assert_eq!((report.rows.source, report.rows.labelled, report.rows.unlabelled), (1000, 500, 1000));
    (dataset, model)
}

#[test]
fn a_served_mean_has_no_bias_from_the_logarithm_and_survives_storage() {
    for seed in 0..8 {
        let (dataset, model) = fit_bursty(seed);
        let [fitted, stored] =
            [model.clone(), Model::from_artifacts(&model.to_artifacts()).unwrap()].map(|model| {
                let mut state = model.prior_state(&dataset.stations);
                state.replay(&dataset.target);
                // A whole week, since the forests' noise in single hours is shared by all stations.
                state.forecast(&bursty(seed, 374, 7).covariates, &ALL).departures.mean
            });
        assert!((fitted.mean().unwrap() - 4.0).abs() < 0.5, "seed {seed}: {:?}", fitted.mean());
        assert_eq!(fitted, stored);
    }
}

#[test]
fn the_next_hours_mean_has_no_bias_over_many_origins() {
    let ((dataset, model), week) = (fit_bursty(0), bursty(0, 374, 7));
    let mut state = model.prior_state(&dataset.stations);
    state.replay(&dataset.target);
    let next_hour = |origin| {
        let forecast = state.forecast(&week.covariates[origin..=origin], &ALL).departures;
        state.observe(&week, origin);
        forecast.mean.mean().unwrap()
    };
    let mean = (0..week.covariates.len()).map(next_hour).collect::<Array1<f32>>().mean().unwrap();
    assert!((mean - 4.0).abs() < 0.5, "{mean}");
}

#[test]
fn a_scenario_has_the_lags_that_observing_its_counts_would_give() {
    let mut random = stream(0, "week");
    let week: Vec<f32> = (0..WEEK).map(|_| f32::from(random.random_range(0..9_u8))).collect();
    let mut observed = LastWeek::new(1);
    week.iter().for_each(|&value| observed.push([value].into_iter()));
    for days in [0, 1, 6] {
        let (mut scenario, mut continued) = (observed.scenario(days, &[0]), observed.clone());
        for hour in WEEK..6 * WEEK {
            // The long pause makes the scenario skip whole weeks.
            if !(WEEK + 30..5 * WEEK).contains(&hour) {
                assert_eq!(scenario.lags(hour).next(), Some(continued.lags(0)), "{days} days, hour {hour}");
            }
            continued.push([week[((hour - i32::from(days) * DAY) % WEEK) as usize]].into_iter());
        }
    }
}

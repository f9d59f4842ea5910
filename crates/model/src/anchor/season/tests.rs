//! The daily filter, on simulated years with a known answer.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::{
    cycle::{Climate, YEAR},
    days::DayTotal,
    dynamics::Scales,
    filter::DailyFilter,
    fit::fit_scales,
    nodes::Nodes,
};
use crate::numerics::random::stream;

/// 1 January 2024.
const START: i32 = 19_723;
const TEMPERATE: Climate = Climate { latitude: Some(45.0) };

/// The log of a cycle unlike the prior: a sine with its trough in February.
fn season(day: i32) -> f64 {
    -0.5 * (std::f64::consts::TAU * f64::from(day - START - 40) / YEAR).cos()
}

/// Days whose log trips lie around `level`, at `stations`.
fn days(count: i32, seed: u64, level: impl Fn(i32) -> f64, stations: impl Fn(i32) -> f64) -> Vec<DayTotal> {
    let mut random = stream(seed, "days");
    let day = |age: i32| DayTotal {
        day: START + age,
        trips: (level(age) + 0.15 * random.sample::<f64, _>(StandardNormal)).exp(),
        activity: 1.0,
        station_days: stations(age),
        unusual_warmth: 0.0,
    };
    (0..count).map(day).collect()
}

fn fitted(climate: Climate, days: &[DayTotal]) -> DailyFilter {
    let mut filter = DailyFilter::new(climate, fit_scales(climate, days));
    days.iter().for_each(|day| _ = filter.observe(day));
    filter
}

/// The largest error in the log of the system's trips over half a year from `age`, away from the year's end.
fn worst_error(filter: &DailyFilter, age: i32, stations: f64, level: impl Fn(i32) -> f64) -> f64 {
    let error = |age| (filter.forecast(START + age).unwrap().log_trips + stations.ln() - level(age)).abs();
    (age..age + 180).step_by(15).map(error).fold(0.0, f64::max)
}

#[test]
fn two_years_give_the_cycle_whatever_the_latitude_suggested() {
    let level = |age| 7.0 + season(START + age);
    for latitude in [Some(45.0), Some(20.0), None] {
        let filter = fitted(Climate { latitude }, &days(750, 1, level, |_| 50.0));
        assert!(filter.is_valid());
        let error = worst_error(&filter, 760, 50.0, level);
        assert!(error < 0.17, "{latitude:?}: {error}");
    }
}

#[test]
fn growth_is_not_taken_for_a_season() {
    let level = |age| 6.0 + season(START + age) + 2.0_f64.ln() * f64::from(age) / YEAR;
    let filter = fitted(TEMPERATE, &days(790, 2, level, |_| 50.0));
    // A forecast without growth would be 0.35 too low by the end.
    let error = worst_error(&filter, 800, 50.0, level);
    assert!(error < 0.27, "{error}");
    assert!((filter.cycle(START + 220) - filter.cycle(START + 40) - 1.0).abs() < 0.2);
}

#[test]
fn last_years_opening_of_stations_is_not_expected_again() {
    let stations = |age: i32| f64::from(40 + (age - 100).clamp(0, 100));
    let level = |age| 3.0 + season(START + age) + 0.8 * stations(age).ln();
    let [told, blind] = [days(460, 3, level, stations), days(460, 3, level, |_| 140.0)]
        .map(|days| worst_error(&fitted(TEMPERATE, &days), 465, 140.0, level));
    assert!(told < 0.25 && told < 0.6 * blind, "{told} {blind}");
}

#[test]
fn a_lasting_change_in_summer_is_followed_and_a_wild_day_is_not() {
    for change in [-1.2, 1.2] {
        let level = |age| 7.0 + season(START + age) + if age >= 560 { change } else { 0.0 };
        let error = worst_error(&fitted(TEMPERATE, &days(582, 4, level, |_| 50.0)), 582, 50.0, level);
        assert!(error < 0.35, "{change}: {error}");
    }
    let level = |age| 7.0 + season(START + age);
    let clean = days(552, 4, level, |_| 50.0);
    for factor in [1e-3, 1e3] {
        let mut wild = clean.clone();
        wild[550].trips *= factor;
        let [clean, wild] =
            [&clean, &wild].map(|days| fitted(TEMPERATE, days).forecast(START + 580).unwrap().log_trips);
        assert!((wild - clean).abs() < 0.1, "{factor}: {}", wild - clean);
    }
}

#[test]
fn with_a_month_of_counts_the_latitude_gives_the_season_and_the_range_covers_the_doubt() {
    let january = days(31, 5, |_| 6.0, |_| 50.0);
    let july = |latitude| {
        let forecast = fitted(Climate { latitude }, &january).forecast(START + 195).unwrap();
        (forecast.log_trips + 50.0_f64.ln() - 6.0, forecast.variance.sqrt())
    };
    let [north, south, tropics, unknown] = [Some(45.0), Some(-45.0), Some(5.0), None].map(july);
    assert!(north.0 > 0.7 && south.0 < -0.7 && tropics.0.abs() < 0.1 && unknown.0.abs() < 0.2);
    assert!(north.1 > 0.4 && unknown.1 > 0.4 && tropics.1 < north.1);
}

#[test]
fn known_warmth_is_taken_out_of_the_level() {
    let warmth = |age: i32| if age >= 380 { 0.8 } else { 0.4 * (f64::from(age) / 3.0).sin() };
    let level = |age| 7.0 + season(START + age);
    let blind = days(400, 6, |age| level(age) + 0.4 * warmth(age), |_| 50.0);
    let told: Vec<_> =
        blind.iter().map(|day| DayTotal { unusual_warmth: warmth(day.day - START), ..*day }).collect();
    let [blind, told] = [blind, told].map(|days| {
        fitted(TEMPERATE, &days).forecast(START + 415).unwrap().log_trips + 50.0_f64.ln() - level(415)
    });
    assert!(blind > 0.1 && told.abs() < blind - 0.08, "{blind} {told}");
}

#[test]
fn the_variance_of_a_sum_agrees_with_that_of_one_day_and_falls_with_more() {
    let mut filter = DailyFilter::new(TEMPERATE, Scales::default());
    days(400, 7, |age| 7.0 + season(START + age), |_| 50.0).iter().for_each(|day| _ = filter.observe(day));
    // The last day of a long run is reached one step at a time, and a forecast in one leap.
    let mut shares = vec![0.0; 200];
    shares[199] = 1.0;
    let day = filter.forecast(START + 619).unwrap();
    assert!((filter.variance_of_sum(START + 420, &shares) / (day.variance + day.noise) - 1.0).abs() < 0.01);
    assert!(filter.variance_of_sum(START + 605, &[1.0 / 30.0; 30]) < day.variance + day.noise / 10.0);
}

#[test]
fn nodes_learn_from_earlier_years_alone_and_repeat_after_their_own() {
    let nodes = Nodes { fitted_on: START + 400 };
    let of = |day| nodes.learning_from(day, 18.0).map(|(node, _)| node).collect::<Vec<_>>();
    let [(next_month, _), _] = nodes.around(f64::from(START + 430));
    assert!(of(START + 65).contains(&next_month) && !of(START + 399).contains(&next_month));
    let [near, far] = [0.0, 3.0 * YEAR].map(|later| nodes.around(f64::from(START + 500) + later));
    assert!(near[0].0 == far[0].0 && (near[0].1 - far[0].1).abs() < 1e-3);
}

//! The screen, on simulated totals.

use dockcast_domain::time::Hour;
use dockcast_domain::time::WEEK;
use rand::RngExt;
use rand_distr::Poisson;

use super::*;
use crate::{numerics::random::stream, simulated::usual_shape};

/// Monday 24 March 2025. The tests count hours from it.
const START: Hour = 20_171 * DAY;
/// Noon on a Wednesday.
const NOON: Hour = 3 * WEEK + 2 * DAY + 12;

/// Ten stations, which have `trips(hour)` in a mean hour.
fn totals(hours: Hour, trips: impl Fn(Hour) -> f64) -> Vec<HourTotal> {
    let mut random = stream(0, "totals");
    let total = |hour| HourTotal {
        hour: START + hour,
        departures: Poisson::new(trips(hour) * usual_shape(START + hour))
            .map_or(0, |trips| random.sample(trips) as u64),
        stations: 10,
        is_whole: false,
        confirmed: false,
    };
    (0..hours).map(total).collect()
}

/// A system of 200 trips an hour, which has `shares` of them in the hours from `NOON` to the end of its counts.
fn from_noon(shares: &[&[f64]]) -> Vec<HourTotal> {
    let shares = shares.concat();
    let share = |hour| usize::try_from(hour - NOON).map_or(1.0, |index| shares[index]);
    totals(NOON + shares.len() as Hour, |hour| 200.0 * share(hour))
}

/// Each silence's first hour and its end, from `NOON`.
fn silences(totals: &[HourTotal]) -> Vec<[Hour; 2]> {
    let found = find_implausible(totals).into_iter().filter(|hours| hours.reason == Implausibility::Silence);
    found.map(|hours| [hours.span.from, hours.span.to].map(|hour| hour - START - NOON)).collect()
}

#[test]
fn an_ordinary_year_is_plausible_at_any_size() {
    for trips in [0.0, 0.1, 1.0, 30.0, 5000.0] {
        let season = |hour| (f64::from(hour) / 1400.0).sin().exp();
        assert_eq!(find_implausible(&totals(52 * WEEK, |hour| trips * season(hour))), [], "{trips}");
    }
    assert_eq!(find_implausible(&[]), []);
}

#[test]
fn an_outage_is_found_from_its_first_hour_with_the_hours_that_it_cut() {
    assert_eq!(silences(&from_noon(&[&[0.0]])), [[0, 1]]);
    assert_eq!(silences(&from_noon(&[&[0.0; 4], &[1.0; 4]])), [[0, 4]]);
    assert_eq!(silences(&from_noon(&[&[0.5], &[0.0; 4], &[0.4, 1.0]])), [[0, 6]]);
}

#[test]
fn a_small_system_needs_a_longer_silence() {
    let silent_for =
        |hours| silences(&totals(NOON + hours, |hour| if hour < NOON { 1.5 } else { 0.0 })).len();
    assert_eq!([silent_for(3), silent_for(DAY)], [0, 1]);
}

#[test]
fn a_trickle_is_a_silence_unless_it_stays() {
    assert_eq!(silences(&from_noon(&[&[0.04; 30]])), [[0, 30]]);
    assert!(silences(&from_noon(&[&[0.04; 120]])).is_empty());
    assert_eq!(silences(&from_noon(&[&[0.04; 120], &[1.0; 3]])), [[0, 120]]);
    assert!(silences(&from_noon(&[&[0.25; 30]])).is_empty());
}

#[test]
fn a_blizzard_is_demand_until_it_has_lasted_two_days_or_ends_at_once() {
    let onset = [0.6, 0.5, 0.4, 0.35, 0.35, 0.3, 0.3, 0.3, 0.25, 0.25, 0.2];
    assert!(silences(&from_noon(&[&onset, &[0.0; 36]])).is_empty());
    assert_eq!(silences(&from_noon(&[&onset, &[0.0; 60]])), [[11, 71]]);
    assert_eq!(silences(&from_noon(&[&onset, &[0.0; 36], &[1.0; 3]])), [[11, 47]]);
}

#[test]
fn a_winter_with_test_rides_is_one_silence() {
    let mut winter = from_noon(&[&[0.0; 20 * WEEK as usize]]);
    winter[NOON as usize + 5..].iter_mut().step_by(50).for_each(|total| total.departures = 3);
    assert_eq!(silences(&winter), [[0, 20 * WEEK]]);
}

#[test]
fn a_winter_that_busy_hours_break_into_pieces_is_no_habit() {
    let is_open = |hour| hour % DAY >= 6 && (hour < NOON || hour % (5 * DAY) == 10);
    let winter = totals(NOON + 20 * WEEK, |hour| 200.0 * f64::from(is_open(hour)));
    let held_back: Hour = silences(&winter).iter().map(|[from, to]| to - from).sum();
    assert!(held_back > 19 * WEEK, "{held_back}");
}

#[test]
fn confirmed_hours_are_never_implausible() {
    let mut outage = from_noon(&[&[0.0; 8]]);
    outage[NOON as usize + 4..].iter_mut().for_each(|total| total.confirmed = true);
    assert_eq!(silences(&outage), [[0, 4]]);
}

#[test]
fn opening_hours_are_no_silences_even_when_the_clocks_change() {
    for change in [-1, 1] {
        let local = |hour| if hour < NOON { hour } else { hour + change };
        let is_open = |hour| hour % WEEK < 5 * DAY && (7..21).contains(&(hour % DAY));
        assert!(silences(&totals(NOON + WEEK, |hour| 200.0 * f64::from(is_open(local(hour))))).is_empty());
    }
}

#[test]
fn the_third_silence_in_the_same_hours_makes_a_habit_of_all_three() {
    let weekly = |hour| if hour >= NOON && (hour - NOON) % WEEK < 5 { 0.0 } else { 200.0 };
    assert_eq!(silences(&totals(NOON + 2 * WEEK, weekly)), [[0, 5], [WEEK, WEEK + 5]]);
    assert!(silences(&totals(NOON + 4 * WEEK, weekly)).is_empty());
}

#[test]
fn a_false_peak_makes_no_silence_of_the_days_after_it() {
    assert!(silences(&from_noon(&[&[1000.0; 12], &[1.0; 400]])).is_empty());
}

#[test]
fn stations_that_do_not_report_are_not_missed() {
    let mut few = from_noon(&[&[0.1; 20]]);
    few[NOON as usize..].iter_mut().for_each(|total| total.stations = 1);
    assert!(silences(&few).is_empty());
}

#[test]
fn a_few_counts_far_from_the_rest_are_a_stray() {
    let mut counts = from_noon(&[]);
    let hour = START + NOON + 5 * WEEK;
    counts.push(HourTotal { hour, departures: 4, stations: 1, is_whole: false, confirmed: false });
    let stray = Implausible { span: Span::new(hour, hour + 1), reason: Implausibility::Stray };
    assert_eq!(find_implausible(&counts), [stray]);
}

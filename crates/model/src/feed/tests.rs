use dockcast_domain::time::{DAY, Hour, WEEK};
use ndarray::Array2;
use rand::RngExt;

use super::*;
use crate::{Covariates, Panel, numerics::random::stream, simulated::plain_hour};

const START: Hour = 20_000 * DAY;
const DOCKS: u16 = 400;

fn reading(bikes: u16, docks: u16) -> Option<Reading> {
    Some(Reading { bikes, docks: Some(docks) })
}

/// The digest of the hour from 0 to 3600, for one station whose polls are given in minutes.
fn digest(polls: &[(i64, Option<Reading>)]) -> HourDigest {
    let mut digester = Digester::new(0, 1);
    polls.iter().for_each(|&(minute, reading)| digester.poll(60 * minute, &[reading]));
    digester.finish()
}

/// Stations with steady Poisson riders, and what really happened at them.
struct Town {
    /// With the trips as its counts.
    panel: Panel,
    lost_rentals: f32,
}

/// `rates` are each station's riders an hour. `disturb` may change a station's bikes before the poll of a minute.
fn town(
    rates: &[[f32; 2]],
    hours: Hour,
    minutes_a_poll: i64,
    bikes: u16,
    disturb: impl Fn(i64, u16) -> u16,
) -> Town {
    let (mut random, mut stock, mut lost_rentals) = (stream(0, "town"), vec![bikes; rates.len()], 0.0);
    let mut counts = [(); 2].map(|()| Array2::zeros((hours as usize, rates.len())));
    let readings =
        |stock: &[u16]| stock.iter().map(|&bikes| reading(bikes, 2 * DOCKS - bikes)).collect::<Vec<_>>();
    let mut digests = Vec::new();
    for hour in 0..hours as usize {
        let start = 3600 * hour as i64;
        let mut digester = Digester::new(start, rates.len());
        digester.poll(start, &readings(&stock));
        for second in (start + 10..=start + 3600).step_by(10) {
            for (station, bikes) in stock.iter_mut().enumerate() {
                let [takes, brings] = rates[station].map(|rate| random.random::<f32>() < rate / 360.0);
                lost_rentals += f32::from(takes && *bikes == 0);
                let takes = takes && *bikes > 0;
                counts[0][[hour, station]] += f32::from(takes);
                counts[1][[hour, station]] += f32::from(brings);
                *bikes = *bikes + u16::from(brings) - u16::from(takes);
            }
            if second % (60 * minutes_a_poll) == 0 {
                stock.iter_mut().for_each(|bikes| *bikes = disturb(second / 60, *bikes));
                digester.poll(second, &readings(&stock));
            }
        }
        digests.push(digester.finish());
    }
    let [departures, arrivals] = counts;
    let covariates: Vec<Covariates> = (START..START + hours).map(plain_hour).collect();
    Town { panel: Panel { covariates, departures, arrivals: Some(arrivals), stock: digests }, lost_rentals }
}

fn without_counts(panel: &Panel) -> Panel {
    Panel { departures: Array2::from_elem(panel.departures.dim(), f32::NAN), arrivals: None, ..panel.clone() }
}

/// Inferred over true departures in the second week. The first has its counts if `is_taught`.
fn inferred_share(town: &Town, is_taught: bool) -> f32 {
    let [first, second] =
        [0, 1].map(|week| town.panel.rows(week * WEEK as usize..(week + 1) * WEEK as usize));
    let mut feed = FeedState::new(first.departures.ncols());
    feed.complete(&if is_taught { first } else { without_counts(&first) });
    feed.complete(&without_counts(&second)).departures.sum() / second.departures.sum()
}

#[test]
fn a_digest_holds_only_its_own_hour_and_knows_nothing_of_gaps() {
    let whole =
        digest(&[(-10, reading(5, 5)), (10, reading(3, 7)), (60, reading(0, 10)), (61, reading(9, 1))]);
    let station = whole.stations[0];
    // Half of the first interval's two bikes, and all three of the second's.
    assert_eq!(
        (station.watched, station.changes, station.last),
        (3600, [4 * 16, 0], reading(0, 10).zip(Some(0)))
    );
    assert_eq!(whole.ran_out(0), Some([true, false]));

    let left_out = digest(&[(0, reading(5, 5)), (20, None), (40, reading(1, 9)), (50, reading(2, 8))]);
    assert_eq!(
        (left_out.stations[0].watched, left_out.stations[0].changes, left_out.ran_out(0)),
        (600, [0, 16], None)
    );
    assert!(!digest(&[(-60, reading(5, 5)), (30, reading(2, 8))]).is_watched(0));
}

#[test]
fn trips_that_cancel_out_between_polls_are_inferred() {
    // At these intervals the falls show about 94%, 75% and 46% of the departures. The inference expects riders in groups,
    // as real ones come, so it stays short of these lone ones where most are hidden.
    for (minutes_a_poll, least) in [(1, 0.97), (5, 0.92), (20, 0.78)] {
        let share =
            inferred_share(&town(&[[4.0; 2]; 12], 2 * WEEK, minutes_a_poll, DOCKS, |_, bikes| bikes), false);
        assert!((least..1.05).contains(&share), "{share} at {minutes_a_poll} minutes");
    }
}

#[test]
fn vans_and_glitches_are_not_riders() {
    let disturb = |minute: i64, bikes: u16| match minute % 480 {
        0 => bikes - 12,
        5 | 240 => bikes + 12,
        300 => bikes - 12,
        _ => bikes,
    };
    let share = inferred_share(&town(&[[1.0; 2]; 12], 2 * WEEK, 5, DOCKS, disturb), false);
    assert!((share - 1.0).abs() < 0.05, "{share}");
}

#[test]
fn counts_teach_the_inference_its_bias() {
    // A bike drops out of the count for one poll in every hour.
    let flicker =
        |minute: i64, bikes: u16| bikes + u16::from(minute % 60 == 10) - u16::from(minute % 60 == 5);
    let town = town(&[[2.0; 2]; 12], 2 * WEEK, 5, DOCKS, flicker);
    let [untaught, taught] = [false, true].map(|is_taught| inferred_share(&town, is_taught));
    assert!(untaught > 1.3 && (taught - 1.0).abs() < 0.08, "{untaught} and {taught}");
}

#[test]
fn riders_who_find_no_bike_are_estimated_from_counts_or_from_the_feed_alone() {
    let refill = |minute: i64, bikes: u16| if minute % 480 == 0 { 8 } else { bikes };
    let town = town(&[[3.0, 1.0]; 12], 2 * WEEK, 2, 8, refill);
    for panel in [town.panel.clone(), without_counts(&town.panel)] {
        let mut feed = FeedState::new(12);
        let hours = (0..panel.covariates.len()).flat_map(|row| feed.observe(&panel, row).shortages);
        let lost: f32 = hours.map(|(_, shortage)| shortage.lost[0]).sum();
        assert!((lost / town.lost_rentals - 1.0).abs() < 0.15, "{lost} for {}", town.lost_rentals);
    }
}

#[test]
fn inference_stays_bounded_however_rare_the_polls_and_empty_the_stations() {
    let rates = [[30.0, 2.0], [20.0, 19.0], [1.0, 0.0], [0.0; 2], [8.0, 1.0], [3.0; 2]];
    for minutes_a_poll in [10, 60] {
        let town = town(&rates, 6 * WEEK, minutes_a_poll, 1, |_, bikes| bikes.min(3));
        let inferred = FeedState::new(rates.len()).complete(&without_counts(&town.panel)).departures;
        assert!(inferred.iter().filter(|trips| !trips.is_nan()).all(|trips| (0.0..100.0).contains(trips)));
        assert!(inferred.row(inferred.nrows() - 1).sum() >= 0.0);
    }
}

#[test]
fn a_large_bias_does_not_feed_on_itself_once_the_counts_stop() {
    // The last six stations have riders, who are counted, but their stock never moves.
    let polled = |rate: f32, weeks: Hour| {
        town(&[[[rate; 2]; 6], [[0.0; 2]; 6]].concat(), weeks * WEEK, 10, DOCKS, |_, bikes| bikes).panel
    };
    let mut counted = polled(4.0, 2);
    for counts in [&mut counted.departures, counted.arrivals.as_mut().unwrap()] {
        (6..12).for_each(|station| counts.column_mut(station).fill(station as f32 - 4.0));
    }
    let mut feed = FeedState::new(12);
    feed.complete(&counted);
    // Then the others get half as many riders again, which raises what is expected of those six.
    let inferred =
        feed.complete(&without_counts(&polled(6.0, 8).rows(2 * WEEK as usize..8 * WEEK as usize))).departures;
    let most = inferred.fold(0.0, |most: f32, &trips| if trips < most { most } else { trips });
    assert!(most < 30.0, "{most} trips in an hour");
}

#[test]
fn a_feed_that_stands_still_is_no_fall_in_demand_unless_it_does_so_every_night() {
    let mut panel = without_counts(&town(&[[4.0; 2]; 12], 2 * WEEK, 10, DOCKS, |_, bikes| bikes).panel);
    let still = town(&[[0.0; 2]; 12], 1, 10, DOCKS, |_, bikes| bikes).panel.stock.remove(0);
    let (nights, frozen) = ((0..2 * WEEK as usize).filter(|row| row % 24 < 4), 12 * 24 + 9..14 * 24);
    nights.chain(frozen.clone()).for_each(|row| panel.stock[row] = still.clone());
    let mut feed = FeedState::new(12);
    let trips = feed.complete(&panel).departures;
    assert!(frozen.clone().all(|row| trips.row(row).sum().is_nan()));
    assert_eq!(feed.stalled_since(), Some(START + frozen.start as Hour));
    assert!(trips.row(11 * 24 + 3).sum() < 2.0);
}

#[test]
fn risks_are_scored_by_their_brier_skill_and_their_gap_to_what_happened() {
    let mut scorer = RiskScorer::default();
    assert_eq!((scorer.scores().skill, scorer.scores().calibration), (None, None));
    for (chance, came_true) in [(0.0, false), (0.0, false), (0.75, true), (0.75, false)] {
        scorer.add(chance, came_true);
    }
    let scores = scorer.scores();
    assert_eq!(
        (scores.brier, scores.calibration, scores.bands[1].frequency),
        (Some(0.625 / 4.0), Some(0.25), 0.5)
    );
    assert!((scores.skill.unwrap() - (1.0 - 0.625 / 0.75)).abs() < 1e-9);
}

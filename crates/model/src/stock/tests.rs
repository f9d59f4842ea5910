use rand::RngExt;

use super::*;
use crate::numerics::random::stream;

const CAPACITY: u32 = 12;
const DEPARTURES: [f32; 4] = [6.0, 0.0, 22.0, 1.0];
const ARRIVALS: [f32; 4] = [2.0, 0.0, 20.0, 9.0];

/// Means of: ran empty, ran full, lost rentals, lost returns, final stock. And the median time to empty.
fn simulate(start: u32) -> ([f32; 5], f32) {
    const RUNS: usize = 20_000;
    let (mut random, mut sums, mut times) = (stream(0, "riders"), [0.0; 5], Vec::new());
    for _ in 0..RUNS {
        let (mut bikes, mut emptied, mut filled) = (start, None, false);
        for (hour, (out, back)) in DEPARTURES.into_iter().zip(ARRIVALS).enumerate() {
            let mut time = 0.0;
            loop {
                time += random.sample::<f32, _>(rand_distr::Exp1) / (out + back);
                match (time < 1.0 && random.random::<f32>() < out / (out + back), bikes) {
                    _ if time >= 1.0 => break,
                    (true, 0) => sums[2] += 1.0,
                    (false, CAPACITY) => sums[3] += 1.0,
                    (takes, _) => bikes = if takes { bikes - 1 } else { bikes + 1 },
                }
                emptied = emptied.or((bikes == 0).then_some(hour as f32 + time));
                filled |= bikes == CAPACITY;
            }
        }
        times.extend(emptied);
        (sums[1], sums[4]) = (sums[1] + f32::from(u8::from(filled)), sums[4] + bikes as f32);
    }
    times.sort_by(f32::total_cmp);
    sums[0] = times.len() as f32;
    (sums.map(|sum| sum / RUNS as f32), times[times.len() / 2])
}

fn period(hours: f32, departures: f32, arrivals: f32) -> Period {
    Period { hours, departures, arrivals }
}

fn ahead() -> Vec<Period> {
    DEPARTURES.into_iter().zip(ARRIVALS).map(|(out, back)| period(1.0, out, back)).collect()
}

fn fresh(bikes: u32) -> Report {
    Report { bikes, ..Report::default() }
}

fn risk(room: Room, bikes: u32, ahead: &[Period]) -> Risk {
    assess(room, Some(&fresh(bikes)), ahead).risk.unwrap()
}

fn level_after(report: &Report) -> StockLevel {
    project(Room::Docks(40), report, &[]).remove(0)
}

#[test]
fn the_chain_agrees_with_a_simulation_however_its_hours_are_cut() {
    let cut: Vec<_> =
        ahead().into_iter().flat_map(|hour| [0.3, 0.7].map(|hours| Period { hours, ..hour })).collect();
    for start in [3, 9] {
        let (simulated, median) = simulate(start);
        for periods in [ahead(), cut.clone()] {
            let risk = risk(Room::Docks(CAPACITY), start, &periods);
            let end = project(Room::Docks(CAPACITY), &fresh(start), &[periods])[1].mean;
            let exact = [risk.p_empty, risk.p_full, risk.lost_rentals, risk.lost_returns, end];
            for (exact, simulated) in exact.into_iter().zip(simulated) {
                assert!((exact - simulated).abs() < 0.01 + 0.02 * simulated, "{exact} for {simulated}");
            }
            assert!((risk.empty_in_hours.unwrap() - median).abs() < 0.2, "{risk:?} for {median}");
        }
    }
}

#[test]
fn the_target_holds_the_stocks_that_lose_least() {
    let risks: Vec<_> = (0..=CAPACITY).map(|bikes| risk(Room::Docks(CAPACITY), bikes, &ahead())).collect();
    let losses: Vec<_> = risks.iter().map(|risk| risk.lost_rentals + risk.lost_returns).collect();
    let limit = losses.iter().copied().fold(f32::MAX, f32::min) * (1.0 + NEAR_MINIMUM.0) + NEAR_MINIMUM.1;
    let Assessment { target_low: low, target_high: high, .. } = assess(Room::Docks(CAPACITY), None, &ahead());
    for (bikes, loss) in (0..).zip(losses) {
        assert_eq!((low..=high.unwrap()).contains(&bikes), loss <= limit, "{bikes} bikes");
    }
    assert_eq!(
        (risks[0].bikes_to_add, risks[0].p_empty, risks[0].empty_in_hours),
        (low as i32, 1.0, Some(0.0))
    );
}

#[test]
fn a_station_without_riders_stays_as_it_is() {
    let idle = vec![period(1.0, 0.0, 0.0); 3];
    let Assessment { target_low, target_high, risk } = assess(Room::Docks(1), Some(&fresh(1)), &idle);
    let risk = risk.unwrap();
    assert_eq!((target_low, target_high, risk.p_empty, risk.empty_in_hours), (0, Some(1), 0.0, None));
    assert_eq!(project(Room::Docks(1), &fresh(1), &[idle])[1].mean, 1.0);
}

#[test]
fn unlimited_room_is_never_full_and_runs_empty_as_a_vast_station_does() {
    for bikes in [0, 5, 60] {
        let [unlimited, vast] = [Room::Unlimited, Room::Docks(400)].map(|room| risk(room, bikes, &ahead()));
        assert_eq!((unlimited.p_full, unlimited.full_in_hours, unlimited.lost_returns), (0.0, None, 0.0));
        assert!((unlimited.p_empty - vast.p_empty).abs() < 1e-3, "{unlimited:?} for {vast:?}");
        assert_eq!(unlimited.bikes_to_add, vast.bikes_to_add);
    }
}

#[test]
fn an_old_report_is_moved_and_widened_and_the_order_follows_it() {
    let report = Report { bikes: 38, unseen: vec![period(1.0, 7.0, 1.0); 3], ..Report::default() };
    let level = level_after(&report);
    assert!((level.mean - 20.0).abs() < 0.1 && level.p90 - level.p10 > 10, "{level:?}");
    let coming = [period(1.0, 1.0, 8.0)];
    assert!(risk(Room::Docks(40), 38, &coming).bikes_to_add < -5);
    let risk = assess(Room::Docks(40), Some(&report), &coming).risk.unwrap();
    assert!(risk.bikes == 20 && risk.bikes_to_add == 0 && risk.p_full < 0.05, "{risk:?}");
}

#[test]
fn a_repeated_report_holds_at_a_quiet_station_and_not_at_a_busy_one() {
    let repeated = |bikes, departures, arrivals| {
        level_after(&Report { bikes, unchanged: vec![period(1.0, departures, arrivals); 5], unseen: vec![] })
    };
    let (quiet, busy, starved) = (repeated(30, 0.2, 0.05), repeated(30, 4.0, 1.0), repeated(0, 4.0, 0.2));
    assert_eq!([quiet.p10, quiet.p90, starved.p90], [30, 30, 0]);
    assert!((busy.mean - 15.0).abs() < 0.1, "{busy:?}");
}

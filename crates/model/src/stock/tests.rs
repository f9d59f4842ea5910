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

#[test]
fn the_chain_agrees_with_a_simulation() {
    for start in [3, 9] {
        let risk = assess(CAPACITY, Some(start), &DEPARTURES, &ARRIVALS).risk.unwrap();
        let (simulated, median) = simulate(start);
        let exact = [risk.p_empty, risk.p_full, risk.lost_rentals, risk.lost_returns, risk.projected[3].mean];
        for (exact, simulated) in exact.into_iter().zip(simulated) {
            assert!((exact - simulated).abs() < 0.01 + 0.02 * simulated, "{exact} for {simulated}");
        }
        assert!((risk.empty_in_hours.unwrap() - median).abs() < 0.2, "{risk:?} for {median}");
    }
}

#[test]
fn the_target_holds_the_stocks_that_lose_least() {
    let assessed: Vec<_> =
        (0..=CAPACITY).map(|bikes| assess(CAPACITY, Some(bikes), &DEPARTURES, &ARRIVALS)).collect();
    let risks: Vec<_> = assessed.iter().map(|assessment| assessment.risk.as_ref().unwrap()).collect();
    let losses: Vec<_> = risks.iter().map(|risk| risk.lost_rentals + risk.lost_returns).collect();
    let limit = losses.iter().copied().fold(f32::MAX, f32::min) * (1.0 + NEAR_MINIMUM.0) + NEAR_MINIMUM.1;
    let [low, high] = assessed[0].target;
    for (bikes, loss) in (0..).zip(losses) {
        assert_eq!((low..=high).contains(&bikes), loss <= limit, "{bikes} bikes");
    }
    assert_eq!(
        (risks[0].bikes_to_add, risks[0].p_empty, risks[0].empty_in_hours),
        (low as i32, 1.0, Some(0.0))
    );
}

#[test]
fn a_station_without_riders_stays_as_it_is() {
    let Assessment { target, risk } = assess(1, Some(1), &[0.0; 3], &[0.0; 3]);
    let risk = risk.unwrap();
    assert_eq!((target, risk.p_empty, risk.empty_in_hours, risk.projected[2].mean), ([0, 1], 0.0, None, 1.0));
}

//! A station's stock as a birth-death chain, with rates that change each hour.
//!
//! It is solved by uniformisation: a slice of time holds a Poisson number of riders, and each of them
//! takes a bike or brings one, unless the station is empty or full.

/// Keeps the Poisson weights well within range, and the series short.
const MOST_RIDERS_A_SLICE: f32 = 16.0;
/// Past this, an hour's outcome no longer depends on the number of riders.
const MOST_RIDERS_AN_HOUR: f32 = 2_000.0;
const NEGLIGIBLE: f64 = 1e-7;
/// A stock is on target if its expected loss is at most this share, plus these riders, above the least.
const NEAR_MINIMUM: (f32, f32) = (0.05, 0.25);

pub struct Assessment {
    /// The lowest and highest stock whose expected losses are near the minimum.
    pub target: [u32; 2],
    pub risk: Option<Risk>,
}

#[derive(Debug, Default)]
pub struct Risk {
    /// At any time in the span.
    pub p_empty: f32,
    pub p_full: f32,
    /// The median time, given that it happens.
    pub empty_in_hours: Option<f32>,
    pub full_in_hours: Option<f32>,
    pub lost_rentals: f32,
    pub lost_returns: f32,
    pub bikes_to_add: i32,
    /// At the end of each hour.
    pub projected: Vec<StockLevel>,
}

#[derive(Debug)]
pub struct StockLevel {
    pub mean: f32,
    pub p10: u32,
    pub p90: u32,
}

/// An hour, as equal slices.
struct Riders {
    slices: usize,
    /// The chances that a rider takes a bike, and brings one.
    takes: f32,
    brings: f32,
    /// By `n`: the chances of exactly `n` riders in a slice, and of more.
    counts: Vec<(f32, f32)>,
}

impl Riders {
    fn new(departures: f32, arrivals: f32) -> Self {
        let riders = departures + arrivals;
        let slices = (riders.min(MOST_RIDERS_AN_HOUR) / MOST_RIDERS_A_SLICE).ceil().max(1.0);
        let mean = f64::from(riders.min(MOST_RIDERS_AN_HOUR) / slices);
        let (mut exactly, mut more, mut counts) = ((-mean).exp(), 1.0, Vec::new());
        while more > NEGLIGIBLE {
            more -= exactly;
            counts.push((exactly as f32, more.max(0.0) as f32));
            exactly *= mean / counts.len() as f64;
        }
        let takes = if riders > 0.0 { departures / riders } else { 0.5 };
        Self { slices: slices as usize, takes, brings: 1.0 - takes, counts }
    }
}

/// `capacity` is at least 1; the rates are mean trips in each hour.
pub fn assess(capacity: u32, bikes: Option<u32>, departures: &[f32], arrivals: &[f32]) -> Assessment {
    let hours: Vec<_> = departures.iter().zip(arrivals).map(|(&out, &back)| Riders::new(out, back)).collect();
    let top = capacity.max(1) as usize;
    let losses = losses_by_start(top, &hours);
    let least = losses.iter().copied().fold(f32::INFINITY, f32::min);
    let is_near = |loss: &f32| *loss <= least * (1.0 + NEAR_MINIMUM.0) + NEAR_MINIMUM.1;
    let [low, high] = [losses.iter().position(is_near), losses.iter().rposition(is_near)]
        .map(|level| level.unwrap_or(0) as u32);
    let risk = bikes.map(|bikes| Risk {
        bikes_to_add: bikes.clamp(low, high).cast_signed() - bikes.cast_signed(),
        ..follow(top, top.min(bikes as usize), &hours)
    });
    Assessment { target: [low, high], risk }
}

/// Expected lost riders for each starting stock, worked backwards from the end.
fn losses_by_start(top: usize, hours: &[Riders]) -> Vec<f32> {
    let [mut after, mut sum, mut next] = [(); 3].map(|()| vec![0.0_f32; top + 1]);
    for hour in hours.iter().rev().flat_map(|hour| std::iter::repeat_n(hour, hour.slices)) {
        sum.fill(0.0);
        // Horner's rule, over the number of riders.
        for &(exactly, more) in hour.counts.iter().rev() {
            for ((next, around), after) in next[1..top].iter_mut().zip(sum.windows(3)).zip(&after[1..]) {
                *next = exactly * after + hour.takes * around[0] + hour.brings * around[2];
            }
            next[0] = exactly * after[0] + hour.takes * (more + sum[0]) + hour.brings * sum[1];
            next[top] = exactly * after[top] + hour.takes * sum[top - 1] + hour.brings * (more + sum[top]);
            std::mem::swap(&mut sum, &mut next);
        }
        std::mem::swap(&mut after, &mut sum);
    }
    after
}

/// For one level of stock: its chance; its chance without having been empty; and without having been full.
/// The fourth lane only fills a vector register.
type Chances = [f32; 4];

fn mix(first: Chances, first_weight: f32, second: Chances, second_weight: f32) -> Chances {
    std::array::from_fn(|lane| first[lane] * first_weight + second[lane] * second_weight)
}

fn follow(top: usize, start: usize, hours: &[Riders]) -> Risk {
    let absorb = |levels: &mut [Chances]| (levels[0][1], levels[top][2]) = (0.0, 0.0);
    let touched = |levels: &[Chances]| {
        let [all, never_empty, never_full, _] =
            levels.iter().fold([0.0; 4], |sum, &level| mix(sum, 1.0, level, 1.0));
        [never_empty, never_full].map(|never| (1.0 - never / all).clamp(0.0, 1.0))
    };
    let [mut levels, mut sum, mut next] = [(); 3].map(|()| vec![[0.0; 4]; top + 1]);
    levels[start] = [1.0; 4];
    absorb(&mut levels);
    let (mut risk, mut course) = (Risk::default(), vec![(0.0, touched(&levels))]);
    for (index, hour) in hours.iter().enumerate() {
        for slice in 1..=hour.slices {
            sum.fill([0.0; 4]);
            for &(exactly, more) in &hour.counts {
                sum.iter_mut().zip(&levels).for_each(|(sum, &level)| *sum = mix(*sum, 1.0, level, exactly));
                risk.lost_rentals += more * hour.takes * levels[0][0];
                risk.lost_returns += more * hour.brings * levels[top][0];
                for (next, around) in next[1..top].iter_mut().zip(levels.windows(3)) {
                    *next = mix(around[0], hour.brings, around[2], hour.takes);
                }
                next[0] = mix(levels[0], hour.takes, levels[1], hour.takes);
                next[top] = mix(levels[top - 1], hour.brings, levels[top], hour.brings);
                absorb(&mut next);
                std::mem::swap(&mut levels, &mut next);
            }
            // Subnormal numbers are slow on some processors.
            levels.iter_mut().zip(&sum).for_each(|(level, sum)| {
                *level = sum.map(|chance| if chance < 1e-12 { 0.0 } else { chance })
            });
            course.push((index as f32 + slice as f32 / hour.slices as f32, touched(&levels)));
        }
        risk.projected.push(summarise(&levels));
    }
    let [p_empty, p_full] = touched(&levels);
    Risk {
        p_empty,
        p_full,
        empty_in_hours: median_time(&course, 0),
        full_in_hours: median_time(&course, 1),
        ..risk
    }
}

fn summarise(levels: &[Chances]) -> StockLevel {
    let quantile = |share: f32| {
        let cumulative = levels.iter().scan(0.0, |sum, level| {
            *sum += level[0];
            Some(*sum)
        });
        cumulative.take_while(|&sum| sum < share).count() as u32
    };
    let mean = levels.iter().enumerate().map(|(bikes, level)| bikes as f32 * level[0]).sum();
    StockLevel { mean, p10: quantile(0.1), p90: quantile(0.9) }
}

/// `course` holds times, with the chances of having been empty and full by then.
fn median_time(course: &[(f32, [f32; 2])], fate: usize) -> Option<f32> {
    let half = Some(course.last()?.1[fate] / 2.0).filter(|&half| half > 5e-4)?;
    let reached = course.iter().position(|(_, chances)| chances[fate] >= half)?;
    let [(start, before), (end, after)] =
        [reached.saturating_sub(1), reached].map(|index| (course[index].0, course[index].1[fate]));
    Some(if reached == 0 { 0.0 } else { start + (end - start) * (half - before) / (after - before) })
}

#[cfg(test)]
mod tests {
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
            let exact =
                [risk.p_empty, risk.p_full, risk.lost_rentals, risk.lost_returns, risk.projected[3].mean];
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
        assert_eq!(
            (target, risk.p_empty, risk.empty_in_hours, risk.projected[2].mean),
            ([0, 1], 0.0, None, 1.0)
        );
    }
}

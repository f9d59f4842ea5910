//! Follows the distribution of the stock forward in time, from a known start.

use super::riders::RiderProcess;

/// What may happen to a station whose present stock is known.
#[derive(Debug, Default)]
pub struct Risk {
    /// The chance that it is empty at any time in the span.
    pub p_empty: f32,
    /// The chance that it is full at any time in the span.
    pub p_full: f32,
    /// The median time until it is empty, given that this happens.
    pub empty_in_hours: Option<f32>,
    /// The median time until it is full, given that this happens.
    pub full_in_hours: Option<f32>,
    /// The expected riders who find no bike.
    pub lost_rentals: f32,
    /// The expected riders who find no free dock.
    pub lost_returns: f32,
    /// The bikes that bring the stock into its target range; negative to take some away.
    pub bikes_to_add: i32,
    /// The stock at the end of each hour.
    pub projected: Vec<StockLevel>,
}

/// The distribution of a station's bikes at one time.
#[derive(Debug)]
pub struct StockLevel {
    /// The expected bikes.
    pub mean: f32,
    /// The 10th percentile.
    pub p10: u32,
    /// The 90th percentile.
    pub p90: u32,
}

/// For one level of stock: its chance; its chance without having been empty; and without having been full.
/// The fourth lane only fills a vector register.
type Chances = [f32; 4];

fn mix(first: Chances, first_weight: f32, second: Chances, second_weight: f32) -> Chances {
    std::array::from_fn(|lane| first[lane] * first_weight + second[lane] * second_weight)
}

/// The risk of a station that starts with `start` bikes. It leaves `bikes_to_add` at zero.
pub fn risk_from(capacity: usize, start: usize, hours: &[RiderProcess]) -> Risk {
    let absorb = |levels: &mut [Chances]| (levels[0][1], levels[capacity][2]) = (0.0, 0.0);
    let touched = |levels: &[Chances]| {
        let [all, never_empty, never_full, _] =
            levels.iter().fold([0.0; 4], |sum, &level| mix(sum, 1.0, level, 1.0));
        [never_empty, never_full].map(|never| (1.0 - never / all).clamp(0.0, 1.0))
    };
    let [mut levels, mut sum, mut next] = [(); 3].map(|()| vec![[0.0; 4]; capacity + 1]);
    levels[start] = [1.0; 4];
    absorb(&mut levels);
    let (mut risk, mut timeline) = (Risk::default(), vec![(0.0, touched(&levels))]);
    for (index, hour) in hours.iter().enumerate() {
        for slice in 1..=hour.slices {
            sum.fill([0.0; 4]);
            for &(exactly, more) in &hour.counts {
                sum.iter_mut().zip(&levels).for_each(|(sum, &level)| *sum = mix(*sum, 1.0, level, exactly));
                risk.lost_rentals += more * hour.takes * levels[0][0];
                risk.lost_returns += more * hour.brings * levels[capacity][0];
                for (next, around) in next[1..capacity].iter_mut().zip(levels.windows(3)) {
                    *next = mix(around[0], hour.brings, around[2], hour.takes);
                }
                next[0] = mix(levels[0], hour.takes, levels[1], hour.takes);
                next[capacity] = mix(levels[capacity - 1], hour.brings, levels[capacity], hour.brings);
                absorb(&mut next);
                std::mem::swap(&mut levels, &mut next);
            }
            // Subnormal numbers are slow on some processors.
            levels.iter_mut().zip(&sum).for_each(|(level, sum)| {
                *level = sum.map(|chance| if chance < 1e-12 { 0.0 } else { chance })
            });
            timeline.push((index as f32 + slice as f32 / hour.slices as f32, touched(&levels)));
        }
        risk.projected.push(summarise(&levels));
    }
    let [p_empty, p_full] = touched(&levels);
    Risk {
        p_empty,
        p_full,
        empty_in_hours: median_time(&timeline, 0),
        full_in_hours: median_time(&timeline, 1),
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

/// `timeline` holds times, with the chances of having been empty and full by then. `bound` is 0 for empty,
/// and 1 for full.
fn median_time(timeline: &[(f32, [f32; 2])], bound: usize) -> Option<f32> {
    let half = Some(timeline.last()?.1[bound] / 2.0).filter(|&half| half > 5e-4)?;
    let reached = timeline.iter().position(|(_, chances)| chances[bound] >= half)?;
    let [(start, before), (end, after)] =
        [reached.saturating_sub(1), reached].map(|index| (timeline[index].0, timeline[index].1[bound]));
    Some(if reached == 0 { 0.0 } else { start + (end - start) * (half - before) / (after - before) })
}

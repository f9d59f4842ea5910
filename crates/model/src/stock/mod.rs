//! A station's stock as a birth-death chain, with rates that change from one period to the next.
//!
//! It is solved by uniformisation: a slice of time holds a Poisson number of riders, and each of them
//! takes a bike or brings one, unless the station is empty or full.

mod levels;
mod losses;
mod report;
mod riders;
mod risk;
#[cfg(test)]
mod tests;

pub use levels::StockLevel;
use losses::losses_by_start;
pub use report::Report;
pub use riders::Period;
use riders::RiderProcess;
pub use risk::Risk;
use risk::risk_from;

/// A stock is on target if its expected loss is at most this share, plus these riders, above the least.
const NEAR_MINIMUM: (f32, f32) = (0.05, 0.25);
/// The chain's cost grows with its levels, and no real station comes near this many.
pub const MOST_BIKES: u32 = 1000;

/// How many bikes a station can hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Room {
    /// One in each of these docks, of which there are from 1 to [`MOST_BIKES`].
    Docks(u32),
    /// Any number.
    Unlimited,
}

impl Room {
    /// That of a station which shows these bikes and free docks. Thousands of docks are a way to say that there is no limit.
    pub(crate) fn holding(bikes: u32, docks: Option<u32>) -> Self {
        docks
            .map(|docks| (bikes + docks).max(1))
            .filter(|&docks| docks <= MOST_BIKES)
            .map_or(Self::Unlimited, Self::Docks)
    }
}

/// The stock that a station should have, and the risk of the stock that it has.
pub struct Assessment {
    /// The lowest stock whose expected losses are near the minimum.
    pub target_low: u32,
    /// The highest. There is none with unlimited room.
    pub target_high: Option<u32>,
    /// Absent without a report.
    pub risk: Option<Risk>,
}

/// Assesses a station over the periods `ahead`, which start where those of `report` end.
pub fn assess(room: Room, report: Option<&Report>, ahead: &[Period]) -> Assessment {
    let top = top_level(room, report, ahead);
    let riders: Vec<_> = ahead.iter().map(RiderProcess::new).collect();
    let can_fill = room != Room::Unlimited;
    let losses = losses_by_start(top, can_fill, &riders);
    let least = losses.iter().copied().fold(f32::INFINITY, f32::min);
    let is_near = |loss: &f32| *loss <= least * (1.0 + NEAR_MINIMUM.0) + NEAR_MINIMUM.1;
    let target_low = losses.iter().position(is_near).unwrap_or(0) as u32;
    let target_high = can_fill.then(|| losses.iter().rposition(is_near).unwrap_or(0) as u32);
    let risk = report.map(|report| {
        let risk = risk_in(room, top, report, &riders);
        let wanted = risk.bikes.clamp(target_low, target_high.unwrap_or(u32::MAX));
        let bikes_to_add = wanted.cast_signed() - risk.bikes.cast_signed();
        let riders_saved = (risk.lost_rentals + risk.lost_returns - least).max(0.0);
        Risk { bikes_to_add, riders_saved, ..risk }
    });
    Assessment { target_low, target_high, risk }
}

/// The risk alone, which costs half as much as an assessment.
pub(crate) fn risk(room: Room, report: &Report, ahead: &[Period]) -> Risk {
    let riders: Vec<_> = ahead.iter().map(RiderProcess::new).collect();
    risk_in(room, top_level(room, Some(report), ahead), report, &riders)
}

fn risk_in(room: Room, top: usize, report: &Report, riders: &[RiderProcess]) -> Risk {
    let risk = risk_from(&report.levels(top), top, riders);
    if room == Room::Unlimited { risk.never_full() } else { risk }
}

/// For each period `ahead`: the shares of those who come for a bike, and for a dock, that find one.
pub(crate) fn served_shares(room: Room, report: &Report, ahead: &[Period]) -> Vec<[f32; 2]> {
    let mut levels = report.levels(top_level(room, Some(report), ahead));
    let served = |period: &Period| {
        let (riders, mut lost) = (RiderProcess::new(period), [0.0; 2]);
        for _ in 0..riders.slices {
            lost.iter_mut().zip(levels.pass_slice(&riders)).for_each(|(sum, lost)| *sum += lost);
        }
        let share = |lost: f32, rate: f32| {
            if rate > 1e-5 { (1.0 - lost / (rate * period.hours)).clamp(0.0, 1.0) } else { 1.0 }
        };
        [
            share(lost[0], period.departures),
            if room == Room::Unlimited { 1.0 } else { share(lost[1], period.arrivals) },
        ]
    };
    ahead.iter().map(served).collect()
}

/// The stock where the periods of `report` end, and then after each step.
pub fn project(room: Room, report: &Report, steps: &[Vec<Period>]) -> Vec<StockLevel> {
    let mut levels = report.levels(top_level(room, Some(report), &steps.concat()));
    let start = levels.summary();
    let after = |step: &Vec<Period>| {
        levels.advance(step);
        levels.summary()
    };
    std::iter::once(start).chain(steps.iter().map(after)).collect()
}

/// The chain's highest level. With unlimited room, it is one that neither the stock nor its target comes near.
fn top_level(room: Room, report: Option<&Report>, ahead: &[Period]) -> usize {
    /// Standard deviations of the riders' net flow.
    const MARGIN: f32 = 4.0;
    if let Room::Docks(docks) = room {
        return docks.max(1) as usize;
    }
    let since = report.into_iter().flat_map(|report| report.unchanged.iter().chain(&report.unseen));
    let (mut net, mut lowest, mut highest, mut riders) = (0.0_f32, 0.0_f32, 0.0_f32, 0.0);
    for period in since.chain(ahead) {
        net += (period.arrivals - period.departures) * period.hours;
        (lowest, highest) = (lowest.min(net), highest.max(net));
        riders += (period.arrivals + period.departures) * period.hours;
    }
    let swing = (highest - lowest + MARGIN * (1.0 + riders.sqrt())).min(MOST_BIKES as f32);
    report.map_or(0, |report| report.bikes as usize) + swing as usize
}

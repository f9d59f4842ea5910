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
        let start = report.levels(top);
        let risk = risk_from(&start, &riders);
        let wanted = risk.bikes.clamp(target_low, target_high.unwrap_or(u32::MAX));
        let risk = Risk { bikes_to_add: wanted.cast_signed() - risk.bikes.cast_signed(), ..risk };
        if can_fill { risk } else { risk.never_full() }
    });
    Assessment { target_low, target_high, risk }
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

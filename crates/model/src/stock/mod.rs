//! A station's stock as a birth-death chain, with rates that change each hour.
//!
//! It is solved by uniformisation: a slice of time holds a Poisson number of riders, and each of them
//! takes a bike or brings one, unless the station is empty or full.

mod losses;
mod riders;
mod risk;
#[cfg(test)]
mod tests;

use losses::losses_by_start;
use riders::RiderProcess;
use risk::risk_from;
pub use risk::{Risk, StockLevel};

/// A stock is on target if its expected loss is at most this share, plus these riders, above the least.
const NEAR_MINIMUM: (f32, f32) = (0.05, 0.25);

/// The stock that a station should have, and the risk of the stock that it has.
pub struct Assessment {
    /// The lowest and highest stock whose expected losses are near the minimum.
    pub target: [u32; 2],
    /// Absent if the present stock is not known.
    pub risk: Option<Risk>,
}

/// Assesses a station with `capacity` docks, at least 1, and `bikes` now. The rates are its mean trips in
/// each of the coming hours.
pub fn assess(capacity: u32, bikes: Option<u32>, departures: &[f32], arrivals: &[f32]) -> Assessment {
    let hours: Vec<_> =
        departures.iter().zip(arrivals).map(|(&out, &back)| RiderProcess::new(out, back)).collect();
    let capacity = capacity.max(1) as usize;
    let losses = losses_by_start(capacity, &hours);
    let least = losses.iter().copied().fold(f32::INFINITY, f32::min);
    let is_near = |loss: &f32| *loss <= least * (1.0 + NEAR_MINIMUM.0) + NEAR_MINIMUM.1;
    let [low, high] = [losses.iter().position(is_near), losses.iter().rposition(is_near)]
        .map(|level| level.unwrap_or(0) as u32);
    let risk = bikes.map(|bikes| Risk {
        bikes_to_add: bikes.clamp(low, high).cast_signed() - bikes.cast_signed(),
        ..risk_from(capacity, capacity.min(bikes as usize), &hours)
    });
    Assessment { target: [low, high], risk }
}

//! Follows the distribution of the stock forward in time, and notes when it touches empty and full.

use super::{levels::Levels, riders::RiderProcess};

/// What may happen to a station whose stock was reported.
#[derive(Debug, Default)]
pub struct Risk {
    /// The median stock at the start of the span.
    pub bikes: u32,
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
    /// The bikes that bring `bikes` into the target range; negative to take some away.
    pub bikes_to_add: i32,
    /// The riders who would no longer be lost if the stock were now set to the best one.
    pub riders_saved: f32,
    /// The median bikes, and free docks, at the start. A station that cannot fill has no docks to count.
    pub(crate) margins: [Option<u32>; 2],
    /// The chain's chances of having been empty and full: at the start, and after each period.
    pub(crate) touched: Vec<[f32; 2]>,
}

impl Risk {
    /// The same, for a station at which no rider can find the docks full.
    pub fn never_full(self) -> Self {
        Self { p_full: 0.0, full_in_hours: None, lost_returns: 0.0, margins: [self.margins[0], None], ..self }
    }
}

/// It leaves `bikes_to_add` and `riders_saved` at zero. `top` is the highest level.
pub fn risk_from(start: &Levels, top: usize, periods: &[RiderProcess]) -> Risk {
    let mut levels = start.watched();
    let (mut hours, mut lost, mut timeline) = (0.0, [0.0; 2], vec![(0.0, levels.touched())]);
    let mut touched = vec![levels.touched()];
    for riders in periods {
        for _ in 0..riders.slices {
            let [rentals, returns] = levels.pass_slice(riders);
            (hours, lost) = (hours + riders.hours_a_slice, [lost[0] + rentals, lost[1] + returns]);
            timeline.push((hours, levels.touched()));
        }
        touched.push(timeline[timeline.len() - 1].1);
    }
    let ([p_empty, p_full], bikes) = (touched[periods.len()], start.quantile(0.5));
    Risk {
        bikes,
        p_empty,
        p_full,
        empty_in_hours: median_time(&timeline, 0),
        full_in_hours: median_time(&timeline, 1),
        lost_rentals: lost[0],
        lost_returns: lost[1],
        bikes_to_add: 0,
        riders_saved: 0.0,
        margins: [Some(bikes), Some((top as u32).saturating_sub(bikes))],
        touched,
    }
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

//! What a station's last report says about its stock at a later time.

use super::{levels::Levels, riders::Period};

/// The odds that a station whose report is repeated has lost touch with its feed, before its riders are considered.
const ODDS_OF_LOST_TOUCH: f32 = 0.02;

/// A station's last report, and the riders who were expected since.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The bikes that it held.
    pub bikes: u32,
    /// From the report to the last time that the feed repeated it.
    pub unchanged: Vec<Period>,
    /// From then on.
    pub unseen: Vec<Period>,
}

impl Report {
    /// Many feeds give a new report only when the stock changes. So a report that is repeated means either that
    /// no rider came, or that the station has lost touch; the more riders were expected, the likelier the latter.
    pub(super) fn levels(&self, top: usize) -> Levels {
        let bikes = top.min(self.bikes as usize);
        // Riders who are turned away leave the stock as it is.
        let [can_take, can_bring] = [bikes > 0, bikes < top].map(f32::from);
        let changes =
            |period: &Period| (can_take * period.departures + can_bring * period.arrivals) * period.hours;
        let nobody_came = (-self.unchanged.iter().map(changes).sum::<f32>()).exp();
        let mut levels = Levels::certain(top, bikes);
        levels.advance(&self.unchanged);
        levels.blend(bikes, nobody_came / (nobody_came + ODDS_OF_LOST_TOUCH));
        levels.advance(&self.unseen);
        levels
    }
}

//! The layout of the filter's state vector, as consecutive named blocks. Every state is in log trips.

use std::ops::Range;

use super::weather::EFFECTS;
use crate::anchor::calendar::{PARTS, SLOTS};

/// Consecutive states of one kind.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Artifacts store the block under this name, so it never changes.
    pub name: &'static str,
    /// The index of its first state.
    pub start: usize,
    pub len: usize,
}

impl Block {
    const fn then(self, name: &'static str, len: usize) -> Block {
        Block { name, start: self.end(), len }
    }

    pub const fn end(self) -> usize {
        self.start + self.len
    }

    pub fn states(self) -> Range<usize> {
        self.start..self.end()
    }
}

/// A random walk.
pub const LEVEL: Block = Block { name: "level", start: 0, len: 1 };
/// AR(1) states that last hours, most of a day, and days.
pub const AR1: Block = LEVEL.then("ar1", 3);
/// Today's own level.
pub const TODAY: Block = AR1.then("today", 1);
/// How far today's shape is that of a day off: it finds holidays that no calendar lists.
pub const TODAY_OFF: Block = TODAY.then("today_off", 1);
/// The level of recent days off.
pub const DAYS_OFF: Block = TODAY_OFF.then("days_off", 1);
/// The level of each part of recent days.
pub const DAY_PARTS: Block = DAYS_OFF.then("day_parts", PARTS);
/// The number of states that move by the hour or the day. They come first.
pub const MOVING: usize = DAY_PARTS.end();

/// The coefficients of the weather's covariates.
pub const WEATHER: Block = DAY_PARTS.then("weather", EFFECTS);
/// The level of a holiday that falls on a workday.
pub const HOLIDAY: Block = WEATHER.then("holiday", 1);
/// How far such a holiday's shape is that of a day off.
pub const HOLIDAY_OFF: Block = HOLIDAY.then("holiday_off", 1);
/// The level of a day with an event.
pub const EVENT: Block = HOLIDAY_OFF.then("event", 1);
/// The coefficient of the other flow's latest innovation: departures tell of the next hour's arrivals.
pub const OTHER_FLOW: Block = EVENT.then("other_flow", 1);

/// The hours of a workday, then those of a weekend day.
pub const SHAPE: Block = OTHER_FLOW.then("shape", SLOTS);
/// How far each weekday's shape is that of a day off.
pub const WEEKDAY_OFF: Block = SHAPE.then("weekday_off", 7);
/// The level of each part of each weekday.
pub const WEEKDAY_PARTS: Block = WEEKDAY_OFF.then("weekday_parts", 7 * PARTS);

/// Every block, in order.
pub const BLOCKS: [Block; 14] = [
    LEVEL,
    AR1,
    TODAY,
    TODAY_OFF,
    DAYS_OFF,
    DAY_PARTS,
    WEATHER,
    HOLIDAY,
    HOLIDAY_OFF,
    EVENT,
    OTHER_FLOW,
    SHAPE,
    WEEKDAY_OFF,
    WEEKDAY_PARTS,
];
/// The length of the state vector.
pub const STATES: usize = BLOCKS[BLOCKS.len() - 1].end();

/// Whether a state belongs to the anchor, which is the level and the calendar. The rest are its residual.
pub fn is_anchor(state: usize) -> bool {
    [LEVEL, HOLIDAY, HOLIDAY_OFF, SHAPE, WEEKDAY_OFF, WEEKDAY_PARTS]
        .iter()
        .any(|block| block.states().contains(&state))
}

/// Whether a state moves the whole day's level, and fades within days.
pub fn is_passing(state: usize) -> bool {
    [AR1, TODAY, DAY_PARTS].iter().any(|block| block.states().contains(&state))
}

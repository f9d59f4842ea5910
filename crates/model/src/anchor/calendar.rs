//! The cells of the day and the week by which demand is remembered.

use crate::Covariates;

/// The hours of a workday, then those of a day off.
pub const SLOTS: usize = 48;
/// Night, morning peak, midday, evening peak and evening.
pub const PARTS: usize = 5;
/// The hour at the heart of each part, and the next night's.
const PART_CENTRES: [f64; PARTS + 1] = [2.0, 7.5, 13.0, 17.5, 22.0, 26.0];
/// Riders' days change in the small hours, not at midnight.
const DAY_STARTS: u8 = 4;

pub fn hour(moment: &Covariates) -> usize {
    usize::from(moment.hour_of_day) % 24
}

pub fn weekday(moment: &Covariates) -> usize {
    usize::from(moment.weekday) % 7
}

pub fn is_weekend(moment: &Covariates) -> bool {
    weekday(moment) >= 5
}

pub fn is_day_off(moment: &Covariates) -> bool {
    is_weekend(moment) || moment.holiday
}

pub fn slot(moment: &Covariates) -> usize {
    24 * usize::from(is_day_off(moment)) + hour(moment)
}

/// The slot some hours later on the same kind of day.
pub fn shifted(slot: usize, hours: isize) -> usize {
    slot / 24 * 24 + (slot as isize + hours).rem_euclid(24) as usize
}

/// The same hour on the other kind of day.
pub fn counterpart(slot: usize) -> usize {
    (slot + 24) % SLOTS
}

pub fn riding_day(moment: &Covariates) -> i32 {
    moment.day.saturating_sub(i32::from(moment.hour_of_day < DAY_STARTS))
}

/// The two parts of the day that an hour lies between, with weights that add up to one.
pub fn blended_parts(moment: &Covariates) -> [(usize, f64); 2] {
    let hour = hour(moment) as f64;
    let hour = if hour < PART_CENTRES[0] { hour + 24.0 } else { hour };
    let before = PART_CENTRES.partition_point(|&centre| centre <= hour) - 1;
    let along = (hour - PART_CENTRES[before]) / (PART_CENTRES[before + 1] - PART_CENTRES[before]);
    [(before, 1.0 - along), ((before + 1) % PARTS, along)]
}

pub fn part(moment: &Covariates) -> usize {
    match hour(moment) {
        0..5 => 0,
        5..10 => 1,
        10..16 => 2,
        16..20 => 3,
        _ => 4,
    }
}

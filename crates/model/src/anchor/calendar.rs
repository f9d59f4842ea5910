//! The slots and parts of the day by which the total and the shares both remember demand.

use crate::data::Covariates;

/// The number of slots: the hours of a workday, then those of a day off.
pub const SLOTS: usize = 48;
/// The number of parts of a day: night, morning peak, midday, evening peak and evening.
pub const PARTS: usize = 5;
/// The hour at the heart of each part, and the next night's.
const PART_CENTRES: [f64; PARTS + 1] = [2.0, 7.5, 13.0, 17.5, 22.0, 26.0];
/// The hour at which a riding day starts: trips just after midnight belong to the evening before.
const DAY_STARTS: u8 = 4;

pub fn hour(covariates: &Covariates) -> usize {
    usize::from(covariates.hour_of_day) % 24
}

pub fn weekday(covariates: &Covariates) -> usize {
    usize::from(covariates.weekday) % 7
}

pub fn is_weekend(covariates: &Covariates) -> bool {
    weekday(covariates) >= 5
}

pub fn is_day_off(covariates: &Covariates) -> bool {
    is_weekend(covariates) || covariates.holiday
}

pub fn slot(covariates: &Covariates) -> usize {
    24 * usize::from(is_day_off(covariates)) + hour(covariates)
}

/// The slot some hours later on the same kind of day.
pub fn shifted(slot: usize, hours: isize) -> usize {
    slot / 24 * 24 + (slot as isize + hours).rem_euclid(24) as usize
}

/// The same hour on the other kind of day.
pub fn counterpart(slot: usize) -> usize {
    (slot + 24) % SLOTS
}

/// The day that an hour belongs to, as days since 1970, where days start at `DAY_STARTS`.
pub fn riding_day(covariates: &Covariates) -> i32 {
    covariates.day.saturating_sub(i32::from(covariates.hour_of_day < DAY_STARTS))
}

/// The two parts of the day that an hour lies between, with weights that add up to one.
pub fn blended_parts(covariates: &Covariates) -> [(usize, f64); 2] {
    let hour = hour(covariates) as f64;
    let hour = if hour < PART_CENTRES[0] { hour + 24.0 } else { hour };
    let before = PART_CENTRES.partition_point(|&centre| centre <= hour) - 1;
    let along = (hour - PART_CENTRES[before]) / (PART_CENTRES[before + 1] - PART_CENTRES[before]);
    [(before, 1.0 - along), ((before + 1) % PARTS, along)]
}

/// The part of the day that an hour lies in.
pub fn part(covariates: &Covariates) -> usize {
    match hour(covariates) {
        0..5 => 0,
        5..10 => 1,
        10..16 => 2,
        16..20 => 3,
        _ => 4,
    }
}

/// The mean over a week's hours of a figure that is given by slot.
pub fn weekly_mean(slots: &[f64; SLOTS]) -> f64 {
    (5.0 * slots[..24].iter().sum::<f64>() + 2.0 * slots[24..].iter().sum::<f64>()) / 168.0
}

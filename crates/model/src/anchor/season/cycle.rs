//! The curves of which a system's year is made, and what its latitude says of them beforehand.

use std::f64::consts::TAU;

/// The days in a mean year.
pub const YEAR: f64 = 365.2425;
/// The shortest harmonic has a period of five weeks, which can show a summer holiday.
const HARMONICS: usize = 10;
/// The number of curves: the winter, the year's end, and each harmonic's sine and cosine.
pub const CURVES: usize = 2 + 2 * HARMONICS;

/// The coldest day of a northern year, counted from 1 January.
const MIDWINTER: f64 = 20.0;
/// The middle of the quiet days from Christmas Eve to New Year's Day, counted likewise.
const YEARS_END: f64 = -4.5;
/// The prior deviation of the first harmonics, in log trips. Higher ones fall off by `HARMONIC_DECAY`.
const HARMONIC_DEVIATION: f64 = 0.045;
const HARMONIC_DECAY: f64 = 0.4;

/// The days from the nearest `date`, which is counted from 1 January, to `day`, which is counted from 1970.
pub fn days_from(date: f64, day: f64) -> f64 {
    (day - date + YEAR / 2.0).rem_euclid(YEAR) - YEAR / 2.0
}

/// How strong a system's seasons are likely to be, and which way round.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Climate {
    /// In degrees north; none where it is unknown.
    pub latitude: Option<f64>,
}

impl Climate {
    /// From 0 in the tropics, through 1 at 40°, to 1.6 from 55° on.
    pub fn severity(self) -> f64 {
        self.latitude.map_or(0.0, |latitude| ((latitude.abs() - 15.0) / 25.0).clamp(0.0, 1.6))
    }

    fn is_southern(self) -> bool {
        self.latitude.is_some_and(|latitude| latitude < 0.0)
    }

    /// The time of year as an angle, which is zero at midwinter.
    pub fn angle(self, day: i32) -> f64 {
        let midwinter = MIDWINTER + if self.is_southern() { YEAR / 2.0 } else { 0.0 };
        TAU * days_from(midwinter, day.into()) / YEAR
    }

    /// Each curve's value on a day. The winter's is narrow, since demand levels off in mild weather.
    pub fn curves(self, day: i32) -> [f64; CURVES] {
        let angle = self.angle(day);
        let mut curves = [0.0; CURVES];
        curves[0] = -(0.5 + 0.5 * angle.cos()).powf(2.2);
        curves[1] = -((6.5 - days_from(YEARS_END, day.into()).abs()) / 3.0).clamp(0.0, 1.0);
        let ((step_sine, step_cosine), mut harmonic) = (angle.sin_cos(), [0.0, 1.0]);
        for pair in curves[2..].chunks_mut(2) {
            let [sine, cosine] = harmonic;
            harmonic = [sine * step_cosine + cosine * step_sine, cosine * step_cosine - sine * step_sine];
            pair.copy_from_slice(&harmonic);
        }
        curves
    }

    /// The prior mean and deviation of each curve's coefficient, in log trips.
    pub fn prior(self, roughness: f64) -> [(f64, f64); CURVES] {
        let severity = self.severity();
        // Without a latitude, the first harmonics have to find the season alone.
        let first_harmonics = if self.latitude.is_some() { 0.07 } else { 0.3 };
        std::array::from_fn(|curve| match curve {
            0 => (0.95 * severity, 0.1 + 0.45 * severity),
            1 => (if self.is_southern() { 0.0 } else { 0.65 * severity.min(1.0) }, 0.3),
            2 | 3 => (0.0, first_harmonics),
            _ => (0.0, roughness * HARMONIC_DEVIATION / ((curve / 2) as f64).powf(HARMONIC_DECAY)),
        })
    }
}

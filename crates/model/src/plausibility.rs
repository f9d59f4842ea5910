//! Finds hours whose counts cannot be demand, from the system's hourly totals alone.

use dockcast_domain::time::{DAY, Hour, Span, WEEK};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Hours without a trip are implausible once they should have had this many.
const MISSED_TRIPS: f64 = 30.0;
/// The weight of an hour in the usual trips at that hour of the week, and of the day.
const WEEKLY_WEIGHT: f64 = 0.4;
const DAILY_WEIGHT: f64 = 0.2;
/// An hour of the week that was silent in this many weeks running is outside the opening hours.
const SILENT_WEEKS: u8 = 2;
/// A longer silence is a closure, and says nothing about opening hours.
const LONGEST_WEEKLY_SILENCE: Hour = 5 * DAY;

/// The departures of the whole system in one hour that has data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HourTotal {
    /// The hour.
    pub hour: Hour,
    /// Its departures.
    pub departures: u64,
    /// The stations that have a count in it. Trips give none to a station that they do not touch.
    pub stations: u32,
    /// A trip file covers it, so that the stations without a count had no trips.
    pub is_whole: bool,
    /// An operator has said that it is real.
    pub confirmed: bool,
}

/// `silence`: no trip at all where many were expected, as in an outage or a closure. `stray`: a few counts that
/// lie a day or more from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Implausibility {
    /// No trip at all, where many were expected.
    Silence,
    /// A few counts that lie a day or more from all others.
    Stray,
}

/// Hours that are not to be learnt from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Implausible {
    /// From the first to the last of them.
    pub span: Span,
    /// What is wrong with them.
    pub reason: Implausibility,
}

/// The implausible hours among `totals`, which ascend. The spans ascend too, and do not overlap.
pub fn find_implausible(totals: &[HourTotal]) -> Vec<Implausible> {
    let usual_stations =
        totals.iter().map(|total| f64::from(total.stations)).sum::<f64>() / totals.len() as f64;
    let (mut found, mut usual) = (Vec::new(), UsualTrips::default());
    for island in totals.chunk_by(|a, b| b.hour - a.hour <= DAY) {
        let counts: u32 = island.iter().map(|total| total.stations).fold(0, u32::saturating_add);
        // A pipeline that starts again brings every station, and a mistyped date only a few rows.
        if f64::from(counts) <= usual_stations / 2.0 && !island.iter().any(|total| total.confirmed) {
            found.push(Implausible { span: span_of(island), reason: Implausibility::Stray });
            continue;
        }
        let is_empty = |total: &HourTotal| total.departures == 0 && !total.confirmed;
        for run in island.chunk_by(|a, b| is_empty(a) == is_empty(b)) {
            if is_empty(&run[0]) && run.iter().map(|total| usual.expected(total)).sum::<f64>() >= MISSED_TRIPS
            {
                found.push(Implausible { span: span_of(run), reason: Implausibility::Silence });
                usual.note_silence(run);
            } else {
                run.iter().for_each(|total| usual.learn(total));
            }
        }
    }
    found
}

fn span_of(totals: &[HourTotal]) -> Span {
    Span::new(totals[0].hour, totals[totals.len() - 1].hour + 1)
}

/// Decayed means of the plausible hours so far. They go by UTC, so a clock change blurs them by an hour.
struct UsualTrips {
    by_hour_of_week: [Option<f64>; WEEK as usize],
    /// Stands in for an hour of the week that has not been seen.
    by_hour_of_day: [Option<f64>; DAY as usize],
    /// By hour of the week: the weeks running in which it was silent.
    silent_weeks: [u8; WEEK as usize],
    /// The stations that have a count in an hour.
    stations: Option<f64>,
}

impl Default for UsualTrips {
    fn default() -> Self {
        Self { by_hour_of_week: [None; _], by_hour_of_day: [None; _], silent_weeks: [0; _], stations: None }
    }
}

impl UsualTrips {
    /// The trips at those stations that the hour speaks of.
    fn expected(&self, total: &HourTotal) -> f64 {
        let [of_week, of_day] = slots(total);
        let trips = self.by_hour_of_week[of_week].or(self.by_hour_of_day[of_day]).unwrap_or(0.0);
        let share =
            self.stations.filter(|_| !total.is_whole).map_or(1.0, |usual| f64::from(total.stations) / usual);
        if self.silent_weeks[of_week] >= SILENT_WEEKS { 0.0 } else { trips * share.min(1.0) }
    }

    fn learn(&mut self, total: &HourTotal) {
        let blend = |mean: &mut Option<f64>, value: f64, weight: f64| {
            *mean = Some(mean.map_or(value, |mean| mean + weight * (value - mean)));
        };
        let [of_week, of_day] = slots(total);
        blend(&mut self.by_hour_of_week[of_week], total.departures as f64, WEEKLY_WEIGHT);
        blend(&mut self.by_hour_of_day[of_day], total.departures as f64, DAILY_WEIGHT);
        blend(&mut self.stations, total.stations.into(), DAILY_WEIGHT);
        if total.departures > 0 {
            self.silent_weeks[of_week] = 0;
        }
    }

    fn note_silence(&mut self, run: &[HourTotal]) {
        if span_of(run).len() <= LONGEST_WEEKLY_SILENCE as usize {
            for [of_week, _] in run.iter().map(slots) {
                self.silent_weeks[of_week] = self.silent_weeks[of_week].saturating_add(1);
            }
        }
    }
}

/// The hour of the week, and of the day.
fn slots(total: &HourTotal) -> [usize; 2] {
    [WEEK, DAY].map(|period| total.hour.rem_euclid(period) as usize)
}

//! Which stations are open, and so which missing counts are zeros.

use dockcast_domain::time::{Hour, Span, Spans, WEEK};
use dockcast_model::Implausibility;
use ndarray::ArrayViewMut1;

use super::{History, counts::HourCounts};

/// A station is active, and open, for this long after its last use.
pub const FOUR_WEEKS: Hour = 4 * WEEK;

/// Which stations are open, judged only by the hours that have passed.
#[derive(Clone)]
pub struct Presence {
    /// By station: covered hours since its last use.
    idle_hours: Vec<Hour>,
    first_use: Vec<Option<Hour>>,
    last_use: Vec<Hour>,
    closures_count_from: Hour,
    pub last_data: Option<Hour>,
}

impl Presence {
    pub fn new(stations: usize) -> Self {
        let (first_use, last_use) = (vec![None; stations], vec![Hour::MIN; stations]);
        Self {
            idle_hours: vec![FOUR_WEEKS; stations],
            first_use,
            last_use,
            closures_count_from: Hour::MAX,
            last_data: None,
        }
    }

    /// From now on, exactly these stations are open until they are used or fall idle.
    pub fn open_only(&mut self, stations: impl Iterator<Item = usize>) {
        self.idle_hours.fill(FOUR_WEEKS);
        stations.for_each(|station| self.idle_hours[station] = 0);
    }

    /// It is closed until its next use.
    pub(super) fn close(&mut self, station: usize) {
        self.idle_hours[station] = FOUR_WEEKS;
    }

    /// By station: the first hour that was taken in with a use.
    pub(super) fn first_uses(&self) -> &[Option<Hour>] {
        &self.first_use
    }

    /// From `hour` on, closures do not count toward the four weeks after which a station is no longer in use.
    /// The hours before it may have been taken in from one start or another, and must give the same answer.
    pub fn allow_for_closures_from(&mut self, hour: Hour) {
        self.closures_count_from = hour;
    }

    /// By station: a trip left it, or a record named it, in the last four weeks of data in which it was open.
    pub fn in_use(&self, history: &History) -> Vec<bool> {
        let Some(last) = self.last_data else { return vec![false; self.last_use.len()] };
        let silences =
            history.screening.implausible.iter().filter(|hours| hours.reason == Implausibility::Silence);
        let of_system: Vec<_> =
            silences.map(|hours| hours.span).chain(history.closures.of_system()).collect();
        let is_in_use = |(station, &used): (usize, &Hour)| {
            let closed = || {
                Spans::new(
                    of_system.iter().copied().chain(history.closures.of_station(&history.stations, station)),
                )
            };
            let closed_since = || closed().hours_within(Span::new(used, last + 1)) as Hour;
            used > last - FOUR_WEEKS
                || (used >= self.closures_count_from && used + closed_since() > last - FOUR_WEEKS)
        };
        self.last_use.iter().enumerate().map(is_in_use).collect()
    }

    /// As `in_use`, or installed according to a feed.
    pub fn active(&self, history: &History) -> Vec<bool> {
        self.in_use(history)
            .into_iter()
            .zip(&history.stations.installed)
            .map(|(used, &installed)| used || installed)
            .collect()
    }

    /// Fills an hour's rows, which start as NaN. `closed` says whether a station is closed to departures, and to arrivals.
    pub(super) fn take_in(
        &mut self,
        counts: &HourCounts,
        closed: impl Fn(usize) -> [bool; 2],
        mut departures: ArrayViewMut1<f32>,
        mut arrivals: ArrayViewMut1<f32>,
    ) {
        self.last_data = Some(counts.hour);
        for (station, cell) in counts.cells.iter().enumerate() {
            let [no_departures, no_arrivals] = closed(station);
            if cell.recorded || (counts.trips_cover_departures && cell.departures > Some(0)) {
                (self.idle_hours[station], self.last_use[station]) = (0, counts.hour);
                self.first_use[station].get_or_insert(counts.hour);
            } else if counts.trips_cover_departures && !no_departures {
                self.idle_hours[station] += 1;
            }
            if !(cell.recorded || (counts.trips_cover_departures && self.idle_hours[station] < FOUR_WEEKS)) {
                continue;
            }
            if !no_departures {
                departures[station] = cell.departures.unwrap_or(0) as f32;
            }
            if !no_arrivals && (counts.trips_cover_arrivals || (cell.recorded && cell.arrivals.is_some())) {
                arrivals[station] = cell.arrivals.unwrap_or(0) as f32;
            }
        }
    }
}

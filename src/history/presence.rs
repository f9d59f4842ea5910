//! Which stations are open, and so which missing counts are zeros.

use dockcast_domain::time::{Hour, WEEK};
use ndarray::ArrayViewMut1;

use super::{counts::HourCounts, stations::Stations};

/// A station is active, and open, for this long after its last use.
pub const FOUR_WEEKS: Hour = 4 * WEEK;

/// Which stations are open, judged only by the hours that have passed.
#[derive(Clone)]
pub struct Presence {
    /// By station: covered hours since its last use.
    idle_hours: Vec<Hour>,
    first_use: Vec<Option<Hour>>,
    last_use: Vec<Hour>,
    pub last_data: Option<Hour>,
}

impl Presence {
    pub fn new(stations: usize) -> Self {
        let (first_use, last_use) = (vec![None; stations], vec![Hour::MIN; stations]);
        Self { idle_hours: vec![FOUR_WEEKS; stations], first_use, last_use, last_data: None }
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

    /// By station: a trip left it, or a record named it, in the last four weeks of data.
    pub fn in_use(&self) -> Vec<bool> {
        self.last_use
            .iter()
            .map(|&hour| self.last_data.is_some_and(|last| hour > last - FOUR_WEEKS))
            .collect()
    }

    /// As `in_use`, or installed according to a feed.
    pub fn active(&self, stations: &Stations) -> Vec<bool> {
        self.in_use()
            .into_iter()
            .zip(&stations.installed)
            .map(|(used, &installed)| used || installed)
            .collect()
    }

    /// Fills an hour's rows, which start as NaN.
    pub(super) fn take_in(
        &mut self,
        counts: &HourCounts,
        mut departures: ArrayViewMut1<f32>,
        mut arrivals: ArrayViewMut1<f32>,
    ) {
        self.last_data = Some(counts.hour);
        for (station, cell) in counts.cells.iter().enumerate() {
            if cell.recorded || (counts.trips_cover_departures && cell.departures > Some(0)) {
                (self.idle_hours[station], self.last_use[station]) = (0, counts.hour);
                self.first_use[station].get_or_insert(counts.hour);
            } else if counts.trips_cover_departures {
                self.idle_hours[station] += 1;
            }
            if !(cell.recorded || (counts.trips_cover_departures && self.idle_hours[station] < FOUR_WEEKS)) {
                continue;
            }
            departures[station] = cell.departures.unwrap_or(0) as f32;
            if counts.trips_cover_arrivals || (cell.recorded && cell.arrivals.is_some()) {
                arrivals[station] = cell.arrivals.unwrap_or(0) as f32;
            }
        }
    }
}

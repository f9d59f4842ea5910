//! Stored counts as the model sees them, with zero, unknown and closed told apart.

use dockcast_domain::time::{Hour, Span, WEEK};
use dockcast_model::Panel;
use ndarray::{Array2, ArrayViewMut1, Axis};

use super::{
    View,
    counts::{
        HourCounts, {self},
    },
    roster::Roster,
};
use crate::error::{Error, Result};

/// A station is active, and open, for this long after its last use.
pub const FOUR_WEEKS: Hour = 4 * WEEK;
/// 320 MB for both flows: 22,000 stations for ten weeks, or 2,200 for two years.
const MAX_PANEL_CELLS: usize = 40_000_000;
/// A station that would have had more trips than this before its first was not yet open.
const TRIPS_MISSED_BY_CHANCE: f32 = 7.0;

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

    /// By station: a trip left it, or a record named it, in the last four weeks of data.
    pub fn in_use(&self) -> Vec<bool> {
        self.last_use
            .iter()
            .map(|&hour| self.last_data.is_some_and(|last| hour > last - FOUR_WEEKS))
            .collect()
    }

    /// As `in_use`, or installed according to a feed.
    pub fn active(&self, roster: &Roster) -> Vec<bool> {
        self.in_use().into_iter().zip(&roster.installed).map(|(used, &installed)| used || installed).collect()
    }

    /// Fills an hour's rows, which start as NaN.
    fn take_in(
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

/// A window of history that was read on its own.
pub struct Period {
    pub panel: Panel,
    pub open_at_start: Vec<usize>,
    /// As of the window's end.
    pub presence: Presence,
}

impl View {
    /// The hours of `span`, which must follow those that `presence` has taken in.
    pub async fn panel(&self, span: Span, presence: &mut Presence) -> Result<Panel> {
        let shape = (span.len(), self.roster.size());
        if shape.0 * shape.1 > MAX_PANEL_CELLS {
            let (hours, stations) = shape;
            return Err(Error::Invalid(format!(
                "{hours} hours of {stations} stations are more than {MAX_PANEL_CELLS} station-hours; choose a shorter window"
            )));
        }
        let [mut departures, mut arrivals] = [(); 2].map(|()| Array2::from_elem(shape, f32::NAN));
        let mut unread = span;
        while !unread.is_empty() {
            for counts in counts::next_hours(&self.pool, self.system.id, &self.roster, &mut unread).await? {
                let row = (counts.hour - span.from) as usize;
                if counts.covered {
                    presence.take_in(&counts, departures.row_mut(row), arrivals.row_mut(row));
                }
            }
        }
        let arrivals = arrivals.iter().any(|count| !count.is_nan()).then_some(arrivals);
        Ok(Panel { covariates: self.moments(span).await?, departures, arrivals })
    }

    /// The hours of `span`, with hindsight about which stations were open before their first trip in it.
    pub async fn period(&self, span: Span) -> Result<Period> {
        let mut presence = Presence::new(self.roster.size());
        presence.open_only(0..self.roster.size());
        let mut panel = self.panel(span, &mut presence).await?;
        let first_rows = openings(&panel.departures, span, &presence);
        let open_at_start = (0..first_rows.len()).filter(|&station| first_rows[station] == 0).collect();
        for counts in [Some(&mut panel.departures), panel.arrivals.as_mut()].into_iter().flatten() {
            for (mut column, &first_row) in counts.axis_iter_mut(Axis(1)).zip(&first_rows) {
                column.iter_mut().take(first_row).for_each(|count| *count = f32::NAN);
            }
        }
        for (station, _) in first_rows.iter().enumerate().filter(|(_, row)| **row == span.len()) {
            presence.idle_hours[station] = FOUR_WEEKS;
        }
        Ok(Period { panel, open_at_start, presence })
    }
}

/// By station: the first row in which it was open.
fn openings(departures: &Array2<f32>, span: Span, presence: &Presence) -> Vec<usize> {
    let (mut own_trips, mut trips_before) = (vec![0.0; departures.ncols()], vec![0.0]);
    for (row, counts) in departures.outer_iter().enumerate() {
        let known = counts.iter().map(|count| count.max(0.0));
        own_trips.iter_mut().zip(known.clone()).for_each(|(total, count)| *total += count);
        trips_before.push(trips_before[row] + known.sum::<f32>());
    }
    let first_row = |(first_use, own_trips): (&Option<Hour>, f32)| {
        let Some(row) = first_use.map(|hour| (hour - span.from) as usize) else { return span.len() };
        let share = own_trips / (trips_before[span.len()] - trips_before[row]).max(1.0);
        if share * trips_before[row] > TRIPS_MISSED_BY_CHANCE { row } else { 0 }
    };
    presence.first_use.iter().zip(own_trips).map(first_row).collect()
}

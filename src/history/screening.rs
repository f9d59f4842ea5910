//! Which stored hours are demand: those that are covered, plausible, and not in a closure of the whole system.

use dockcast_domain::time::{DAY, Hour, Span, Spans};
use dockcast_model::{HourTotal, Implausibility, Implausible, find_implausible};

use super::closures::Closures;
use crate::store::{confirmations::ConfirmationRow, counts::HourSummary};

/// A silence this long is taken for a closure of the system, and not for an outage.
pub const FOUND_CLOSURE_HOURS: usize = 3 * DAY as usize;

pub struct Screening {
    /// Stored, but not learnt from. Earliest first.
    pub implausible: Vec<Implausible>,
    /// The hours that are learnt from.
    usable: Spans,
    /// From the first to the last covered hour, strays aside.
    pub data: Option<Span>,
}

impl Screening {
    /// `hours` ascend.
    pub fn new(hours: &[HourSummary], closures: &Closures, confirmations: &[ConfirmationRow]) -> Self {
        let closed = Spans::new(closures.of_system());
        let confirmed = Spans::new(confirmations.iter().map(ConfirmationRow::span));
        let covered = || hours.iter().filter(|hour| hour.covered);
        let open = covered().filter(|hour| !closed.contains(hour.hour));
        let totals: Vec<_> = open.map(|hour| total(hour, confirmed.contains(hour.hour))).collect();
        let implausible = find_implausible(&totals);

        let held_back = Spans::new(implausible.iter().map(|hours| hours.span));
        let usable = totals.iter().filter(|total| !held_back.contains(total.hour));
        let usable = Spans::new(usable.map(|total| Span::new(total.hour, total.hour + 1)));
        let strays = Spans::new(
            implausible.iter().filter(|hours| hours.reason == Implausibility::Stray).map(|hours| hours.span),
        );
        let data = || covered().map(|hour| hour.hour).filter(|&hour| !strays.contains(hour));
        let data = data().next().zip(data().next_back()).map(|(first, last)| Span::new(first, last + 1));
        Self { implausible, usable, data }
    }

    /// The runs of usable hours within `span`, earliest first.
    pub fn usable(&self, span: Span) -> impl DoubleEndedIterator<Item = Span> {
        self.usable.within(span)
    }

    pub fn is_usable(&self, hour: Hour) -> bool {
        self.usable.contains(hour)
    }

    /// The implausible hours within `span`, earliest first.
    pub fn implausible_within(&self, span: Span) -> impl DoubleEndedIterator<Item = Implausible> {
        let cut = self
            .implausible
            .iter()
            .map(move |hours| Implausible { span: hours.span.intersect(span), ..*hours });
        cut.filter(|hours| !hours.span.is_empty())
    }
}

/// Records win over trips station by station, so where they name as many stations, the total is theirs.
pub fn departures(hour: &HourSummary) -> u64 {
    let is_recorded = hour.recorded_stations >= hour.trip_stations;
    if is_recorded { hour.recorded } else { hour.trips.max(hour.recorded) }.cast_unsigned()
}

fn total(hour: &HourSummary, confirmed: bool) -> HourTotal {
    HourTotal {
        hour: hour.hour,
        departures: departures(hour),
        stations: hour.recorded_stations.max(hour.trip_stations).cast_unsigned(),
        is_whole: hour.trips_cover,
        confirmed,
    }
}

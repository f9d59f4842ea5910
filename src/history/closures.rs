//! When the system, or some of its stations, are closed.

use dockcast_domain::time::{DAY, Hour, Span};
use ndarray::Array2;

use super::stations::Stations;
use crate::{
    error::{Error, Result},
    store::{
        closures::ClosureRow,
        feed_closures::{FeedClosure, Flow},
    },
};

/// Every forecast looks through them all.
const MOST_DECLARED: usize = 10_000;
/// A feed's word that a station is closed holds for forecasts that start up to this long after it was last given.
const FEED_TRUSTED_HOURS: Hour = 2 * DAY;

/// Closures that were declared, and those that a feed showed. Each list is earliest first.
pub struct Closures {
    pub declared: Vec<ClosureRow>,
    pub reported: Vec<FeedClosure>,
}

/// For departures and then arrivals, `[hour, station]`: whether it is closed.
pub type ClosedHours = [Array2<bool>; 2];

impl Closures {
    /// Refuses closures past the most that a system may have.
    pub fn check_room(&self, more: usize) -> Result<()> {
        if self.declared.len() + more > MOST_DECLARED {
            return Err(Error::TooLarge(format!(
                "a system may have {MOST_DECLARED} declared closures; one closure can name many stations"
            )));
        }
        Ok(())
    }

    /// The declared closures of the whole system.
    pub fn of_system(&self) -> impl Iterator<Item = Span> {
        self.declared.iter().filter(|closure| closure.stations.is_none()).map(ClosureRow::span)
    }

    /// The past hours of `span` that are not to be learnt from. `None` if there are none.
    pub fn past(&self, stations: &Stations, span: Span) -> Option<ClosedHours> {
        self.hours(stations, span, |closure| Some(closure.span()))
    }

    /// The hours of a forecast that are closed, as known at its start. A feed does not say when a station will open.
    pub fn ahead(&self, stations: &Stations, span: Span) -> Option<ClosedHours> {
        self.hours(stations, span, |closure| {
            let known_until = closure.to_hour + if closure.ongoing { FEED_TRUSTED_HOURS } else { 0 };
            (closure.from_hour..known_until).contains(&span.from).then_some(span)
        })
    }

    /// The hours of `span` that are declared closed. `None` if there are none.
    pub fn declared_in(&self, stations: &Stations, span: Span) -> Option<ClosedHours> {
        self.hours(stations, span, |_| None)
    }

    fn hours(
        &self,
        stations: &Stations,
        span: Span,
        reach: impl Fn(&FeedClosure) -> Option<Span>,
    ) -> Option<ClosedHours> {
        let mut closed: Option<ClosedHours> = None;
        let mut mark = |flow: Flow, station: Option<usize>, hours: Span| {
            let hours = hours.intersect(span);
            if !hours.is_empty() {
                let flows = closed.get_or_insert_with(|| {
                    [(); 2].map(|()| Array2::from_elem((span.len(), stations.len()), false))
                });
                let rows = (hours.from - span.from) as usize..(hours.to - span.from) as usize;
                let columns = station.map_or(0..stations.len(), |station| station..station + 1);
                flows[flow as usize].slice_mut(ndarray::s![rows, columns]).fill(true);
            }
        };
        for (closure, flow) in
            self.declared.iter().flat_map(|closure| [(closure, Flow::Departures), (closure, Flow::Arrivals)])
        {
            match &closure.stations {
                None => mark(flow, None, closure.span()),
                Some(keys) => (keys.iter().filter_map(|&key| stations.index_of_key(key)))
                    .for_each(|station| mark(flow, Some(station), closure.span())),
            }
        }
        for closure in self.reported.iter().filter(|closure| !closure.is_daily()) {
            if let Some(hours) = reach(closure).filter(|hours| !hours.intersect(span).is_empty())
                && let Some(station) = stations.index_of_id(&closure.feed_id)
            {
                mark(closure.flow, Some(station), hours);
            }
        }
        closed
    }

    /// The declared closures of one station that have an end.
    pub fn of_station(&self, stations: &Stations, station: usize) -> impl Iterator<Item = Span> {
        let names =
            move |keys: &Vec<i32>| keys.iter().any(|&key| stations.index_of_key(key) == Some(station));
        let own = self.declared.iter().filter(move |closure| closure.stations.as_ref().is_some_and(names));
        own.filter(|closure| closure.to_hour.is_some()).map(ClosureRow::span)
    }
}

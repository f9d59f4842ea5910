//! The riders who were turned away, as estimated from the time for which stations were empty or full.

use dockcast_domain::time::{DAY, Span, Spans};
use dockcast_model::feed::FeedHour;

use super::{History, stock};
use crate::{compute, error::Result};

/// Sums over some station-hours that a feed watched. Pairs are for rentals and empty, then returns and full.
#[derive(Clone, Copy, Default)]
pub struct Losses {
    pub riders: [f64; 2],
    pub hours_out: [f64; 2],
    pub hours_watched: u32,
    /// The trips that did start, counted or inferred.
    pub departures: f64,
}

impl Losses {
    pub fn add(&mut self, other: &Self) {
        for side in 0..2 {
            self.riders[side] += other.riders[side];
            self.hours_out[side] += other.hours_out[side];
        }
        self.hours_watched += other.hours_watched;
        self.departures += other.departures;
    }

    /// Rentals and returns together.
    pub fn all_riders(&self) -> f64 {
        self.riders[0] + self.riders[1]
    }
}

pub struct Lost {
    /// By station, and then by the hour on the local clock.
    pub stations: Vec<[Losses; DAY as usize]>,
    /// For each hour of the span.
    pub hours: Vec<Losses>,
}

/// `chosen` says by station whether it is wanted.
pub async fn read(history: &History, span: Span, chosen: Vec<bool>) -> Result<Lost> {
    let mut lost =
        Lost { stations: vec![Default::default(); chosen.len()], hours: vec![Losses::default(); span.len()] };
    // The running hour is left out, since its first minutes would stand for all of it.
    let past = Span::new(span.from, span.to.min(history.clock.current_hour()));
    let Some(polled) = Spans::new(history.feed_hours.within(past)).extent() else { return Ok(lost) };
    let ((mut feed, mut presence), chosen) =
        (stock::feed_at(history, polled.from).await?, std::sync::Arc::new(chosen));
    for week in stock::weeks(polled) {
        let (panel, chosen) = (stock::panel(history, week, &mut presence).await?, chosen.clone());
        (feed, lost) = compute::in_background(move || {
            for (row, at) in panel.covariates.iter().enumerate() {
                let FeedHour { trips, shortages } = feed.observe(&panel, row);
                for (station, shortage) in shortages.into_iter().filter(|&(station, _)| chosen[station]) {
                    let (riders, hours_out) = (shortage.lost.map(f64::from), shortage.hours.map(f64::from));
                    let losses =
                        Losses { riders, hours_out, hours_watched: 1, departures: trips[0][station].into() };
                    lost.stations[station][usize::from(at.hour_of_day)].add(&losses);
                    lost.hours[(at.hour - span.from) as usize].add(&losses);
                }
            }
            (feed, lost)
        })
        .await?;
    }
    Ok(lost)
}

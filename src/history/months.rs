//! Departures by local month.

use dockcast_domain::time::{Span, Spans};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{History, counts, screening};
use crate::error::Result;

/// What is known of one month.
pub struct MonthSum {
    pub month: Span,
    pub departures: u64,
    /// The hours that trips or records cover, or in which the whole system was declared closed.
    pub known_hours: usize,
}

/// The whole months that hold `span`, over `stations` or else all. Counts that are held back as implausible are
/// in the sums, since they are what was recorded.
pub async fn sums(history: &History, span: Span, stations: Option<&[usize]>) -> Result<Vec<MonthSum>> {
    let months = history.clock.months_from(span.from).take_while(|month| month.from < span.to);
    let sums: Vec<_> = months.map(|month| sum(history, month, stations)).collect();
    // The database sends one month's counts while another's are decoded.
    stream::iter(sums).buffered(2).try_collect().await
}

async fn sum(history: &History, month: Span, stations: Option<&[usize]>) -> Result<MonthSum> {
    let covered = || history.hours_within(month).iter().filter(|hour| hour.covered);
    let departures = match stations {
        None => covered().map(screening::departures).sum(),
        Some(stations) => of_stations(history, month, stations).await?,
    };
    let closed = Spans::new(history.closures.of_system());
    let known_hours =
        covered().filter(|hour| !closed.contains(hour.hour)).count() + closed.hours_within(month);
    Ok(MonthSum { month, departures, known_hours })
}

async fn of_stations(history: &History, mut unread: Span, stations: &[usize]) -> Result<u64> {
    let mut departures = 0;
    while !unread.is_empty() {
        for hour in counts::next_hours(history, &mut unread).await?.iter().filter(|hour| hour.covered) {
            departures += stations
                .iter()
                .filter_map(|&station| hour.cells[station].departures)
                .map(u64::from)
                .sum::<u64>();
        }
    }
    Ok(departures)
}

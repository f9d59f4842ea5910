//! What the model learns from the history of stock.

use dockcast_domain::time::{ACCEPTED, Hour, Span, WEEK};
use dockcast_model::{
    Panel,
    feed::{FeedState, HourDigest},
};

use super::{FOUR_WEEKS, History, Presence, panels};
use crate::{compute, error::Result, store};

/// A digest for each hour of `span`, by the stations of `history`, or none at all if it has no polls. Stations that lie
/// outside the system's area, or are declared closed, are left out.
pub async fn digests(history: &History, span: Span) -> Result<Vec<HourDigest>> {
    let History { pool, system, stations, feed_hours, closures, .. } = history;
    if feed_hours.hours_within(span) == 0 {
        return Ok(Vec::new());
    }
    let place =
        |id: &str| stations.index_of_id(id).filter(|&station| stations.in_area.get(station) == Some(&true));
    let (mut digests, closed) =
        (vec![HourDigest::default(); span.len()], closures.declared_in(stations, span));
    let dockless: Vec<usize> = (0..stations.len()).filter(|&station| stations.dockless[station]).collect();
    for (hour, mut digest) in store::stock::digests(pool, system, span, stations.len(), place).await? {
        let row = (hour - span.from) as usize;
        if let Some([closed, _]) = &closed {
            digest = digest.reindexed(stations.len(), |station| (!closed[[row, station]]).then_some(station));
        }
        dockless.iter().for_each(|&station| digest.ignore_docks(station));
        digests[row] = digest;
    }
    Ok(digests)
}

/// As `panels::read`, with the stock.
pub async fn panel(history: &History, span: Span, presence: &mut Presence) -> Result<Panel> {
    let (panel, stock) = tokio::try_join!(panels::read(history, span, presence), digests(history, span))?;
    Ok(Panel { stock, ..panel })
}

/// Cuts a span into weeks, so that what is read at once stays small.
pub fn weeks(span: Span) -> impl Iterator<Item = Span> {
    span.hours().step_by(WEEK as usize).map(move |from| Span::new(from, from + WEEK).intersect(span))
}

/// What is known of the feed at the start of an hour, from the last four weeks of data before it.
pub async fn feed_at(history: &History, hour: Hour) -> Result<(FeedState, Presence)> {
    let (mut runs, mut left) = (Vec::new(), FOUR_WEEKS);
    for run in history.learnable(Span::new(ACCEPTED.from, hour)).runs().iter().rev() {
        runs.push(Span::new(run.from.max(run.to - left), run.to));
        left -= run.len() as Hour;
        if left <= 0 {
            break;
        }
    }
    // Runs that lie close together are read as one.
    runs.dedup_by(|earlier, later| {
        let is_close = later.from - earlier.to < WEEK;
        if is_close {
            later.from = earlier.from;
        }
        is_close
    });
    let (mut feed, mut presence) =
        (FeedState::new(history.stations.len()), Presence::new(history.stations.len()));
    for week in runs.into_iter().rev().flat_map(weeks) {
        let panel = panel(history, week, &mut presence).await?;
        feed = compute::briefly(move || {
            (0..week.len()).for_each(|row| drop(feed.observe(&panel, row)));
            feed
        })
        .await?;
    }
    Ok((feed, presence))
}

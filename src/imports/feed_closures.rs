//! Follows a feed's `is_installed`, `is_renting` and `is_returning` into closures.

use dockcast_domain::time::{DAY, Hour, Span};
use dockcast_files::StationStatus;
use foldhash::HashMap;

use crate::{
    error::Result,
    store,
    store::{
        Change,
        feed_closures::{DAILY_SLACK, FeedClosure, Flow},
    },
};

/// Takes in a poll that was made in `hour`.
pub async fn follow(change: &mut Change, reports: &[StationStatus], hour: Hour) -> Result<()> {
    let system_id = change.system.id;
    let stored = store::feed_closures::list(change.db(), system_id, hour - 2 * DAY).await?;
    let mut known = HashMap::<(&str, Flow), Vec<&FeedClosure>>::default();
    stored
        .iter()
        .for_each(|closure| known.entry((&closure.feed_id, closure.flow)).or_default().push(closure));
    let (mut old, mut new, mut changed_from) = (Vec::new(), Vec::new(), hour);
    for report in reports {
        for (flow, is_open) in [(Flow::Departures, report.renting), (Flow::Arrivals, report.returning)] {
            let before: Vec<FeedClosure> =
                known.get(&(&report.id[..], flow)).into_iter().flatten().copied().cloned().collect();
            let after = step(before.clone(), (&report.id, flow), report.installed && is_open, hour);
            if after != before {
                changed_from = changed_from.min(first_difference(&before, &after).unwrap_or(hour));
                old.extend(before);
                new.extend(after);
            }
        }
    }
    if old.is_empty() && new.is_empty() {
        return Ok(());
    }
    store::feed_closures::replace(change, &old, &new, changed_from).await
}

/// One station's recent closures of one flow, earliest first, once it has been seen open or closed in `hour`.
fn step(
    mut closures: Vec<FeedClosure>,
    (feed_id, flow): (&str, Flow),
    is_open: bool,
    hour: Hour,
) -> Vec<FeedClosure> {
    if let Some(last) = closures.last_mut() {
        if hour + 1 < last.to_hour {
            // The document is older than one that was taken in.
            return closures;
        }
        // What happened while the feed was away for over a day is not known.
        let continues = if last.ongoing { hour - last.to_hour < DAY } else { hour < last.to_hour };
        last.ongoing = continues && !is_open;
        if last.ongoing {
            last.to_hour = hour + 1;
            return closures;
        }
    }
    if is_open {
        // The hour in which it opens is open, or forecasts made in the rest of that hour would be zero.
        closures.pop_if(|last| last.from_hour == hour);
        if let Some(last) = closures.last_mut() {
            last.to_hour = last.to_hour.min(hour);
        }
        return closures;
    }
    let is_yesterdays = |earlier: &FeedClosure| (earlier.from_hour + DAY - hour).abs() <= DAILY_SLACK;
    let yesterdays = closures.iter().position(is_yesterdays);
    let usual_end = yesterdays.map(|index| closures[index].to_hour + DAY);
    // One daily closure is enough to know the next by, so a system that closes each night keeps one row a station.
    if let Some(index) = yesterdays.filter(|&index| closures[index].is_daily()) {
        closures.remove(index);
    }
    closures.push(FeedClosure {
        feed_id: feed_id.into(),
        flow,
        from_hour: hour,
        to_hour: hour + 1,
        ongoing: true,
        usual_end,
    });
    closures
}

/// The earliest hour that one of the lists keeps from being learnt, and the other does not.
fn first_difference(before: &[FeedClosure], after: &[FeedClosure]) -> Option<Hour> {
    let spans = |closures: &[FeedClosure]| -> Vec<Span> {
        closures.iter().filter(|closure| !closure.is_daily()).map(FeedClosure::span).collect()
    };
    let (before, after) = (spans(before), spans(after));
    (0..before.len().max(after.len())).find_map(|index| match (before.get(index), after.get(index)) {
        (Some(a), Some(b)) if a == b => None,
        (Some(a), Some(b)) if a.from == b.from => Some(a.to.min(b.to)),
        (a, b) => a.into_iter().chain(b).map(|span| span.from).min(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Polls once an hour.
    fn followed(hours: std::ops::Range<Hour>, is_closed: impl Fn(Hour) -> bool) -> Vec<FeedClosure> {
        hours.fold(Vec::new(), |closures, hour| {
            step(closures, ("A", Flow::Departures), !is_closed(hour), hour)
        })
    }

    #[test]
    fn a_closure_runs_from_the_first_to_the_last_poll_that_shows_it() {
        let closures = followed(0..50, |hour| (10..40).contains(&hour));
        assert_eq!((closures.len(), closures[0].span(), closures[0].ongoing), (1, Span::new(10, 40), false));
        assert!(!closures[0].is_daily());
    }

    #[test]
    fn closing_each_night_is_daily_until_a_morning_does_not_come() {
        let nights = followed(0..10 * DAY + 3, |hour| (1..5).contains(&(hour % DAY)));
        assert_eq!(nights.iter().map(FeedClosure::is_daily).collect::<Vec<_>>(), [false, true]);
        let stays_closed = followed(0..11 * DAY, |hour| (1..5).contains(&(hour % DAY)) || hour > 10 * DAY);
        assert!(!stays_closed[1].is_daily() && stays_closed[1].ongoing);
    }

    #[test]
    fn minutes_of_closure_and_the_days_that_a_feed_was_away_are_not_kept() {
        let seen = |closures, is_open, hour| step(closures, ("A", Flow::Departures), is_open, hour);
        assert_eq!(seen(seen(Vec::new(), false, 5), true, 5), []);
        assert_eq!(seen(followed(0..6, |_| true), true, 5)[0].span(), Span::new(0, 5));
        let spans: Vec<_> =
            seen(seen(Vec::new(), false, 5), false, 100).iter().map(FeedClosure::span).collect();
        assert_eq!(spans, [Span::new(5, 6), Span::new(100, 101)]);
    }
}

//! Chooses and checks the hours that a job works on.

use dockcast_domain::time::{ACCEPTED, DAY, Hour, Span, WEEK, WindowRequest};

use crate::{
    error::{Error, Result},
    history::{History, panels, season},
};

pub const FEWEST_TARGET_HOURS: usize = 48;

const LEAD_IN_HOURS: Hour = 8 * WEEK;
const LONGEST_DAYS: usize = 800;

/// Counts that end up to this long before a feed does are still part of the default target.
const LATE_COUNTS: Hour = 6 * WEEK;

/// From the first to the last hour that can be learnt from. A feed's few hours after the counts do not lengthen it.
pub fn all_data(history: &History) -> Result<Span> {
    let counted = history.extent(ACCEPTED);
    let all = history.learnable(ACCEPTED).extent().ok_or(Error::Invalid(match history.data {
        None if history.feed_hours.extent().is_some() => "this system's feed has no whole hour yet".into(),
        None => "this system has no data yet: import trips, records or stock, or poll a feed".into(),
        Some(_) => "all of this system's data is closed or implausible".into(),
    }))?;
    let Some(counted) = counted else { return Ok(all) };
    let since = Span::new(counted.to.max(all.to - WEEK), all.to);
    Ok(if history.inferable(since).hours() < FEWEST_TARGET_HOURS {
        Span::new(all.from, counted.to)
    } else {
        all
    })
}

/// The window that was asked for, or else `default`, cut to its learnable hours.
pub fn choose(
    history: &History,
    name: &str,
    asked: Option<&WindowRequest>,
    default: Span,
    fewest: usize,
) -> Result<Span> {
    let span = asked.map_or(Ok(default), |window| history.clock.parse_window(name, window))?;
    let learnable = history.learnable(span);
    let (cut, hours) = (learnable.extent().unwrap_or(span), learnable.hours());
    if hours < fewest {
        return Err(Error::Invalid(format!(
            "the {name} ({}) has {hours} hours of data and needs {fewest}; this system's data runs from {}",
            history.clock.window(span),
            history.clock.window(all_data(history)?)
        )));
    }
    if cut.len() > LONGEST_DAYS * DAY as usize {
        return Err(Error::Invalid(format!("the {name} is longer than {LONGEST_DAYS} days")));
    }
    Ok(cut)
}

/// By default, the four weeks before `end`. Where only a feed reaches that far, it starts four weeks before the counts
/// end, since counts tell more of the stations.
pub fn target(history: &History, asked: Option<&WindowRequest>, end: Hour) -> Result<Span> {
    let reach = LATE_COUNTS.min(most_hours(history) - 4 * WEEK - 1).max(0);
    let counted = history
        .extent(Span::new(end - reach, end))
        .filter(|counted| history.inferable(Span::new(counted.to, end)).hours() > 0);
    let from = history.clock.days_before(counted.map_or(end, |counted| counted.to), 28).from;
    choose(history, "target", asked, Span::new(from, end), FEWEST_TARGET_HOURS)
}

/// By default, the target's season in the latest earlier year that has it.
pub fn source(history: &History, asked: Option<&WindowRequest>, target: Span) -> Result<Option<Span>> {
    if asked.is_some() {
        let source = choose(history, "source", asked, target, FEWEST_TARGET_HOURS)?;
        return Ok(Some(require_order(history, ("source", source), ("target", target))?));
    }
    Ok(season::earlier(history, target))
}

/// The eight weeks before the target, which the champion has seen and a challenger would otherwise not know.
/// Without a source they are the last eight weeks of data, however long ago, as after a closed winter.
pub fn lead_in(history: &History, source: Option<Span>, target: Span) -> Option<Span> {
    let since = source.map_or(ACCEPTED.from, |source| source.to);
    let end = if source.is_some() {
        target.from
    } else {
        history.learnable(Span::new(since, target.from)).extent()?.to
    };
    history.learnable(Span::new(since.max(end - LEAD_IN_HOURS.min(most_hours(history))), end)).extent()
}

/// The longest window that can be read at once.
fn most_hours(history: &History) -> Hour {
    (panels::MAX_PANEL_CELLS / history.stations.len().max(1)) as Hour
}

/// The hour from which a prior learns, if the system has a feed but too little data to fit on.
pub fn of_prior(history: &History) -> Option<Span> {
    let first = history.feed_hours.extent().and(history.observed(ACCEPTED))?.from;
    (history.learnable(ACCEPTED).hours() < FEWEST_TARGET_HOURS).then_some(Span::new(first, first + 1))
}

/// Returns the earlier span.
pub fn require_order(history: &History, earlier: (&str, Span), later: (&str, Span)) -> Result<Span> {
    if earlier.1.to > later.1.from {
        let [first, second] =
            [earlier, later].map(|(name, span)| format!("the {name} ({})", history.clock.window(span)));
        return Err(Error::Invalid(format!("{first} must end before {second} begins")));
    }
    Ok(earlier.1)
}

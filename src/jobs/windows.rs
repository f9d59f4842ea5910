//! Chooses and checks the hours that a job works on.

use dockcast_domain::time::{ACCEPTED, DAY, Hour, Span, WEEK, WindowRequest};

use crate::{
    error::{Error, Result},
    history::{History, panels, season},
};

pub const FEWEST_TARGET_HOURS: usize = 48;

const LEAD_IN_HOURS: Hour = 8 * WEEK;
const LONGEST_DAYS: usize = 800;

/// From the first to the last hour that can be learnt from.
pub fn all_data(history: &History) -> Result<Span> {
    history.extent(ACCEPTED).ok_or(Error::Invalid(match history.data {
        None => "this system has no data yet: import trips or records first".into(),
        Some(_) => "all of this system's data is closed or implausible".into(),
    }))
}

/// The window that was asked for, or else `default`, cut to its usable hours.
pub fn choose(
    history: &History,
    name: &str,
    asked: Option<&WindowRequest>,
    default: Span,
    fewest: usize,
) -> Result<Span> {
    let span = asked.map_or(Ok(default), |window| history.clock.parse_window(name, window))?;
    let (cut, hours) = (history.extent(span).unwrap_or(span), history.usable_hours(span));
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

/// By default, the four weeks before `end`.
pub fn target(history: &History, asked: Option<&WindowRequest>, end: Hour) -> Result<Span> {
    choose(history, "target", asked, history.clock.days_before(end, 28), FEWEST_TARGET_HOURS)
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
    let end = if source.is_some() { target.from } else { history.extent(Span::new(since, target.from))?.to };
    let hours = LEAD_IN_HOURS.min((panels::MAX_PANEL_CELLS / history.stations.len().max(1)) as Hour);
    history.extent(Span::new(since.max(end - hours), end))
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

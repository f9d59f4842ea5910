//! Chooses and checks the hours that a job works on.

use dockcast_domain::time::{DAY, Hour, Span, WEEK, WindowRequest};

use crate::{
    error::{Error, Result},
    forecast::{View, history::FOUR_WEEKS},
    store,
};

pub const FEWEST_TARGET_HOURS: usize = 48;
const FEWEST_SOURCE_HOURS: usize = WEEK as usize;
const LONGEST_DAYS: usize = 800;

pub fn all_data(view: &View) -> Result<Span> {
    view.data.ok_or(Error::Invalid("this system has no data yet: import trips or records first".into()))
}

/// `span` cut to its covered hours, and how many those are.
async fn covered(view: &View, span: Span) -> Result<(Span, usize)> {
    let mut hours = store::counts::summaries(&view.pool, view.system.id, span).await?;
    hours.retain(|hour| hour.covered);
    let cut = hours.first().zip(hours.last()).map(|(first, last)| Span::new(first.hour, last.hour + 1));
    Ok((cut.unwrap_or(span), hours.len()))
}

/// The window that was asked for, or else `default`, cut to its covered hours.
pub async fn choose(
    view: &View,
    name: &str,
    asked: Option<&WindowRequest>,
    default: Span,
    fewest: usize,
) -> Result<Span> {
    let span = asked.map_or(Ok(default), |window| view.clock.parse_window(name, window))?;
    let (cut, hours) = covered(view, span).await?;
    if hours < fewest {
        return Err(Error::Invalid(format!(
            "the {name} ({}) has {hours} hours of data and needs {fewest}; this system's data runs from {}",
            view.clock.window(span),
            view.clock.window(all_data(view)?)
        )));
    }
    if cut.len() > LONGEST_DAYS * DAY as usize {
        return Err(Error::Invalid(format!("the {name} is longer than {LONGEST_DAYS} days")));
    }
    Ok(cut)
}

/// By default, the four weeks before `end`.
pub async fn target(view: &View, asked: Option<&WindowRequest>, end: Hour) -> Result<Span> {
    choose(view, "target", asked, view.clock.days_before(end, 28), FEWEST_TARGET_HOURS).await
}

/// By default, the target's season in the latest earlier year that has it: from a week before the
/// target to four weeks after, which is where the model is headed.
pub async fn source(view: &View, asked: Option<&WindowRequest>, target: Span) -> Result<Option<Span>> {
    if asked.is_some() {
        let source = choose(view, "source", asked, target, FEWEST_TARGET_HOURS).await?;
        return Ok(Some(require_order(view, ("source", source), ("target", target))?));
    }
    let data = all_data(view)?;
    for years in 1.. {
        let shift = years * 8766; // hours in a mean year
        let season = Span::new(target.from - shift - WEEK, (target.to - shift + FOUR_WEEKS).min(target.from));
        if season.to <= data.from {
            break;
        }
        let [from, to] = [season.from, season.to].map(|hour| view.clock.day_around(hour).from);
        let season = Span::new(from, to);
        if let (cut, FEWEST_SOURCE_HOURS..) = covered(view, season).await? {
            return Ok(Some(cut));
        }
    }
    Ok(None)
}

/// Returns the earlier span.
pub fn require_order(view: &View, earlier: (&str, Span), later: (&str, Span)) -> Result<Span> {
    if earlier.1.to > later.1.from {
        let [first, second] =
            [earlier, later].map(|(name, span)| format!("the {name} ({})", view.clock.window(span)));
        return Err(Error::Invalid(format!("{first} must end before {second} begins")));
    }
    Ok(earlier.1)
}

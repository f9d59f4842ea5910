//! Finds the same season in earlier years.

use dockcast_domain::time::{Hour, Span, WEEK};

use super::{FOUR_WEEKS, History};
use crate::{error::Result, store};

/// A season with fewer covered hours than a week has says too little.
const FEWEST_HOURS: usize = WEEK as usize;
const HOURS_A_MEAN_YEAR: Hour = 8766;

/// `span` cut to its covered hours, and how many those are.
pub async fn covered(history: &History, span: Span) -> Result<(Span, usize)> {
    let mut hours = store::counts::summaries(&history.pool, history.system.id, span).await?;
    hours.retain(|hour| hour.covered);
    let cut = hours.first().zip(hours.last()).map(|(first, last)| Span::new(first.hour, last.hour + 1));
    Ok((cut.unwrap_or(span), hours.len()))
}

/// The season of `target` in the latest earlier year that has it: from a week before the target to four weeks
/// after, which is where a model of the target is headed.
pub async fn earlier(history: &History, target: Span) -> Result<Option<Span>> {
    let Some(data) = history.data else { return Ok(None) };
    for years in 1.. {
        let shift = years * HOURS_A_MEAN_YEAR;
        let season = Span::new(target.from - shift - WEEK, (target.to - shift + FOUR_WEEKS).min(target.from));
        if season.to <= data.from {
            break;
        }
        let [from, to] = [season.from, season.to].map(|hour| history.clock.day_around(hour).from);
        let season = Span::new(from, to);
        if let (cut, FEWEST_HOURS..) = covered(history, season).await? {
            return Ok(Some(cut));
        }
    }
    Ok(None)
}

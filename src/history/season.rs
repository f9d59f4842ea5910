//! Finds the same season in earlier years.

use dockcast_domain::time::{ACCEPTED, Hour, Span, WEEK};

use super::{FOUR_WEEKS, History};

/// A season with fewer learnable hours than a week has says too little.
const FEWEST_HOURS: usize = WEEK as usize;
const HOURS_A_MEAN_YEAR: Hour = 8766;

/// The season of `target` in the latest earlier year that has it: from a week before the target to four weeks
/// after, which is where a model of the target is headed.
pub fn earlier(history: &History, target: Span) -> Option<Span> {
    let data = history.observed(ACCEPTED)?;
    for years in 1.. {
        let shift = years * HOURS_A_MEAN_YEAR;
        let season = Span::new(target.from - shift - WEEK, (target.to - shift + FOUR_WEEKS).min(target.from));
        if season.to <= data.from {
            break;
        }
        let [from, to] = [season.from, season.to].map(|hour| history.clock.day_around(hour).from);
        let season = history.learnable(Span::new(from, to));
        if season.hours() >= FEWEST_HOURS {
            return season.extent();
        }
    }
    None
}

//! The levels of the quantiles that a caller asks for.

use crate::error::{Error, Result};

const MAX_LEVELS: usize = 99;

/// The parameter `quantiles`, or its default, in ascending order.
pub fn levels(asked: Option<&str>) -> Result<Vec<f64>> {
    let text = asked.unwrap_or("0.1,0.5,0.9");
    let levels = text
        .split_terminator(',')
        .map(|level| level.trim().parse().ok().filter(|level| (0.001..=0.999).contains(level)));
    let mut levels = (levels.collect::<Option<Vec<f64>>>().filter(|levels| levels.len() <= MAX_LEVELS)).ok_or_else(|| {
        Error::Invalid(format!("`quantiles` is {text:?}; give up to {MAX_LEVELS} levels from 0.001 to 0.999, such as 0.1,0.5,0.9"))
    })?;
    levels.iter_mut().for_each(|level| *level = (*level * 1e6).round() / 1e6);
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    Ok(levels)
}

/// `p10` for 0.1, and `p97.5` for 0.975.
pub fn label(level: f64) -> String {
    format!("p{}", (level * 1e6).round() / 1e4)
}

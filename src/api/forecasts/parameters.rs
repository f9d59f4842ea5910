//! What a caller may choose about a forecast.

use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    api::quantiles,
    error::{Error, Result},
    history::History,
    serving::{ForecastQuery, Measure},
};

pub const DEFAULT_HOURS: usize = 24;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Horizon {
    /// The first hour. By default the current one or, where counts and stock are both over 45 days old, the hour after the counts end.
    #[param(example = "2025-03-08")]
    from: Option<String>,
    /// How many hours; 24 by default.
    #[param(minimum = 1, maximum = 168)]
    hours: Option<usize>,
    /// The model to ask; by default, the champion.
    model: Option<i64>,
}

/// The parameter `hours`, or its default.
pub fn checked_hours(hours: Option<usize>) -> Result<usize> {
    match hours.unwrap_or(DEFAULT_HOURS) {
        hours @ 1..=168 => Ok(hours),
        hours => Err(Error::Invalid(format!("`hours` is {hours}; it must be from 1 to 168"))),
    }
}

impl Horizon {
    pub fn query(&self, history: &History) -> Result<ForecastQuery> {
        let hours = checked_hours(self.hours)?;
        let from = self
            .from
            .as_deref()
            .map_or_else(|| Ok(history.default_from()), |from| history.clock.parse_hour("from", from));
        let starts_at_archive_end = self.from.is_none() && history.archive_end().is_some();
        Ok(ForecastQuery { model: self.model, from: from?, hours, also: None, starts_at_archive_end })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Detail {
    /// Levels from 0.001 to 0.999, separated by commas; `0.1,0.5,0.9` by default.
    #[param(example = "0.1,0.5,0.9")]
    pub quantiles: Option<String>,
    /// Also give each mean's anchor and residual.
    pub explain: Option<bool>,
    #[param(inline)]
    pub measure: Option<Measure>,
}

impl Detail {
    /// Ascending.
    pub fn levels(&self) -> Result<Vec<f64>> {
        quantiles::levels(self.quantiles.as_deref())
    }
}

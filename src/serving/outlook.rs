//! Departures by month, up to a year ahead.

use std::sync::Arc;

use dockcast_domain::time::{DAY, Hour, Span};
use dockcast_model::PeriodForecast;

use super::{Forecaster, basis::Basis};
use crate::{
    compute,
    error::{Error, Result},
    history::covariates,
};

pub struct OutlookQuery {
    /// `None` is the champion.
    pub model: Option<i64>,
    /// The start of the first month.
    pub from: Hour,
    pub months: usize,
    pub stations: Stations,
    /// No `from` was asked for, and the system is an archive.
    pub starts_at_archive_end: bool,
}

/// The stations that are summed.
pub enum Stations {
    /// All that are active.
    All,
    /// Those of these that are active.
    ActiveAmong(Vec<usize>),
    /// These, as if they were all open.
    Exactly(Vec<usize>),
}

pub struct Outlook {
    pub basis: Basis,
    /// How many were summed.
    pub stations: usize,
    pub months: Vec<(Span, PeriodForecast)>,
}

pub async fn outlook(forecaster: &Forecaster, query: OutlookQuery) -> Result<Outlook> {
    let (history, model) = (&forecaster.history.as_of(query.from), forecaster.model(query.model).await?);
    if model.model.season(query.from / DAY).is_none() {
        return Err(Error::Conflict(format!(
            "model {} knows no seasons, so it cannot look months ahead: re-adapt, with preset `full`",
            model.id
        )));
    }
    let state = forecaster.state_for(history, &model, query.from).await?;
    let active = state.presence.active(history);
    let stations: Arc<[usize]> = match query.stations {
        Stations::All => (0..active.len()).filter(|&station| active[station]).collect(),
        Stations::ActiveAmong(stations) => stations.into_iter().filter(|&station| active[station]).collect(),
        Stations::Exactly(stations) => stations.into(),
    };
    let basis_at = |hour| Basis::new(history, &model, hour, &state, query.starts_at_archive_end);
    // Counts that are fresh today are not called old because the first month is weeks away.
    let today = history.clock.current_hour().max(model.recipe.target.to);
    let basis = Basis { warnings: basis_at(query.from.min(today)).warnings, ..basis_at(query.from) };
    let (mut state, mut months) = (state.model.clone(), Vec::new());
    for month in history.clock.months_from(query.from).take(query.months) {
        let (hours, closed) =
            (covariates::read(history, month).await?, history.closures.declared_in(&history.stations, month));
        let stations = stations.clone();
        let forecast;
        (state, forecast) = compute::briefly(move || {
            let forecast =
                state.period(&hours, &stations, closed.as_ref().map(|[departures, _]| departures.view()));
            hours.iter().for_each(|covariates| state.pass(covariates));
            (state, forecast)
        })
        .await?;
        let forecast = forecast.ok_or_else(|| {
            let date = history.clock.date(query.from);
            Error::Invalid(format!(
                "an outlook needs a day of counts from before {date}; choose a later `from`"
            ))
        })?;
        months.push((month, forecast));
    }
    Ok(Outlook { basis, stations: stations.len(), months })
}

//! Makes the day-ahead forecasts that are to be scored, beside the hour-of-week average's.

use dockcast_domain::time::{ACCEPTED, DAY, Hour, Span};
use dockcast_model::WeekAverage;
use serde::{Deserialize, Serialize};

use crate::{
    compute,
    error::Result,
    history::{FOUR_WEEKS, History, Presence, covariates, panels},
    serving::{ForecastQuery, Forecaster},
    store::issued::IssuedDay,
};

/// How far back days are replayed that have counts but no forecast.
const REPLAYED_DAYS: i32 = 60;

/// One station's day of departures. A list of these is a stored format.
#[derive(Serialize, Deserialize)]
pub struct IssuedStation {
    pub key: i32,
    /// By hour: the model's mean and dispersion, then the baseline's.
    pub hours: Vec<[f32; 4]>,
}

/// The champion's forecasts of the days that have none: today, and those since its target whose counts came later.
pub struct Issuer<'a> {
    forecaster: &'a Forecaster,
    days: std::vec::IntoIter<Span>,
    baseline: Option<Baseline>,
    now: Hour,
}

/// The hour-of-week average, as of `next`.
struct Baseline {
    next: Hour,
    average: WeekAverage,
    presence: Presence,
}

impl<'a> Issuer<'a> {
    /// `issued` are the stored days, oldest first.
    pub async fn new(forecaster: &'a Forecaster, issued: &[IssuedDay]) -> Result<Self> {
        let (history, mut days) = (&forecaster.history, Vec::new());
        let now = history.clock.current_hour();
        if let (Some(data), Some(_)) = (history.data, history.system.champion_id) {
            let first = forecaster.model(None).await?.recipe.target.to.max(data.to - REPLAYED_DAYS * DAY);
            // Steps of half a day pass over no local day, however short.
            let past = Span::new(first, data.to).hours().step_by(DAY as usize / 2).chain([data.to - 1]);
            let hours = past.chain((history.default_from() == now).then_some(now));
            days.extend(hours.map(|hour| history.clock.day_around(hour)));
            days.sort_unstable();
            days.dedup();
            days.retain(|day| {
                day.from >= first && issued.binary_search_by_key(&day.from, |day| day.from_hour).is_err()
            });
        }
        Ok(Self { forecaster, days: days.into_iter(), baseline: None, now })
    }

    /// The next day, oldest first, without its scores.
    pub async fn next(&mut self) -> Result<Option<(IssuedDay, Vec<IssuedStation>)>> {
        let history = &self.forecaster.history;
        for day in &mut self.days {
            let replayed = !day.contains(self.now);
            if replayed && history.extent(day).is_none() {
                continue;
            }
            let baseline = Baseline::at(history, self.baseline.take(), day.from).await?;
            let query = ForecastQuery {
                model: None,
                from: day.from,
                hours: day.len(),
                also: None,
                starts_at_archive_end: false,
            };
            let (forecast, covariates) =
                (self.forecaster.forecast(query).await?, covariates::read(history, day).await?);
            let station = |station: usize| {
                let hours = covariates.iter().enumerate().map(|(hour, covariates)| {
                    let ours = forecast.flows.departures.at(station, hour);
                    let usual = baseline.average.at(station, covariates);
                    [ours.mean, ours.dispersion, usual.mean, usual.dispersion]
                });
                IssuedStation { key: history.stations.key(station).cast_signed(), hours: hours.collect() }
            };
            let stations = forecast.active_stations().into_iter().map(station).collect();
            self.baseline = Some(baseline);
            let day = IssuedDay {
                from_hour: day.from,
                to_hour: day.to,
                model_id: forecast.model.id,
                replayed,
                scores: None,
            };
            return Ok(Some((day, stations)));
        }
        Ok(None)
    }
}

impl Baseline {
    /// Carries on from `earlier`, or else starts from the last eight weeks of data before `until`.
    async fn at(history: &History, earlier: Option<Self>, until: Hour) -> Result<Self> {
        let (mut average, panel, presence) = match earlier {
            Some(Self { next, average, mut presence }) => {
                (average, panels::read(history, Span::new(next, until), &mut presence).await?, presence)
            }
            None => {
                let end = history.extent(Span::new(ACCEPTED.from, until)).map_or(until, |data| data.to);
                let weeks = panels::with_hindsight(history, Span::new(end - 2 * FOUR_WEEKS, end)).await?;
                (WeekAverage::new(history.stations.len()), weeks.panel, weeks.presence)
            }
        };
        compute::briefly(move || {
            for (covariates, counts) in panel.covariates.iter().zip(panel.departures.outer_iter()) {
                average.observe(covariates, counts);
            }
            Self { next: until, average, presence }
        })
        .await
    }
}

//! Keeps each day's forecast as issued, and scores it as counts arrive.

mod advice;

pub use advice::{Advice, advise, pooled};
use dockcast_domain::time::{DAY, Hour, Span};
use dockcast_model::{NegativeBinomial, WeekAverage};
use serde::{Deserialize, Serialize};

use super::{
    ForecastQuery, View,
    history::{FOUR_WEEKS, Presence},
};
use crate::{
    compute,
    error::Result,
    store::{
        issued::{DayScores, IssuedDay},
        {self},
    },
};

/// How far back days are replayed that have counts but no forecast.
const REPLAYED_DAYS: i32 = 60;

/// One station's day of departures. A list of these is a stored format.
#[derive(Serialize, Deserialize)]
struct IssuedStation {
    key: i32,
    /// By hour: the model's mean and dispersion, then the baseline's.
    hours: Vec<[f32; 4]>,
}

impl View {
    /// The champion's id, and the hours of data since its target ended.
    pub async fn champion_age(&self) -> Result<Option<(i64, Hour)>> {
        let Some(id) = self.system.champion_id else { return Ok(None) };
        let fitted_until = self.model(None).await?.recipe.target.to;
        Ok(Some((id, self.data.map_or(0, |data| data.to - fitted_until))))
    }

    /// Issues the forecasts that are missing, scores those whose counts have changed, and returns all days.
    pub async fn monitor(&self) -> Result<Vec<IssuedDay>> {
        let mut days = store::issued::list(&self.pool, self.system.id).await?;
        if self.issue_missing(&days).await? {
            days = store::issued::list(&self.pool, self.system.id).await?;
        }
        for day in days.iter_mut().filter(|day| day.scores.is_none()) {
            let scores = self.score(day.span()).await?;
            store::issued::set_scores(&self.pool, &self.system, day.from_hour, &scores).await?;
            day.scores = Some(scores.into());
        }
        Ok(days)
    }

    /// Today's forecast, and those of the days since the champion's target that came in later.
    async fn issue_missing(&self, issued: &[IssuedDay]) -> Result<bool> {
        let (Some(data), Some(_)) = (self.data, self.system.champion_id) else { return Ok(false) };
        let (model, now) = (self.model(None).await?, self.clock.current_hour());
        let first = model.recipe.target.to.max(data.to - REPLAYED_DAYS * DAY);
        let past = Span::new(first, data.to).hours().step_by(DAY as usize / 2).chain([data.to - 1]);
        let mut days: Vec<_> = past.chain((self.default_from() == now).then_some(now)).collect();
        days.sort_unstable();
        let mut days: Vec<_> = days.into_iter().map(|hour| self.clock.day_around(hour)).collect();
        days.dedup();
        days.retain(|day| {
            day.from >= first && issued.binary_search_by_key(&day.from, |day| day.from_hour).is_err()
        });

        let mut any = false;
        let (mut baseline, mut fed_until) = (WeekAverage::new(self.roster.size()), 0);
        let mut presence = None;
        for day in days {
            if !day.contains(now) && self.extent(day).await?.is_none() {
                continue;
            }
            let panel = match &mut presence {
                Some(presence) => self.panel(Span::new(fed_until, day.from), presence).await?,
                None => {
                    let earlier = self.extent(Span::new(data.from, day.from)).await?;
                    let end = earlier.map_or(day.from, |span| span.to);
                    let period = self.period(Span::new(end - 2 * FOUR_WEEKS, end)).await?;
                    presence = Some(period.presence);
                    period.panel
                }
            };
            fed_until = day.from;
            let feed = move || {
                panel
                    .covariates
                    .iter()
                    .zip(panel.departures.outer_iter())
                    .for_each(|(at, row)| baseline.observe(at, row));
                baseline
            };
            baseline = compute::briefly(feed).await?;
            let packed = self.pack(model.id, day, &baseline).await?;
            let replayed = !day.contains(now);
            let day = IssuedDay {
                from_hour: day.from,
                to_hour: day.to,
                model_id: model.id,
                replayed,
                scores: None,
            };
            store::issued::add(&self.pool, self.system.id, &day, &packed).await?;
            any = true;
        }
        Ok(any)
    }

    async fn pack(&self, model: i64, day: Span, baseline: &WeekAverage) -> Result<Vec<u8>> {
        let query = ForecastQuery { model: Some(model), from: day.from, hours: day.len(), also: None };
        let (forecast, moments) = (self.forecast(query).await?, self.moments(day).await?);
        let station = |station: usize| {
            let hours = moments.iter().enumerate().map(|(hour, moment)| {
                let (ours, usual) =
                    (forecast.outlook.departures.at(station, hour), baseline.at(station, moment));
                [ours.mean, ours.dispersion, usual.mean, usual.dispersion]
            });
            IssuedStation { key: self.roster.stations[station].keys[0].cast_signed(), hours: hours.collect() }
        };
        Ok(postcard::to_stdvec(&forecast.active_stations().into_iter().map(station).collect::<Vec<_>>())?)
    }

    async fn score(&self, day: Span) -> Result<DayScores> {
        let Some(packed) = store::issued::packed(&self.pool, self.system.id, day.from).await? else {
            return Ok(DayScores::default());
        };
        let issued: Vec<IssuedStation> = postcard::from_bytes(&packed)?;
        // Stations that were merged since have no counts of their own to be scored on.
        let mut by_station: Vec<Vec<IssuedStation>> =
            self.roster.stations.iter().map(|_| Vec::new()).collect();
        for station in issued {
            if let Some(index) = self.roster.index_of_key(station.key) {
                by_station[index].push(station);
            }
        }
        let mut presence = Presence::new(self.roster.size());
        presence.open_only(0..self.roster.size());
        let actual = self.panel(day, &mut presence).await?.departures;
        compute::briefly(move || {
            let mut scores = DayScores::default();
            for (issued, actual) in by_station.iter().zip(actual.columns()) {
                let [issued] = &issued[..] else { continue };
                for (hour, &actual) in issued.hours.iter().zip(actual).filter(|(_, actual)| !actual.is_nan())
                {
                    scores.model.add(actual, NegativeBinomial { mean: hour[0], dispersion: hour[1] });
                    scores.baseline.add(actual, NegativeBinomial { mean: hour[2], dispersion: hour[3] });
                }
            }
            scores
        })
        .await
    }
}

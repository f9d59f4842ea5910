//! A system's issued days, with their scores. Workers store them; a reader works out what is not stored yet.

use super::{issuing::Issuer, scoring::score};
use crate::{
    error::Result,
    history::History,
    serving::Forecaster,
    store,
    store::issued::{DayScores, IssuedDay},
};

/// Every day, oldest first, as `record` would leave it. It writes nothing.
pub async fn review(forecaster: &Forecaster) -> Result<Vec<IssuedDay>> {
    let history = &forecaster.history;
    let mut days = store::issued::list(&history.pool, history.system.id).await?;
    let mut missing = Issuer::new(forecaster, &days).await?;
    for day in days.iter_mut().filter(|day| day.scores.is_none()) {
        day.scores = Some(score_stored(history, day).await?.into());
    }
    while let Some((day, stations)) = missing.next().await? {
        days.push(IssuedDay { scores: Some(score(history, day.span(), stations).await?.into()), ..day });
    }
    days.sort_by_key(|day| day.from_hour);
    Ok(days)
}

/// Stores the forecasts that are missing, and the scores of days whose counts have changed. Returns every day.
pub async fn record(forecaster: &Forecaster) -> Result<Vec<IssuedDay>> {
    let (history, History { pool, system, .. }) = (&forecaster.history, &*forecaster.history);
    let mut missing = Issuer::new(forecaster, &store::issued::list(pool, system.id).await?).await?;
    while let Some((day, stations)) = missing.next().await? {
        store::issued::add(pool, system.id, &day, &postcard::to_stdvec(&stations)?).await?;
    }
    let mut days = store::issued::list(pool, system.id).await?;
    for day in days.iter_mut().filter(|day| day.scores.is_none()) {
        let scores = score_stored(history, day).await?;
        store::issued::set_scores(pool, system, day.from_hour, &scores).await?;
        day.scores = Some(scores.into());
    }
    Ok(days)
}

async fn score_stored(history: &History, day: &IssuedDay) -> Result<DayScores> {
    match store::issued::packed(&history.pool, history.system.id, day.from_hour).await? {
        Some(packed) => score(history, day.span(), postcard::from_bytes(&packed)?).await,
        None => Ok(DayScores::default()),
    }
}

//! Makes one revision's forecasts, and keeps the last few.

use std::sync::{Arc, OnceLock};

use dockcast_domain::time::{ACCEPTED, DAY, Hour, Span};
use parking_lot::Mutex;
use sqlx::PgPool;

use super::{
    ServedForecast,
    basis::Basis,
    cache::{ModelCache, Recent},
    flows::Inputs,
    model::StoredModel,
    state::RunningState,
};
use crate::{
    compute,
    error::{Error, Result},
    history::{History, covariates, panels},
};

/// States are kept at the last few UTC midnights of data, so that a late correction replays little.
const CHECKPOINT_DAYS: Hour = 3;

#[derive(Clone, Copy, PartialEq)]
pub struct ForecastQuery {
    /// `None` is the champion.
    pub model: Option<i64>,
    pub from: Hour,
    pub hours: usize,
    /// A station to forecast although it is not active.
    pub also: Option<usize>,
    /// No `from` was asked for, and it is not now, since the system is an archive.
    pub starts_at_archive_end: bool,
}

pub struct Forecaster {
    pub history: Arc<History>,
    active: tokio::sync::OnceCell<Vec<bool>>,
    cache: Mutex<ModelCache>,
    forecasts: Mutex<Recent<(ForecastQuery, Arc<ServedForecast>), 8>>,
    /// One forecast is made at a time, so that callers who ask for the same one share it.
    forecasting: tokio::sync::Mutex<()>,
}

impl Forecaster {
    /// For the present revision, with those of `previous`'s states that still hold.
    pub(super) async fn load(pool: &PgPool, slug: &str, previous: Option<&Self>) -> Result<Self> {
        let (history, outdated) =
            History::load(pool, slug, previous.map(|previous| &*previous.history)).await?;
        let cache =
            previous.map(|previous| previous.cache.lock().carried_over(history.system.champion_id, outdated));
        let mut cache = cache.unwrap_or_default();
        if previous.is_some_and(|previous| previous.history.stations.installed != history.stations.installed)
        {
            cache.days = Recent::default();
        }
        let (active, forecasts, forecasting) = Default::default();
        Ok(Self { history: history.into(), active, cache: Mutex::new(cache), forecasts, forecasting })
    }

    /// By station: whether it is active at the end of the data.
    pub async fn active(&self) -> Result<&[bool]> {
        let find = async || {
            let recent = self.history.recent();
            let presence = match self.model(None).await {
                // The champion's state knows already, and is seldom more than an hour behind.
                Ok(champion) => self.state_at(&self.history, &champion, recent.to).await?.presence.clone(),
                Err(_) => panels::with_hindsight(&self.history, recent).await?.presence,
            };
            Ok::<_, Error>(presence.active(&self.history))
        };
        Ok(self.active.get_or_try_init(find).await?)
    }

    /// `None` is the champion.
    pub async fn model(&self, id: Option<i64>) -> Result<Arc<StoredModel>> {
        let id = id.or(self.history.system.champion_id).ok_or_else(|| {
            Error::Conflict("this system has no model yet: import data, then start an adaptation".into())
        })?;
        if let Some(model) = self.cache.lock().models.iter().find(|model| model.id == id) {
            return Ok(model.clone());
        }
        let model = Arc::new(StoredModel::open(&self.history, id).await?);
        self.cache.lock().models.add(model.clone());
        Ok(model)
    }

    pub async fn forecast(&self, query: ForecastQuery) -> Result<Arc<ServedForecast>> {
        // The odd hour lets stock, whose days start at any minute, share a forecast with other callers.
        let query =
            ForecastQuery { hours: (query.hours.max(2) - 1).next_multiple_of(DAY as usize) + 1, ..query };
        match self.made(query) {
            Some(forecast) => Ok(forecast),
            // Boxed, so that the common case does not carry this future's size.
            None => Box::pin(self.make(query)).await,
        }
    }

    /// A forecast that includes `station`, active or not, and whether it is active.
    pub async fn forecast_with(
        &self,
        query: ForecastQuery,
        station: usize,
    ) -> Result<(Arc<ServedForecast>, bool)> {
        let forecast = self.forecast(query).await?;
        if forecast.active[station] {
            return Ok((forecast, true));
        }
        Ok((self.forecast(ForecastQuery { also: Some(station), ..query }).await?, false))
    }

    /// A forecast of the 24 hours from `from`, which includes the station `also`. It may have been made for an
    /// earlier revision, so only its flows are to be used.
    pub(super) async fn day(
        &self,
        model: i64,
        from: Hour,
        also: Option<usize>,
    ) -> Result<Arc<ServedForecast>> {
        let query = ForecastQuery {
            model: Some(model),
            from,
            hours: DAY as usize,
            also: None,
            starts_at_archive_end: false,
        };
        let kept =
            self.cache.lock().days.iter().find(|day| day.model.id == model && day.from == from).cloned();
        let day = match kept {
            Some(day) => day,
            None => {
                let day = self.forecast(query).await?;
                self.cache.lock().days.add(day.clone());
                day
            }
        };
        match also {
            Some(station) if !day.active[station] => self.forecast(ForecastQuery { also, ..query }).await,
            _ => Ok(day),
        }
    }

    fn made(&self, query: ForecastQuery) -> Option<Arc<ServedForecast>> {
        self.forecasts.lock().iter().find(|(made, _)| *made == query).map(|(_, forecast)| forecast.clone())
    }

    async fn make(&self, query: ForecastQuery) -> Result<Arc<ServedForecast>> {
        let _turn = self.forecasting.lock().await;
        if let Some(forecast) = self.made(query) {
            return Ok(forecast);
        }
        let (history, model) = (&self.history.as_of(query.from), self.model(query.model).await?);
        let state = self.state_at(history, &model, query.from).await?;
        let span = Span::new(query.from, query.from + query.hours as Hour);
        let covariates = covariates::read(history, span).await?;
        let basis = Basis::new(history, &model, query.from, &state, query.starts_at_archive_end);
        let mut active = state.presence.active(history);
        query.also.into_iter().for_each(|station| active[station] = true);
        let closed = history.closures.ahead(&history.stations, span);
        let inputs = Inputs { state, covariates, active: active.clone(), closed: closed.clone() };
        let kept = self.cache.lock().flows.iter().find(|flows| flows.inputs.are_same(&inputs)).cloned();
        let flows = match kept {
            Some(flows) => flows.forecast.clone(),
            None => {
                let flows = Arc::new(compute::briefly(move || inputs.forecast()).await?);
                self.cache.lock().flows.add(flows.clone());
                flows.forecast.clone()
            }
        };
        let hours = span.hours().map(|hour| history.clock.show(hour)).collect();
        let answers = vec![OnceLock::new(); active.len()];
        let forecast = Arc::new(ServedForecast {
            model,
            from: query.from,
            hours,
            basis,
            active,
            flows,
            closed,
            answers,
        });
        self.forecasts.lock().add((query, forecast.clone()));
        Ok(forecast)
    }

    /// As `state_at`, in turn with forecasts, so that callers who need the same state share it.
    pub(super) async fn state_for(
        &self,
        history: &History,
        model: &StoredModel,
        until: Hour,
    ) -> Result<Arc<RunningState>> {
        let _turn = self.forecasting.lock().await;
        self.state_at(history, model, until).await
    }

    /// The model's state at `until`, advanced from the nearest one in memory. `history` is as of `until`.
    async fn state_at(
        &self,
        history: &History,
        model: &StoredModel,
        until: Hour,
    ) -> Result<Arc<RunningState>> {
        let nearest = self.cache.lock().nearest(history, model, until);
        let mut state = match nearest {
            Some(state) if state.next == until => return Ok(state),
            Some(state) => RunningState::clone(&state),
            None => RunningState::first(history, model, until).await?,
        };
        let last_day = until.min(history.observed(ACCEPTED).map_or(until, |data| data.to)).div_euclid(DAY);
        for midnight in (last_day + 1 - CHECKPOINT_DAYS..=last_day).map(|day| day * DAY) {
            if midnight > state.next.max(model.recipe.target.from) {
                state = state.advance(history, midnight).await?;
                self.cache.lock().checkpoints.add((model.id, Arc::new(state.clone())));
            }
        }
        let state = Arc::new(state.advance(history, until).await?);
        self.cache.lock().origins.add((model.id, state.clone()));
        Ok(state)
    }
}

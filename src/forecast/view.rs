//! One revision of one system, and the forecasts made from it.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use dockcast_domain::time::{ACCEPTED, Clock, DAY, Hour, LocalTime, Span};
use dockcast_model::{Forecast as Outlook, Model};
use parking_lot::Mutex;
use sqlx::PgPool;

use super::{cursor::Cursor, roster::Roster};
use crate::{
    compute,
    error::{Error, Result},
    store::{
        models::Recipe,
        systems::System,
        {self},
    },
};

/// With older data than this, the default forecast starts where the data ends.
const MAX_DEFAULT_LEAD: Hour = 45 * DAY;
/// States are kept at the last few UTC midnights of data, so that a late correction replays little.
const CHECKPOINT_DAYS: Hour = 3;

/// The current hour or, where the data ended long ago, the hour after it.
pub fn default_from(clock: &Clock, data: Option<Span>) -> Hour {
    let now = clock.current_hour();
    data.map(|data| data.to).filter(|end| now - end > MAX_DEFAULT_LEAD).unwrap_or(now)
}

pub struct StoredModel {
    pub id: i64,
    pub recipe: Recipe,
    pub model: Model,
}

#[derive(Clone, Copy, PartialEq)]
pub struct ForecastQuery {
    /// `None` is the champion.
    pub model: Option<i64>,
    pub from: Hour,
    pub hours: usize,
    /// A station to forecast although it is not active.
    pub also: Option<usize>,
}

/// Whole days of forecasts for every active station.
pub struct Forecast {
    pub model: Arc<StoredModel>,
    pub from: Hour,
    pub hours: Vec<LocalTime>,
    pub last_data: Option<LocalTime>,
    pub active: Vec<bool>,
    pub outlook: Outlook,
    /// By station: the API's default answer, once it has been written.
    pub answers: Vec<OnceLock<Bytes>>,
}

impl Forecast {
    pub fn active_stations(&self) -> Vec<usize> {
        (0..self.active.len()).filter(|&station| self.active[station]).collect()
    }
}

/// The last few values that were added.
#[derive(Clone)]
struct Recent<T, const N: usize>(VecDeque<T>);

impl<T, const N: usize> Default for Recent<T, N> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T, const N: usize> Recent<T, N> {
    fn add(&mut self, value: T) {
        self.0.push_front(value);
        self.0.truncate(N);
    }
}

/// What a view passes on to the next revision's, as far as it still holds. Cursors go by model id.
#[derive(Clone, Default)]
struct Memory {
    models: Recent<Arc<StoredModel>, 3>,
    checkpoints: Recent<(i64, Arc<Cursor>), 5>,
    origins: Recent<(i64, Arc<Cursor>), 3>,
}

pub struct View {
    pub pool: PgPool,
    pub system: System,
    pub clock: Clock,
    pub roster: Arc<Roster>,
    /// From the first to the last covered hour.
    pub data: Option<Span>,
    active: tokio::sync::OnceCell<Vec<bool>>,
    memory: Mutex<Memory>,
    forecasts: Mutex<Recent<(ForecastQuery, Arc<Forecast>), 8>>,
    /// One forecast is made at a time, so that callers who ask for the same one share it.
    forecasting: tokio::sync::Mutex<()>,
}

impl View {
    pub(super) async fn load(pool: &PgPool, slug: &str, previous: Option<&View>) -> Result<Self> {
        let mut db = store::snapshot(pool).await?;
        let system = store::systems::get(&mut *db, slug).await?;
        let stations = store::stations::list(&mut *db, system.id).await?;
        let stock = store::stock::latest(&mut *db, system.id).await?;
        let data = store::counts::extent(&mut *db, system.id, ACCEPTED).await?;
        let previous = previous.filter(|previous| previous.system.id == system.id);
        let known = previous.map_or(system.revision, |previous| previous.system.revision);
        let mut outdated = store::outdated_since(&mut *db, &system, known).await?;
        db.commit().await?;

        let roster = Arc::new(compute::briefly(|| Roster::new(stations, stock)).await?);
        let mut memory = previous.map(|previous| previous.memory.lock().clone()).unwrap_or_default();
        if previous.is_some_and(|previous| !previous.roster.has_same_stations(&roster)) {
            outdated = Hour::MIN;
        }
        memory.models.0.retain(|model| Some(model.id) == system.champion_id);
        memory.checkpoints.0.retain(|(_, cursor)| cursor.next <= outdated);
        memory.origins.0.retain(|(_, cursor)| cursor.next <= outdated);
        let (clock, memory) = (system.clock()?, Mutex::new(memory));
        let (active, forecasts, forecasting) = Default::default();
        Ok(Self { pool: pool.clone(), system, clock, roster, data, active, memory, forecasts, forecasting })
    }

    pub fn default_from(&self) -> Hour {
        default_from(&self.clock, self.data)
    }

    /// The last four weeks of data, or of the clock where there is none.
    pub fn recent(&self) -> Span {
        let end = self.data.map_or_else(|| self.clock.current_hour(), |data| data.to);
        self.clock.days_before(end, 28)
    }

    /// By station: whether it is active at the end of the data.
    pub async fn active(&self) -> Result<&[bool]> {
        let find = async || {
            let presence = match self.model(None).await {
                // The champion's state knows already, and is seldom more than an hour behind.
                Ok(champion) => self.cursor(&champion, self.recent().to).await?.presence.clone(),
                Err(_) => self.period(self.recent()).await?.presence,
            };
            Ok::<_, Error>(presence.active(&self.roster))
        };
        Ok(self.active.get_or_try_init(find).await?)
    }

    /// `None` is the champion.
    pub async fn model(&self, id: Option<i64>) -> Result<Arc<StoredModel>> {
        let id = id.or(self.system.champion_id).ok_or_else(|| {
            Error::Conflict("this system has no model yet: import data, then start an adaptation".into())
        })?;
        if let Some(model) = self.memory.lock().models.0.iter().find(|model| model.id == id) {
            return Ok(model.clone());
        }
        let recipe = store::models::get(&self.pool, self.system.id, id).await?.recipe.0;
        let artifacts = store::models::artifacts(&self.pool, id).await?;
        let model = compute::briefly(move || Model::from_artifacts(&artifacts)).await?;
        let model =
            model.map_err(|cause| Error::Conflict(format!("model {id} cannot be opened: {cause}")))?;
        let model = Arc::new(StoredModel { id, recipe, model });
        self.memory.lock().models.add(model.clone());
        Ok(model)
    }

    pub async fn forecast(&self, query: ForecastQuery) -> Result<Arc<Forecast>> {
        let query = ForecastQuery { hours: query.hours.next_multiple_of(DAY as usize), ..query };
        match self.made(query) {
            Some(forecast) => Ok(forecast),
            None => Box::pin(self.make(query)).await,
        }
    }

    fn made(&self, query: ForecastQuery) -> Option<Arc<Forecast>> {
        self.forecasts.lock().0.iter().find(|(made, _)| *made == query).map(|(_, forecast)| forecast.clone())
    }

    async fn make(&self, query: ForecastQuery) -> Result<Arc<Forecast>> {
        let _turn = self.forecasting.lock().await;
        if let Some(forecast) = self.made(query) {
            return Ok(forecast);
        }
        let model = self.model(query.model).await?;
        let cursor = self.cursor(&model, query.from).await?;
        let span = Span::new(query.from, query.from + query.hours as Hour);
        let moments = self.moments(span).await?;
        let last_data = cursor.presence.last_data.map(|hour| self.clock.show(hour));
        let mut active = cursor.presence.active(&self.roster);
        query.also.into_iter().for_each(|station| active[station] = true);
        let (outlook, active) =
            compute::briefly(move || (cursor.tracker.forecast(&moments, &active), active)).await?;
        let hours = span.hours().map(|hour| self.clock.show(hour)).collect();
        let answers = vec![OnceLock::new(); active.len()];
        let forecast =
            Arc::new(Forecast { model, from: query.from, hours, last_data, active, outlook, answers });
        self.forecasts.lock().add((query, forecast.clone()));
        Ok(forecast)
    }

    /// The model's state at `until`, advanced from the nearest one in memory.
    pub async fn cursor(&self, model: &StoredModel, until: Hour) -> Result<Arc<Cursor>> {
        // A state from before the target began is not on the way to later ones.
        let start = model.recipe.target.from;
        let nearest = {
            let memory = self.memory.lock();
            let kept = memory.checkpoints.0.iter().chain(&memory.origins.0);
            let usable =
                kept.filter(|(id, cursor)| *id == model.id && (start..=until).contains(&cursor.next));
            usable.map(|(_, cursor)| cursor.clone()).max_by_key(|cursor| cursor.next)
        };
        let mut cursor = match nearest {
            Some(cursor) if cursor.next == until => return Ok(cursor),
            Some(cursor) => Cursor::clone(&cursor),
            None => self.first_cursor(model, until).await?,
        };
        let last_day = until.min(self.data.map_or(until, |data| data.to)).div_euclid(DAY);
        for midnight in (last_day + 1 - CHECKPOINT_DAYS..=last_day).map(|day| day * DAY) {
            if midnight > cursor.next.max(start) {
                cursor = self.advance(cursor, midnight).await?;
                self.memory.lock().checkpoints.add((model.id, Arc::new(cursor.clone())));
            }
        }
        let cursor = Arc::new(self.advance(cursor, until).await?);
        self.memory.lock().origins.add((model.id, cursor.clone()));
        Ok(cursor)
    }
}

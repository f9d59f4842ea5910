//! One revision of one system: its settings, its stations and the extent of its data.

use dockcast_domain::time::{ACCEPTED, Clock, DAY, Hour, Span};
use sqlx::PgPool;

use super::stations::Stations;
use crate::{compute, error::Result, store, store::systems::SystemRow};

/// With older data than this, the default forecast starts where the data ends.
const MAX_DEFAULT_LEAD: Hour = 45 * DAY;

/// The current hour or, where the data ended long ago, the hour after it.
pub fn default_from(clock: &Clock, data: Option<Span>) -> Hour {
    let now = clock.current_hour();
    data.map(|data| data.to).filter(|end| now - end > MAX_DEFAULT_LEAD).unwrap_or(now)
}

/// What is stored of a system, as of one revision. Counts, weather and the calendar are read through it.
pub struct History {
    pub pool: PgPool,
    pub system: SystemRow,
    pub clock: Clock,
    pub stations: Stations,
    /// From the first to the last covered hour.
    pub data: Option<Span>,
}

impl History {
    /// Reads the present revision. Also returns the earliest hour for which a model would be given anything else
    /// than by `previous`, which is `Hour::MAX` if there is none.
    pub async fn load(pool: &PgPool, slug: &str, previous: Option<&Self>) -> Result<(Self, Hour)> {
        let mut db = store::snapshot(pool).await?;
        let system = store::systems::get(&mut *db, slug).await?;
        let rows = store::stations::list(&mut *db, system.id).await?;
        let stock = store::stock::latest(&mut *db, system.id).await?;
        let data = store::counts::extent(&mut *db, system.id, ACCEPTED).await?;
        let previous = previous.filter(|previous| previous.system.id == system.id);
        let known = previous.map_or(system.revision, |previous| previous.system.revision);
        let outdated = store::outdated_since(&mut *db, &system, known).await?;
        db.commit().await?;

        let stations = compute::briefly(|| Stations::new(rows, stock)).await?;
        let is_comparable = previous.is_some_and(|previous| previous.stations.look_alike(&stations));
        let history = Self { pool: pool.clone(), clock: system.clock()?, system, stations, data };
        Ok((history, if is_comparable { outdated } else { Hour::MIN }))
    }

    pub fn default_from(&self) -> Hour {
        default_from(&self.clock, self.data)
    }

    /// The last four weeks of data, or of the clock where there is none.
    pub fn recent(&self) -> Span {
        let end = self.data.map_or_else(|| self.clock.current_hour(), |data| data.to);
        self.clock.days_before(end, 28)
    }

    /// The span from the first to the last covered hour within `span`.
    pub async fn extent(&self, span: Span) -> Result<Option<Span>> {
        store::counts::extent(&self.pool, self.system.id, span).await
    }
}

//! Systems: one city's network each.

use dockcast_domain::time::{Clock, Hour};
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgConnection, PgExecutor, PgPool};
use utoipa::ToSchema;

use super::{Change, Topic, audit};
use crate::error::{Error, Result};

/// When a system re-adapts by itself. Years and months are counted in data, not on the calendar.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[sqlx(type_name = "text", rename_all = "kebab-case")]
pub enum Schedule {
    #[default]
    Never,
    Yearly,
    Monthly,
    WhenRecommended,
}

#[derive(Clone, Debug, FromRow)]
pub struct System {
    pub id: i32,
    pub slug: String,
    pub name: String,
    pub timezone: String,
    pub us_holidays: bool,
    pub schedule: Schedule,
    pub champion_id: Option<i64>,
    pub revision: i64,
}

impl System {
    pub fn clock(&self) -> Result<Clock> {
        Clock::new(&self.timezone).map_err(Error::internal)
    }
}

fn found(system: Option<System>, slug: &str) -> Result<System> {
    system.ok_or_else(|| Error::NotFound(format!("there is no system {slug:?}")))
}

pub async fn get(db: impl PgExecutor<'_>, slug: &str) -> Result<System> {
    found(sqlx::query_as("select * from systems where slug = $1").bind(slug).fetch_optional(db).await?, slug)
}

/// The lock still lets others add rows that refer to the system, such as jobs.
pub(super) async fn lock(db: &mut PgConnection, slug: &str) -> Result<System> {
    let query = sqlx::query_as("select * from systems where slug = $1 for no key update").bind(slug);
    found(query.fetch_optional(db).await?, slug)
}

pub async fn list(pool: &PgPool) -> Result<Vec<System>> {
    Ok(sqlx::query_as("select * from systems order by slug").fetch_all(pool).await?)
}

/// Adds the system unless it exists, and says whether it did.
pub async fn create(pool: &PgPool, slug: &str, timezone: &str, us_holidays: bool) -> Result<bool> {
    let query = sqlx::query(
        "insert into systems (slug, name, timezone, us_holidays, schedule) values ($1, $1, $2, $3, 'never')
         on conflict (slug) do nothing",
    );
    Ok(query.bind(slug).bind(timezone).bind(us_holidays).execute(pool).await?.rows_affected() > 0)
}

/// Stores the settings in `change.system`.
pub async fn save(change: &mut Change) -> Result<()> {
    let system = change.system.clone();
    sqlx::query("update systems set name = $2, timezone = $3, us_holidays = $4, schedule = $5 where id = $1")
        .bind(system.id)
        .bind(system.name)
        .bind(system.timezone)
        .bind(system.us_holidays)
        .bind(system.schedule)
        .execute(change.db())
        .await?;
    change.outdates(Hour::MIN);
    Ok(())
}

/// Whether anything is stored under hours that another time zone would read differently.
pub async fn has_hours(change: &mut Change) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select exists (select from import_days where system_id = $1)
             or exists (select from weather where system_id = $1 and import_id is not null)
             or exists (select from models where system_id = $1)",
    );
    Ok(query.bind(change.system.id).fetch_one(change.db()).await?)
}

pub async fn delete(pool: &PgPool, slug: &str, actor: &str) -> Result<()> {
    let mut transaction = pool.begin().await?;
    let system = lock(&mut transaction, slug).await?;
    sqlx::query("delete from systems where id = $1").bind(system.id).execute(&mut *transaction).await?;
    audit::record(&mut *transaction, Some(slug), actor, "deleted the system").await?;
    super::notify(&mut *transaction, Topic::Data).await?;
    Ok(transaction.commit().await?)
}

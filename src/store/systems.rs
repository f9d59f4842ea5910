//! Systems: one city's network each.

use dockcast_domain::time::Clock;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgConnection, PgExecutor, PgPool};
use utoipa::ToSchema;

use super::{audit, notifications::Topic};
use crate::error::{Error, Result};

/// When a system re-adapts by itself. Years and months are counted in data, not on the calendar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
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
pub struct SystemRow {
    pub id: i32,
    pub slug: String,
    pub name: String,
    pub timezone: String,
    pub us_holidays: bool,
    pub count_false_starts: bool,
    pub schedule: Schedule,
    pub champion_id: Option<i64>,
    pub revision: i64,
}

impl SystemRow {
    pub fn clock(&self) -> Result<Clock> {
        Clock::new(&self.timezone).map_err(Error::internal)
    }
}

fn found(system: Option<SystemRow>, slug: &str) -> Result<SystemRow> {
    system.ok_or_else(|| Error::NotFound(format!("there is no system {slug:?}")))
}

pub async fn get(db: impl PgExecutor<'_>, slug: &str) -> Result<SystemRow> {
    found(sqlx::query_as("select * from systems where slug = $1").bind(slug).fetch_optional(db).await?, slug)
}

/// The lock still lets others add rows that refer to the system, such as jobs.
pub(super) async fn lock(db: &mut PgConnection, slug: &str) -> Result<SystemRow> {
    let query = sqlx::query_as("select * from systems where slug = $1 for no key update").bind(slug);
    found(query.fetch_optional(db).await?, slug)
}

pub async fn list(pool: &PgPool) -> Result<Vec<SystemRow>> {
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

pub async fn delete(pool: &PgPool, slug: &str, actor: &str) -> Result<()> {
    let mut transaction = pool.begin().await?;
    let system = lock(&mut transaction, slug).await?;
    sqlx::query("delete from systems where id = $1").bind(system.id).execute(&mut *transaction).await?;
    audit::record(&mut *transaction, Some(slug), actor, "deleted the system").await?;
    super::notifications::notify(&mut *transaction, Topic::Data).await?;
    Ok(transaction.commit().await?)
}

//! Changes to a system's settings.

use dockcast_domain::time::Hour;

use super::Change;
use crate::error::Result;

/// Stores the settings in `change.system`.
pub async fn save(change: &mut Change) -> Result<()> {
    let system = change.system.clone();
    let zone = super::systems::get(change.db(), &system.slug).await?.timezone;
    sqlx::query("update systems set name = $2, timezone = $3, us_holidays = $4, schedule = $5, count_false_starts = $6 where id = $1")
        .bind(system.id)
        .bind(system.name)
        .bind(system.timezone)
        .bind(system.us_holidays)
        .bind(system.schedule).bind(system.count_false_starts)
        .execute(change.db())
        .await?;
    change.outdates(Hour::MIN);
    if zone != change.system.timezone {
        super::stock::follow_zone(change).await?;
    }
    Ok(())
}

/// Whether anything is stored under hours that another time zone would read differently.
pub async fn has_hours(change: &mut Change) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select exists (select from import_days where system_id = $1)
             or exists (select from weather where system_id = $1 and import_id is not null)
             or exists (select from stock_polls where system_id = $1 and import_id is not null)
             or exists (select from models where system_id = $1)",
    );
    Ok(query.bind(change.system.id).fetch_one(change.db()).await?)
}

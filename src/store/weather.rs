//! Weather, uploaded and polled.

use dockcast_domain::time::{Hour, Span};
use dockcast_files::WeatherHour;
use sqlx::PgPool;

use super::Change;
use crate::error::Result;

/// `hours` ascend. Without an import they were polled, and replace what was polled before.
pub async fn add(change: &mut Change, import_id: Option<i64>, hours: &[WeatherHour]) -> Result<()> {
    let Some(first) = hours.first() else { return Ok(()) };
    // Each hour's covariates also hold the following hour's precipitation.
    change.outdates(first.hour - 1);
    sqlx::query(
        "insert into weather (system_id, import_id, hour, temperature_c, precipitation_mm)
         select $1, $2, * from unnest($3::int[], $4::real[], $5::real[])
         on conflict (system_id, hour, import_id) do update
         set temperature_c = excluded.temperature_c, precipitation_mm = excluded.precipitation_mm",
    )
    .bind(change.system.id)
    .bind(import_id)
    .bind(hours.iter().map(|row| row.hour).collect::<Vec<_>>())
    .bind(hours.iter().map(|row| row.temperature_c).collect::<Vec<_>>())
    .bind(hours.iter().map(|row| row.precipitation_mm).collect::<Vec<_>>())
    .execute(change.db())
    .await?;
    Ok(())
}

/// One row an hour, ascending, with each column from the last import that gave it.
pub async fn list(pool: &PgPool, system_id: i32, span: Span) -> Result<Vec<WeatherHour>> {
    let query = sqlx::query_as(
        "select hour, temperature_c, precipitation_mm from weather
         where system_id = $1 and hour >= $2 and hour < $3 order by hour, import_id desc nulls last",
    );
    let rows: Vec<(Hour, Option<f32>, Option<f32>)> =
        query.bind(system_id).bind(span.from).bind(span.to).fetch_all(pool).await?;
    let latest = |versions: &[(Hour, Option<f32>, Option<f32>)]| WeatherHour {
        hour: versions[0].0,
        temperature_c: versions.iter().find_map(|version| version.1),
        precipitation_mm: versions.iter().find_map(|version| version.2),
    };
    Ok(rows.chunk_by(|a, b| a.0 == b.0).map(latest).collect())
}

pub async fn remove(change: &mut Change, import_id: i64) -> Result<()> {
    change.outdates(Hour::MIN);
    sqlx::query("delete from weather where import_id = $1").bind(import_id).execute(change.db()).await?;
    Ok(())
}

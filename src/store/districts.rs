//! The districts that lists and feeds give stations.

use sqlx::PgPool;

use super::Change;
use crate::error::Result;

/// Stores stations' ids, each with its district. A feed has no import.
pub async fn assign(
    change: &mut Change,
    import_id: Option<i64>,
    (ids, districts): (Vec<&str>, Vec<&str>),
) -> Result<()> {
    // A feed repeats itself every minute, so rows that are there already are not touched.
    let query = sqlx::query(
        "insert into districts (system_id, station_id, import_id, district)
         select $1, station_id, $2, district from (
             select * from unnest($3::text[], $4::text[]) as listed (station_id, district)
             except select station_id, district from districts where system_id = $1 and import_id is not distinct from $2
         ) as news
         on conflict (system_id, station_id, import_id) do update set district = excluded.district",
    );
    query.bind(change.system.id).bind(import_id).bind(ids).bind(districts).execute(change.db()).await?;
    Ok(())
}

/// Stations' ids, each with a district. Where several name one station, the last holds.
pub async fn list(pool: &PgPool, system_id: i32) -> Result<Vec<(String, String)>> {
    let query = sqlx::query_as(
        "select station_id, district from districts left join imports on imports.id = districts.import_id
         where districts.system_id = $1 and undone_at is null order by import_id nulls first, station_id",
    );
    Ok(query.bind(system_id).fetch_all(pool).await?)
}

//! Stations that a list or a feed says have no docks.

use sqlx::PgExecutor;

use crate::{error::Result, store::Change};

/// Keeps, by id, whether a feed or an import says that a station is virtual or has valet service.
pub async fn mark_dockless(
    change: &mut Change,
    import_id: Option<i64>,
    (ids, dockless): (Vec<&str>, Vec<bool>),
) -> Result<()> {
    let query = sqlx::query(
        "insert into dockless_stations (system_id, feed_id, import_id, dockless)
         select $1, feed_id, $2, dockless from unnest($3::text[], $4::bool[]) as listed (feed_id, dockless)
         where dockless or feed_id in (select feed_id from dockless_stations where system_id = $1)
         on conflict (system_id, feed_id, import_id) do update set dockless = excluded.dockless
         where dockless_stations.dockless <> excluded.dockless",
    );
    query.bind(change.system.id).bind(import_id).bind(ids).bind(dockless).execute(change.db()).await?;
    Ok(())
}

/// The ids of the stations that are virtual, or have valet service.
pub async fn dockless(db: impl PgExecutor<'_>, system_id: i32) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "select feed_id from (
             select distinct on (feed_id) feed_id, dockless
             from dockless_stations as marks left join imports on imports.id = marks.import_id
             where marks.system_id = $1 and undone_at is null order by feed_id, import_id desc nulls first
         ) as winners where dockless",
    );
    Ok(query.bind(system_id).fetch_all(db).await?)
}

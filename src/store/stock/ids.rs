//! The small keys that stand for a feed's ids in what is packed.

use foldhash::HashMap;
use sqlx::PgExecutor;

use crate::{error::Result, store::Change};

/// By key.
pub async fn feed_ids(db: impl PgExecutor<'_>, system_id: i32) -> Result<Vec<String>> {
    let query =
        sqlx::query_scalar("select array(select feed_id from stock_ids where system_id = $1 order by key)");
    Ok(query.bind(system_id).fetch_one(db).await?)
}

/// The key of each of `ids`, which are distinct, and the number of keys in all. New ids are given keys.
pub async fn keys(change: &mut Change, ids: &[&str]) -> Result<(Vec<usize>, usize)> {
    let system_id = change.system.id;
    let stored = feed_ids(change.db(), system_id).await?;
    let known: HashMap<&str, usize> = stored.iter().map(String::as_str).zip(0..).collect();
    let (mut keys, mut new) = (Vec::new(), Vec::new());
    for &id in ids {
        keys.push(known.get(id).copied().unwrap_or_else(|| {
            new.push(id);
            stored.len() + new.len() - 1
        }));
    }
    if !new.is_empty() {
        let query = sqlx::query(
            "insert into stock_ids select $1, $2 + place - 1, id from unnest($3::text[]) with ordinality as new (id, place)",
        );
        query.bind(system_id).bind(stored.len() as i32).bind(&new).execute(change.db()).await?;
    }
    Ok((keys, stored.len() + new.len()))
}

/// Forgets the keys from `count` on, which no poll may name.
pub async fn truncate(change: &mut Change, count: usize) -> Result<()> {
    let query = sqlx::query("delete from stock_ids where system_id = $1 and key >= $2");
    query.bind(change.system.id).bind(count as i32).execute(change.db()).await?;
    Ok(())
}

//! Who changed what.

use sqlx::{FromRow, PgExecutor, PgPool};

use super::{Newest, Stamp};
use crate::error::Result;

#[derive(FromRow)]
pub struct Entry {
    pub id: i64,
    pub system: Option<String>,
    pub actor: String,
    pub action: String,
    pub at: Stamp,
}

pub(super) async fn record(
    db: impl PgExecutor<'_>,
    system: Option<&str>,
    actor: &str,
    action: &str,
) -> Result<()> {
    let query = sqlx::query("insert into audit (system, actor, action) values ($1, $2, $3)");
    query.bind(system).bind(actor).bind(action).execute(db).await?;
    Ok(())
}

pub async fn list(pool: &PgPool, system: Option<&str>, page: Newest) -> Result<Vec<Entry>> {
    let query = sqlx::query_as(
        "select * from audit where ($1::text is null or system = $1) and ($2::bigint is null or id < $2)
         order by id desc limit $3",
    );
    Ok(query.bind(system).bind(page.before_id).bind(page.limit).fetch_all(pool).await?)
}

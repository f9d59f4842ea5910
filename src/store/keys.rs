//! API keys, stored as hashes.

use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgExecutor, PgPool};
use utoipa::ToSchema;

use super::{Stamp, audit, notifications::Topic};
use crate::error::{Error, Result};

/// A reader may only look. An operator may also change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Role {
    Reader,
    Operator,
}

#[derive(FromRow)]
pub struct Key {
    pub id: i64,
    pub name: String,
    pub role: Role,
    pub system: Option<String>,
    pub sha256: Vec<u8>,
    pub created_at: Stamp,
    pub revoked_at: Option<Stamp>,
}

pub struct NewKey<'a> {
    pub name: &'a str,
    pub role: Role,
    pub system: Option<&'a str>,
    pub sha256: [u8; 32],
}

pub async fn list(db: impl PgExecutor<'_>) -> Result<Vec<Key>> {
    Ok(sqlx::query_as("select * from keys order by id").fetch_all(db).await?)
}

pub async fn create(pool: &PgPool, key: NewKey<'_>, actor: &str) -> Result<Key> {
    let mut transaction = pool.begin().await?;
    let key: Key =
        sqlx::query_as("insert into keys (name, role, system, sha256) values ($1, $2, $3, $4) returning *")
            .bind(key.name)
            .bind(key.role)
            .bind(key.system)
            .bind(&key.sha256[..])
            .fetch_one(&mut *transaction)
            .await?;
    publish(transaction, key, actor, "created").await
}

pub async fn revoke(pool: &PgPool, id: i64, actor: &str) -> Result<Key> {
    let mut transaction = pool.begin().await?;
    let key =
        sqlx::query_as("update keys set revoked_at = coalesce(revoked_at, now()) where id = $1 returning *")
            .bind(id)
            .fetch_optional(&mut *transaction)
            .await?
            .ok_or_else(|| Error::NotFound(format!("there is no key {id}")))?;
    publish(transaction, key, actor, "revoked").await
}

async fn publish(mut transaction: sqlx::PgTransaction<'_>, key: Key, actor: &str, verb: &str) -> Result<Key> {
    audit::record(&mut *transaction, None, actor, &format!("{verb} key {} ({})", key.id, key.name)).await?;
    super::notifications::notify(&mut *transaction, Topic::Data).await?;
    transaction.commit().await?;
    Ok(key)
}

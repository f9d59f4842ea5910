//! Which model is the champion, and which were.

use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgExecutor, PgPool};
use utoipa::ToSchema;

use super::{Change, Newest, Stamp, systems::SystemRow};
use crate::error::{Error, Result};

/// `first`: the system's first model. `won`: better on held-back hours, or as good with newer data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum PromotionReason {
    First,
    Won,
    Manual,
    Rollback,
}

#[derive(FromRow)]
pub struct Promotion {
    pub id: i64,
    pub model_id: i64,
    pub previous_id: Option<i64>,
    pub reason: PromotionReason,
    pub created_by: String,
    pub created_at: Stamp,
}

pub async fn promote(change: &mut Change, model_id: i64, reason: PromotionReason) -> Result<Promotion> {
    let previous = change.system.champion_id.replace(model_id);
    if previous == Some(model_id) {
        return Err(Error::Conflict(format!("model {model_id} is already the champion")));
    }
    let query = sqlx::query_as(
        "with switched as (
             update systems set champion_id = $2
             where id = $1 and exists (select from models where system_id = $1 and id = $2) returning id
         )
         insert into promotions (system_id, model_id, previous_id, reason, created_by)
         select id, $2, $3, $4, $5 from switched returning *",
    );
    let query =
        query.bind(change.system.id).bind(model_id).bind(previous).bind(reason).bind(change.actor.clone());
    let promotion =
        query.fetch_optional(change.db()).await?.ok_or_else(|| super::models::not_found(model_id))?;
    let verb = if reason == PromotionReason::Rollback { "rolled back to" } else { "promoted" };
    change.audit(&format!("{verb} model {model_id}")).await?;
    Ok(promotion)
}

/// The promotion that a rollback would return to, and its model: the last earlier champion that still exists.
pub async fn rollback_target(db: impl PgExecutor<'_>, system: &SystemRow) -> Result<Option<(i64, i64)>> {
    let query = sqlx::query_as(
        "select id, model_id from promotions
         where system_id = $1 and model_id <> $2 and reason <> 'rollback' and not rolled_back
           and exists (select from models where models.id = model_id)
         order by id desc limit 1",
    );
    Ok(query.bind(system.id).bind(system.champion_id).fetch_optional(db).await?)
}

/// Each further rollback goes further back.
pub async fn roll_back(change: &mut Change) -> Result<Promotion> {
    let system = change.system.clone();
    let (promotion, model) = (rollback_target(change.db(), &system).await?)
        .ok_or(Error::Conflict("there is no earlier champion to roll back to".into()))?;
    let query = sqlx::query("update promotions set rolled_back = true where system_id = $1 and id > $2");
    query.bind(system.id).bind(promotion).execute(change.db()).await?;
    promote(change, model, PromotionReason::Rollback).await
}

pub async fn list(pool: &PgPool, system_id: i32, page: Newest) -> Result<Vec<Promotion>> {
    let query = sqlx::query_as(
        "select * from promotions where system_id = $1 and ($2::bigint is null or id < $2) order by id desc limit $3",
    );
    Ok(query.bind(system_id).bind(page.before_id).bind(page.limit).fetch_all(pool).await?)
}

//! The list of imports, and what each one said.

use dockcast_domain::time::{Hour, Span};
use dockcast_files::ReadReport;
use dockcast_model::Implausibility;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgExecutor, PgPool, types::Json};
use utoipa::ToSchema;

use super::{Change, Newest, Stamp, counts::Source};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum ImportKind {
    Trips,
    Records,
    Status,
    Weather,
    Calendar,
    Stations,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub report: ReadReport,
    pub coverage: Vec<Span>,
    pub tallied: bool,
    pub already_counted: u64,
    pub new_stations: usize,
    /// The covered hours that were implausible when it was made.
    #[serde(default)]
    pub implausible: Vec<(Span, Implausibility)>,
}

#[derive(FromRow)]
pub struct Import {
    pub id: i64,
    pub kind: ImportKind,
    pub label: Option<String>,
    pub summary: Json<Summary>,
    pub created_by: String,
    pub created_at: Stamp,
    pub undone_at: Option<Stamp>,
}

pub async fn begin(change: &mut Change, kind: ImportKind, label: Option<&str>) -> Result<i64> {
    let query = sqlx::query_scalar(
        "insert into imports (system_id, kind, label, created_by) values ($1, $2, $3, $4) returning id",
    );
    let query = query.bind(change.system.id).bind(kind).bind(label).bind(change.actor.clone());
    Ok(query.fetch_one(change.db()).await?)
}

pub async fn finish(change: &mut Change, id: i64, summary: &Summary) -> Result<Import> {
    let query = sqlx::query_as("update imports set summary = $2 where id = $1 returning *");
    Ok(query.bind(id).bind(Json(summary)).fetch_one(change.db()).await?)
}

pub async fn get(db: impl PgExecutor<'_>, system_id: i32, id: i64) -> Result<Import> {
    let query = sqlx::query_as("select * from imports where system_id = $1 and id = $2");
    let import = query.bind(system_id).bind(id).fetch_optional(db).await?;
    import.ok_or_else(|| Error::NotFound(format!("there is no import {id}")))
}

pub async fn list(pool: &PgPool, system_id: i32, page: Newest) -> Result<Vec<Import>> {
    let query = sqlx::query_as(
        "select * from imports where system_id = $1 and ($2::bigint is null or id < $2) order by id desc limit $3",
    );
    Ok(query.bind(system_id).bind(page.before_id).bind(page.limit).fetch_all(pool).await?)
}

pub async fn mark_undone(change: &mut Change, id: i64) -> Result<Import> {
    let query = sqlx::query_as(
        "update imports set undone_at = now() where id = $1 and undone_at is null returning *",
    );
    let import = query.bind(id).fetch_optional(change.db()).await?;
    import.ok_or_else(|| Error::Conflict(format!("import {id} is already undone")))
}

/// What one import said about one UTC day.
#[derive(FromRow)]
pub struct PackedDay {
    pub import_id: i64,
    pub packed: Vec<u8>,
    /// The first hour that the whole import covers.
    pub first_covered: Option<Hour>,
}

/// Oldest import first.
pub async fn packed_days(change: &mut Change, source: Source, day: i32) -> Result<Vec<PackedDay>> {
    let query = sqlx::query_as(
        "select import_id, packed, (summary #>> '{coverage,0,from}')::integer as first_covered
         from import_days join imports on imports.id = import_id
         where import_days.system_id = $1 and source = $2 and day = $3 order by import_id",
    );
    Ok(query.bind(change.system.id).bind(source).bind(day).fetch_all(change.db()).await?)
}

pub async fn add_day(
    change: &mut Change,
    source: Source,
    day: i32,
    import_id: i64,
    packed: &[u8],
) -> Result<()> {
    let query = sqlx::query("insert into import_days values ($1, $2, $3, $4, $5)");
    query
        .bind(change.system.id)
        .bind(source)
        .bind(day)
        .bind(import_id)
        .bind(packed)
        .execute(change.db())
        .await?;
    Ok(())
}

/// What one import said about one of its days.
pub async fn packed_day(change: &mut Change, import_id: i64, day: i32) -> Result<Vec<u8>> {
    let query = sqlx::query_scalar("select packed from import_days where import_id = $1 and day = $2");
    Ok(query.bind(import_id).bind(day).fetch_one(change.db()).await?)
}

pub async fn replace_day(change: &mut Change, import_id: i64, day: i32, packed: &[u8]) -> Result<()> {
    let query = sqlx::query("update import_days set packed = $3 where import_id = $1 and day = $2");
    query.bind(import_id).bind(day).bind(packed).execute(change.db()).await?;
    Ok(())
}

/// The UTC days that an import said something about.
pub async fn days(change: &mut Change, import_id: i64) -> Result<Vec<i32>> {
    let query = sqlx::query_scalar("select day from import_days where import_id = $1 order by day");
    Ok(query.bind(import_id).fetch_all(change.db()).await?)
}

pub async fn remove_days(change: &mut Change, import_id: i64) -> Result<()> {
    sqlx::query("delete from import_days where import_id = $1").bind(import_id).execute(change.db()).await?;
    Ok(())
}

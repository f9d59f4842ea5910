//! Models and their artifacts.

use dockcast_domain::time::{Hour, Span};
use dockcast_model::{Artifact, Report, Settings};
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgPool, types::Json};
use utoipa::ToSchema;

use super::{Change, Newest, Stamp};
use crate::error::{Error, Result};

/// What made a model.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    pub settings: Settings,
    pub source: Option<Span>,
    /// The weeks before the target that its prior has taken in.
    #[serde(default)]
    pub lead_in: Option<Span>,
    pub target: Span,
    /// Where the system's data ended when the model was made.
    pub data_end: Hour,
    /// The stations that were open when the target began: their hours without trips are zeros.
    pub open_at_start: Vec<String>,
    /// It was fitted on nothing, and only learns from the start of its target on.
    #[serde(default)]
    pub is_prior: bool,
}

#[derive(FromRow)]
pub struct ModelRow {
    pub id: i64,
    pub recipe: Json<Recipe>,
    pub parts: Json<Vec<Part>>,
    pub created_by: String,
    pub created_at: Stamp,
}

/// One of a model's three artifacts.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Part {
    /// `anchor`, `generator-transport` or `predictor`.
    pub part: String,
    pub format_version: i32,
    pub sha256: String,
    pub bytes: usize,
}

macro_rules! select_models {
    ($rest:literal) => {
        concat!(
            "select id, recipe, created_by, created_at, (
                 select coalesce(jsonb_agg(jsonb_build_object('part', part, 'format_version', format_version,
                     'sha256', sha256, 'bytes', length(bytes)) order by part), '[]')
                 from artifacts where model_id = models.id
             ) as parts from models where system_id = $1 ",
            $rest
        )
    };
}

pub(super) fn not_found(id: i64) -> Error {
    Error::NotFound(format!("this system has no model {id}"))
}

pub async fn get(pool: &PgPool, system_id: i32, id: i64) -> Result<ModelRow> {
    let query = sqlx::query_as(select_models!("and id = $2")).bind(system_id).bind(id);
    query.fetch_optional(pool).await?.ok_or_else(|| not_found(id))
}

pub async fn list(pool: &PgPool, system_id: i32, page: Newest) -> Result<Vec<ModelRow>> {
    let query =
        sqlx::query_as(select_models!("and ($2::bigint is null or id < $2) order by id desc limit $3"));
    Ok(query.bind(system_id).bind(page.before_id).bind(page.limit).fetch_all(pool).await?)
}

pub async fn report(pool: &PgPool, system_id: i32, id: i64) -> Result<Report> {
    let query = sqlx::query_scalar("select report from models where system_id = $1 and id = $2");
    let report: Option<Json<Report>> = query.bind(system_id).bind(id).fetch_optional(pool).await?;
    Ok(report.ok_or_else(|| not_found(id))?.0)
}

pub async fn artifacts(pool: &PgPool, model_id: i64) -> Result<Vec<Artifact>> {
    let query = sqlx::query_as(
        "select part, format_version, sha256, bytes from artifacts where model_id = $1 order by part",
    );
    let rows: Vec<(String, i32, String, Vec<u8>)> = query.bind(model_id).fetch_all(pool).await?;
    let artifact = |(part, format_version, sha256, bytes)| Artifact { part, format_version, sha256, bytes };
    Ok(rows.into_iter().map(artifact).collect())
}

pub async fn add(
    change: &mut Change,
    recipe: &Recipe,
    report: &Report,
    artifacts: &[Artifact],
) -> Result<i64> {
    let query = sqlx::query_scalar(
        "insert into models (system_id, recipe, report, created_by) values ($1, $2, $3, $4) returning id",
    );
    let query = query.bind(change.system.id).bind(Json(recipe)).bind(Json(report)).bind(change.actor.clone());
    let id = query.fetch_one(change.db()).await?;
    for artifact in artifacts {
        let query =
            sqlx::query("insert into artifacts values ($1, $2, $3, $4, $5)").bind(id).bind(&artifact.part);
        let query = query.bind(artifact.format_version).bind(&artifact.sha256).bind(&artifact.bytes);
        query.execute(change.db()).await?;
    }
    change.audit(&format!("stored model {id}")).await?;
    Ok(id)
}

pub async fn delete(change: &mut Change, id: i64) -> Result<()> {
    if change.system.champion_id == Some(id) {
        return Err(Error::Conflict(format!(
            "model {id} is the champion; promote another before deleting it"
        )));
    }
    let query =
        sqlx::query("delete from models where system_id = $1 and id = $2").bind(change.system.id).bind(id);
    if query.execute(change.db()).await?.rows_affected() == 0 {
        return Err(not_found(id));
    }
    change.audit(&format!("deleted model {id}")).await
}

/// Where the system's data ended when some kinds of model were last made.
#[derive(FromRow)]
pub struct LastDataEnds {
    /// Of the models that are or were the champion.
    pub promoted: Option<Hour>,
    pub by_actor: Option<Hour>,
}

pub async fn last_data_ends(pool: &PgPool, system_id: i32, actor: &str) -> Result<LastDataEnds> {
    let query = sqlx::query_as(
        "select max(data_end) filter (where id in (select model_id from promotions where system_id = $1)) as promoted,
                max(data_end) filter (where created_by = $2) as by_actor
         from models, cast(recipe ->> 'data_end' as integer) as data_end where system_id = $1",
    );
    Ok(query.bind(system_id).bind(actor).fetch_one(pool).await?)
}

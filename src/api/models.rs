//! Stored models.

use axum::{Json, extract::State, http::StatusCode, response::Response};
use dockcast_domain::time::{LocalTime, Window};
use dockcast_model::{Report, Settings};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    extract::{AppState, Caller, ItemPath, Path, Query, SystemPath},
    listing::{Page, Paging},
};
use crate::{
    error::Result,
    history::History,
    store,
    store::{
        Change,
        models::{ModelRow, Part},
    },
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Model {
    pub id: i64,
    pub champion: bool,
    /// It was fitted on nothing, because the system's feed had only just begun. `target` is then where its learning starts.
    pub prior: bool,
    pub settings: Settings,
    pub source: Option<Window>,
    pub target: Window,
    pub artifacts: Vec<Part>,
    pub created_by: String,
    pub created_at: LocalTime,
}

impl Model {
    pub fn new(row: ModelRow, history: &History) -> Self {
        let recipe = row.recipe.0;
        Self {
            id: row.id,
            champion: history.system.champion_id == Some(row.id),
            prior: recipe.is_prior,
            settings: recipe.settings,
            source: recipe.source.map(|span| history.clock.window(span)),
            target: history.clock.window(recipe.target),
            artifacts: row.parts.0,
            created_by: row.created_by,
            created_at: history.clock.show_instant(row.created_at),
        }
    }
}

/// List models
#[utoipa::path(get, path = "/v1/systems/{system}/models", tag = "models", params(SystemPath, Paging),
    responses((status = OK, description = "Newest first", content((Page<Model> = "application/json"), (String = "text/csv")))))]
pub async fn list_models(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.latest_history(&path.system).await?;
    let rows = store::models::list(&app.pool, history.system.id, paging.newest()?).await?;
    let columns = "id,champion,settings.method,settings.preset,settings.seed,source.from,source.to,target.from,target.to,created_by,created_at";
    paging.answer_newest(
        rows.into_iter().map(|row| Model::new(row, &history)).collect(),
        |model| model.id,
        columns,
    )
}

/// Get a model
#[utoipa::path(get, path = "/v1/systems/{system}/models/{id}", tag = "models", params(ItemPath),
    responses((status = OK, description = "The model", body = Model)))]
pub async fn get_model(State(app): AppState, Path(path): Path<ItemPath>) -> Result<Json<Model>> {
    let history = app.systems.latest_history(&path.system).await?;
    Ok(Json(Model::new(store::models::get(&app.pool, history.system.id, path.id).await?, &history)))
}

/// Get a model's adaptation report
///
/// What shifted between the years, what the generator and the transport did, and what each stage added.
#[utoipa::path(get, path = "/v1/systems/{system}/models/{id}/report", tag = "models", params(ItemPath),
    responses((status = OK, description = "The report", body = Report)))]
pub async fn get_report(State(app): AppState, Path(path): Path<ItemPath>) -> Result<Json<Report>> {
    let history = app.systems.history(&path.system).await?;
    Ok(Json(store::models::report(&app.pool, history.system.id, path.id).await?))
}

/// Delete a model that is not the champion
#[utoipa::path(delete, path = "/v1/systems/{system}/models/{id}", tag = "models", params(ItemPath),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_model(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<StatusCode> {
    let mut change = Change::begin(&app.pool, &path.system, &caller.name).await?;
    store::models::delete(&mut change, path.id).await?;
    app.commit(change).await?;
    Ok(StatusCode::NO_CONTENT)
}

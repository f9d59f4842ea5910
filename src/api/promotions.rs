//! Switching the champion.

use axum::{Json, extract::State, http::StatusCode, response::Response};
use dockcast_domain::time::{Clock, LocalTime};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    body::JsonBody,
    extract::{AppState, Caller, Path, Query, SystemPath},
    listing::{Page, Paging},
};
use crate::{
    error::{Error, Result},
    server::app::App,
    serving::StoredModel,
    store,
    store::{Change, promotions::PromotionReason},
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Promotion {
    pub id: i64,
    /// The model that became the champion.
    pub model: i64,
    /// The one that it replaced.
    pub previous: Option<i64>,
    pub reason: PromotionReason,
    pub created_by: String,
    pub created_at: LocalTime,
}

impl Promotion {
    fn new(row: store::promotions::Promotion, clock: &Clock) -> Self {
        let (model, previous, created_at) =
            (row.model_id, row.previous_id, clock.show_instant(row.created_at));
        Self { id: row.id, model, previous, reason: row.reason, created_by: row.created_by, created_at }
    }
}

/// List the changes of champion
#[utoipa::path(get, path = "/v1/systems/{system}/promotions", tag = "models", params(SystemPath, Paging),
    responses((status = OK, description = "Newest first", content((Page<Promotion> = "application/json"), (String = "text/csv")))))]
pub async fn list_promotions(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.history(&path.system).await?;
    let rows = store::promotions::list(&app.pool, history.system.id, paging.newest()?).await?;
    let promotions = rows.into_iter().map(|row| Promotion::new(row, &history.clock)).collect();
    paging.answer_newest(
        promotions,
        |promotion| promotion.id,
        "id,model,previous,reason,created_by,created_at",
    )
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PromotionRequest {
    pub model: i64,
    /// Refuse, with 409, unless this model is still the champion.
    pub expected_champion: Option<i64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RollbackRequest {
    /// Refuse, with 409, unless this model is still the champion. A request that is sent twice then goes back only once.
    pub expected_champion: Option<i64>,
}

/// Promotes `model`, or else rolls back.
async fn switch(
    app: &App,
    system: &str,
    actor: &str,
    model: Option<i64>,
    expected_champion: Option<i64>,
) -> Result<(StatusCode, Json<Promotion>)> {
    let history = app.systems.history(system).await?;
    let mut change = Change::begin(&app.pool, system, actor).await?;
    if let Some(expected) = expected_champion.filter(|&expected| change.system.champion_id != Some(expected))
    {
        let champion =
            change.system.champion_id.map_or("there is none".into(), |id| format!("it is model {id}"));
        return Err(Error::Conflict(format!(
            "model {expected} is not the champion: {champion}. Nothing was changed"
        )));
    }
    let promotion = match model {
        Some(model) => store::promotions::promote(&mut change, model, PromotionReason::Manual).await?,
        None => store::promotions::roll_back(&mut change).await?,
    };
    // If it cannot be opened, the serving champion stays.
    StoredModel::open(&history, promotion.model_id).await?;
    app.commit(change).await?;
    Ok((StatusCode::CREATED, Json(Promotion::new(promotion, &history.clock))))
}

/// Make a model the champion
#[utoipa::path(post, path = "/v1/systems/{system}/promotions", tag = "models", params(SystemPath), request_body = PromotionRequest,
    responses((status = CREATED, description = "Promoted", body = Promotion)))]
pub async fn promote_model(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<SystemPath>,
    JsonBody(request): JsonBody<PromotionRequest>,
) -> Result<(StatusCode, Json<Promotion>)> {
    switch(&app, &path.system, &caller.name, Some(request.model), request.expected_champion).await
}

/// Go back to the champion before
///
/// Each further rollback goes one further back. Deleted models are passed over.
#[utoipa::path(post, path = "/v1/systems/{system}/rollback", tag = "models", params(SystemPath), request_body = Option<RollbackRequest>,
    responses((status = CREATED, description = "Rolled back", body = Promotion)))]
pub async fn roll_back(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<SystemPath>,
    JsonBody(request): JsonBody<RollbackRequest>,
) -> Result<(StatusCode, Json<Promotion>)> {
    switch(&app, &path.system, &caller.name, None, request.expected_champion).await
}

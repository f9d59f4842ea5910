//! Downloading and uploading models.

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use dockcast_files::Upload;

use super::{
    body::{FileBody, FileContent},
    extract::{AppState, Caller, ItemPath, Path, SystemPath},
    models::Model,
};
use crate::{
    compute,
    error::{Error, Result},
    serving::bundle::Bundle,
    store,
    store::{Change, promotions::PromotionReason},
};

/// Download a model
#[utoipa::path(get, path = "/v1/systems/{system}/models/{id}/artifacts", tag = "models", params(ItemPath),
    responses((status = OK, description = "A zip of `model.json` and the three artifacts", body = inline(FileContent), content_type = "application/zip")))]
pub async fn download_model(
    State(app): AppState,
    Path(ItemPath { system, id }): Path<ItemPath>,
) -> Result<impl IntoResponse> {
    let system = store::systems::get(&app.pool, &system).await?;
    let bundle = Bundle {
        recipe: store::models::get(&app.pool, system.id, id).await?.recipe.0,
        report: store::models::report(&app.pool, system.id, id).await?,
        artifacts: store::models::artifacts(&app.pool, id).await?,
        timezone: system.timezone,
    };
    let disposition = format!("attachment; filename=\"{}-model-{id}.zip\"", system.slug);
    let headers =
        [(header::CONTENT_TYPE, "application/zip".into()), (header::CONTENT_DISPOSITION, disposition)];
    Ok((headers, compute::briefly(|| bundle.write()).await??))
}

/// Upload a model that was downloaded
///
/// It becomes the champion only if the system has none. It runs on this system's counts from its target on.
#[utoipa::path(post, path = "/v1/systems/{system}/models", tag = "models", params(SystemPath),
    request_body(content = inline(FileContent), content_type = "application/octet-stream"),
    responses((status = CREATED, description = "Stored", body = Model)))]
pub async fn upload_model(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<SystemPath>,
    FileBody(upload, _slot): FileBody,
) -> Result<(StatusCode, Json<Model>)> {
    let _memory = app.large_imports.wait().await;
    let read = move || match upload {
        Upload::Memory(bytes) => Bundle::read(std::io::Cursor::new(bytes)),
        Upload::Spooled(file) => Bundle::read(file.reopen()?),
    };
    let bundle = compute::briefly(read).await??;
    let mut change = Change::begin(&app.pool, &path.system, &caller.name).await?;
    if bundle.timezone != change.system.timezone {
        return Err(Error::Conflict(format!(
            "the model is for {}, and this system is in {}",
            bundle.timezone, change.system.timezone
        )));
    }
    let id = store::models::add(&mut change, &bundle.recipe, &bundle.report, &bundle.artifacts).await?;
    if change.system.champion_id.is_none() {
        store::promotions::promote(&mut change, id, PromotionReason::First).await?;
    }
    app.commit(change).await?;
    let history = app.systems.history(&path.system).await?;
    Ok((
        StatusCode::CREATED,
        Json(Model::new(store::models::get(&app.pool, history.system.id, id).await?, &history)),
    ))
}

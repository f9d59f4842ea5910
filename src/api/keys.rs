//! API keys.

use axum::{Json, extract::State, http::StatusCode, response::Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    body::JsonBody,
    extract::{AppState, Caller, IdPath, Path, Query},
    listing::{Page, Paging},
    systems,
};
use crate::{
    error::Result,
    server::keys,
    store,
    store::keys::{NewKey, Role},
};

/// A key's name and rights.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rights {
    #[schema(min_length = 1, max_length = 200)]
    pub name: String,
    pub role: Role,
    /// The one system that it is limited to.
    pub system: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub id: i64,
    pub name: String,
    pub role: Role,
    pub system: Option<String>,
    #[schema(format = DateTime)]
    pub created_at: String,
    #[schema(format = DateTime)]
    pub revoked_at: Option<String>,
    /// Given once, when the key is created. Only its hash is stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

impl From<store::keys::Key> for Key {
    fn from(row: store::keys::Key) -> Self {
        let (created_at, revoked_at) = (row.created_at.utc(), row.revoked_at.map(store::Stamp::utc));
        Self {
            id: row.id,
            name: row.name,
            role: row.role,
            system: row.system,
            created_at,
            revoked_at,
            secret: None,
        }
    }
}

/// Get this key's rights
#[utoipa::path(get, path = "/v1/me", tag = "access", responses((status = OK, description = "The rights", body = Rights)))]
pub async fn get_caller(caller: Caller) -> Json<Rights> {
    Json(Rights { name: caller.name.clone(), role: caller.role, system: caller.system.clone() })
}

/// List keys
///
/// Like the other calls on keys, it needs an operator's key that is not limited to one system.
#[utoipa::path(get, path = "/v1/keys", tag = "access", params(Paging),
    responses((status = OK, description = "Oldest first", content((Page<Key> = "application/json"), (String = "text/csv")))))]
pub async fn list_keys(
    State(app): AppState,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    caller.require_operator().and(caller.require_all_systems())?;
    let keys = store::keys::list(&app.pool).await?.into_iter().map(Key::from);
    paging.answer(keys.collect(), "id,name,role,system,created_at,revoked_at")
}

/// Create a key
#[utoipa::path(post, path = "/v1/keys", tag = "access", request_body = Rights,
    responses((status = CREATED, description = "The key, with its secret", body = Key)))]
pub async fn create_key(
    State(app): AppState,
    caller: Caller,
    JsonBody(rights): JsonBody<Rights>,
) -> Result<(StatusCode, Json<Key>)> {
    caller.require_all_systems()?;
    systems::check_name(&rights.name)?;
    rights.system.as_deref().map(systems::check_slug).transpose()?;
    let secret = keys::new_secret()?;
    let key = NewKey {
        name: &rights.name,
        role: rights.role,
        system: rights.system.as_deref(),
        sha256: keys::digest(&secret),
    };
    let key = store::keys::create(&app.pool, key, &caller.name).await?;
    app.keys.reload(&app.pool).await?;
    Ok((StatusCode::CREATED, Json(Key { secret: Some(secret), ..key.into() })))
}

/// Revoke a key
#[utoipa::path(delete, path = "/v1/keys/{id}", tag = "access", params(IdPath),
    responses((status = OK, description = "The key, now revoked", body = Key)))]
pub async fn revoke_key(State(app): AppState, caller: Caller, Path(path): Path<IdPath>) -> Result<Json<Key>> {
    caller.require_all_systems()?;
    let key = store::keys::revoke(&app.pool, path.id, &caller.name).await?;
    app.keys.reload(&app.pool).await?;
    Ok(Json(key.into()))
}

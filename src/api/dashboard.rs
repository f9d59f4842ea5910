//! The dashboard's files, which are built into the binary.

use std::sync::Arc;

use anyhow::Context;
use axum::{
    Json, Router,
    extract::Path,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::get,
};
use rust_embed::Embed;

use crate::{
    error::Error,
    server::{app::App, config::Config},
};

#[derive(Embed)]
#[folder = "dashboard/"]
struct Files;

const PLOTLY: &str = include_str!(concat!(env!("OUT_DIR"), "/plotly.min.js"));

pub fn routes(config: &Config) -> anyhow::Result<Router<Arc<App>>> {
    let tiles =
        config.tiles.as_ref().map(|url| serde_json::json!({ "url": url, "credit": config.tiles_credit }));
    let settings = Json(serde_json::json!({ "tiles": tiles }));
    let policy = content_security_policy(config.tiles.as_deref())?;
    let protect = move |response: Response| {
        let headers = [
            (header::CONTENT_SECURITY_POLICY, policy.clone()),
            (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
            (header::REFERRER_POLICY, HeaderValue::from_static("strict-origin")),
        ];
        async move { (headers, response) }
    };
    let plotly_tag = format!("{:x}", xxhash_rust::xxh3::xxh3_64(PLOTLY.as_bytes()));
    Ok(Router::new()
        .route("/", get(async |headers| file("index.html", &headers)))
        .route("/assets/settings.json", get(async move || settings))
        .route(
            "/assets/plotly.min.js",
            get(async move |headers| send(PLOTLY, "text/javascript", &plotly_tag, &headers)),
        )
        .route("/assets/{*path}", get(async |Path(path): Path<String>, headers| file(&path, &headers)))
        .layer(map_response(protect)))
}

/// Plotly writes inline styles. Only images may come from another host, and only from the tiles' one.
fn content_security_policy(tiles: Option<&str>) -> anyhow::Result<HeaderValue> {
    let tiles = tiles.map(reqwest::Url::parse).transpose().context("--tiles is not a URL")?;
    let tiles = tiles.map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let policy = format!(
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob: {tiles}; \
         object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    );
    Ok(policy.try_into()?)
}

fn file(path: &str, request: &HeaderMap) -> Response {
    match Files::get(path) {
        Some(file) => send(
            file.data,
            file.metadata.mimetype(),
            &hex::encode(&file.metadata.sha256_hash()[..8]),
            request,
        ),
        None => Error::NotFound("the dashboard has no such file".into()).into_response(),
    }
}

fn send(content: impl IntoResponse, kind: &str, tag: &str, request: &HeaderMap) -> Response {
    let tag = format!("W/\"{tag}\"");
    let headers =
        [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "no-cache"), (header::CONTENT_TYPE, kind)];
    if request.get(header::IF_NONE_MATCH).is_some_and(|held| *held == tag) {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    (headers, content).into_response()
}

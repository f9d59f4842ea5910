//! What every request passes: an id, the limit on load, the key check, the log and the metrics.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Instant,
};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderName, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use foldhash::HashMap;
use parking_lot::RwLock;
use tracing::Instrument;

use super::extract::AppState;
use crate::{
    error::{Error, Result},
    server::{app::App, keys::Caller},
};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub async fn admit(State(app): AppState, mut request: Request, next: Next) -> Response {
    let started = Instant::now();
    let (id, method) = (request_id(&request), request.method().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    // Reads come by the ten thousand a second, so by default only writes get a span and a line.
    let span = match method.is_safe() {
        true => tracing::debug_span!("request", ?id, path = request.uri().path()),
        false => tracing::info_span!("request", ?id, path = request.uri().path()),
    };
    let mut response = if needs_key(request.uri().path()) {
        match (app.requests.try_acquire(), authorise(&app, &request)) {
            (Err(_), _) => Error::Busy("the server has too many requests in progress".into()).into_response(),
            (_, Err(refusal)) => refusal.into_response(),
            (Ok(_slot), Ok(caller)) => {
                request.extensions_mut().insert(caller);
                next.run(request).instrument(span.clone()).await
            }
        }
    } else {
        next.run(request).await
    };
    let (status, seconds) = (response.status(), started.elapsed().as_secs_f64());
    if status == StatusCode::INTERNAL_SERVER_ERROR {
        tracing::error!(?id, %method, route, "failed");
    } else if method.is_safe() {
        tracing::debug!(parent: &span, %method, status = status.as_u16(), seconds);
    } else {
        tracing::info!(parent: &span, %method, status = status.as_u16(), seconds);
    }
    time_request(route, status, seconds);
    response.headers_mut().insert(REQUEST_ID, id);
    response
}

pub fn needs_key(path: &str) -> bool {
    path.starts_with("/v1/") || path == "/metrics"
}

fn authorise(app: &App, request: &Request) -> Result<Arc<Caller>> {
    let credentials = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer = credentials
        .and_then(|text| text.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let caller = bearer.and_then(|(_, secret)| app.keys.find(secret.trim())).ok_or(Error::Unauthenticated)?;
    let path = request.uri().path();
    if path != "/metrics" && app.is_out_of_touch() {
        return Err(Error::Unavailable);
    }
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        caller.require_operator()?;
    }
    if let Some(system) = path.strip_prefix("/v1/systems/").and_then(|rest| rest.split('/').next()) {
        caller.require_system(system)?;
    }
    Ok(caller)
}

/// The caller's own, if it is short and plain; otherwise a count from a random start.
fn request_id(request: &Request) -> HeaderValue {
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(getrandom::u64().unwrap_or_default()));
    let is_plain = |id: &&HeaderValue| {
        id.len() <= 64 && id.as_bytes().iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    request
        .headers()
        .get(REQUEST_ID)
        .filter(is_plain)
        .cloned()
        .unwrap_or_else(|| NEXT.fetch_add(1, Ordering::Relaxed).into())
}

/// Keeps the handles, because looking one up by its labels costs more than the rest of the middleware.
fn time_request(route: &str, status: StatusCode, seconds: f64) {
    type ByStatus = Vec<(StatusCode, metrics::Histogram)>;
    static HISTOGRAMS: LazyLock<RwLock<HashMap<String, ByStatus>>> = LazyLock::new(RwLock::default);
    if let Some((_, histogram)) =
        HISTOGRAMS.read().get(route).and_then(|known| known.iter().find(|(code, _)| *code == status))
    {
        return histogram.record(seconds);
    }
    let histogram = metrics::histogram!("dockcast_request_seconds", "route" => route.to_owned(), "status" => status.as_str().to_owned());
    histogram.record(seconds);
    HISTOGRAMS.write().entry(route.into()).or_default().push((status, histogram));
}

//! ETags for forecasts. They come from what an answer depends on, so they are the same on every server.

use std::convert::Infallible;

use axum::{
    extract::FromRequestParts,
    http::{HeaderValue, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{
    error::{Error, Result},
    history::History,
    serving::ServedForecast,
};

pub struct Tags {
    /// Of the path and the query.
    request_hash: u64,
    held: Option<HeaderValue>,
}

impl<S: Sync> FromRequestParts<S> for Tags {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let request_hash = xxh3_64(parts.uri.path_and_query().map_or("", |path| path.as_str()).as_bytes());
        Ok(Self { request_hash, held: parts.headers.get(header::IF_NONE_MATCH).cloned() })
    }
}

impl Tags {
    /// Answers 304 if the caller holds this answer already, and otherwise with what `respond` makes.
    pub fn answer(
        self,
        history: &History,
        forecast: &ServedForecast,
        respond: impl FnOnce() -> Result<Response>,
    ) -> Result<Response> {
        let state = [history.system.id.into(), history.system.revision, forecast.from.into()];
        let hash = state
            .iter()
            .fold(self.request_hash, |hash, number| xxh3_64_with_seed(&number.to_le_bytes(), hash));
        // Weak, because compression changes the bytes.
        let tag = format!("W/\"{hash:016x}\"");
        let is_held = self
            .held
            .as_ref()
            .and_then(|held| held.to_str().ok())
            .is_some_and(|held| held.contains(&tag[2..]));
        let mut response = if is_held { StatusCode::NOT_MODIFIED.into_response() } else { respond()? };
        response.headers_mut().insert(header::ETAG, HeaderValue::try_from(tag).map_err(Error::internal)?);
        Ok(response)
    }
}

//! Request bodies, read within limits of size and time.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, HttpBody},
    extract::{FromRequest, Request},
};
use bytes::Bytes;
use dockcast_files::{Upload, limits};
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use tokio::{io::AsyncWriteExt, sync::OwnedSemaphorePermit, time::Instant};

use crate::{
    error::{Error, Result},
    server::app::App,
};

const JSON_BYTES: u64 = 64 << 10;
/// A larger upload goes to a temporary file.
const IN_MEMORY_BYTES: usize = 2 << 20;
/// Below this mean rate, a client that never pauses for long is still too slow.
const SLOWEST_BYTES_A_SECOND: u64 = 4096;

struct Chunks {
    body: Body,
    limit: u64,
    received: u64,
    started: Instant,
    patience: Duration,
}

impl Chunks {
    fn new(request: Request, app: &App, limit: u64) -> Self {
        let patience = Duration::from_secs(app.config.client_timeout_seconds.into());
        Self { body: request.into_body(), limit, received: 0, started: Instant::now(), patience }
    }

    async fn next(&mut self) -> Result<Option<Bytes>> {
        if self.received.saturating_add(self.body.size_hint().lower()) > self.limit {
            return Err(Error::TooLarge(format!(
                "the body is over this call's limit of {} bytes",
                self.limit
            )));
        }
        let earned = Duration::from_secs(self.received / SLOWEST_BYTES_A_SECOND);
        let deadline = Instant::now().min(self.started + earned) + self.patience;
        let frame =
            tokio::time::timeout_at(deadline, self.body.frame()).await.map_err(|_| Error::SlowClient)?;
        let frame =
            frame.transpose().map_err(|_| Error::Malformed("the request's body was cut off".into()))?;
        let chunk = frame.map(|frame| frame.into_data().unwrap_or_default());
        self.received += chunk.as_ref().map_or(0, Bytes::len) as u64;
        Ok(chunk)
    }
}

/// A JSON object, whatever the `Content-Type` says. An empty body is an empty object.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<App>> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        let (mut chunks, mut bytes) = (Chunks::new(request, app, JSON_BYTES), Vec::new());
        while let Some(chunk) = chunks.next().await? {
            bytes.extend(chunk);
        }
        let text = if bytes.trim_ascii().is_empty() { b"{}" } else { &bytes[..] };
        let object: serde_json::Map<_, _> = serde_json::from_slice(text)
            .map_err(|cause| Error::Malformed(format!("the body is not a JSON object: {cause}")))?;
        let parsed = serde_path_to_error::deserialize(serde_json::Value::Object(object));
        parsed.map(Self).map_err(|cause| Error::Invalid(cause.to_string()))
    }
}

/// A file, with its place among the uploads in progress.
pub struct FileBody(pub Upload, pub OwnedSemaphorePermit);

impl FromRequest<Arc<App>> for FileBody {
    type Rejection = Error;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        let busy = |_| Error::Busy("the server has too many uploads in progress".into());
        let slot = app.uploads.clone().try_acquire_owned().map_err(busy)?;
        let (mut chunks, mut start) = (Chunks::new(request, app, limits::UPLOAD_BYTES), Vec::new());
        while start.len() <= IN_MEMORY_BYTES {
            match chunks.next().await? {
                Some(chunk) => start.extend_from_slice(&chunk),
                None => return Ok(Self(Upload::Memory(start.into()), slot)),
            }
        }
        let spool = tempfile::Builder::new().prefix("dockcast-upload-").tempfile()?;
        let mut file = tokio::fs::File::from_std(spool.reopen()?);
        file.write_all(&start).await?;
        while let Some(chunk) = chunks.next().await? {
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        Ok(Self(Upload::Spooled(spool), slot))
    }
}

/// A file, as the request's body. Its kind is told by its content.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes the body")]
pub struct FileContent(Vec<u8>);

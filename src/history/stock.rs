//! What the model learns from the history of stock.

use dockcast_domain::time::{Hour, Span};
use dockcast_model::feed::HourDigest;

use super::History;
use crate::{error::Result, store};

/// The digests of the hours of `span` that are not empty, earliest first, by the stations of `history`.
pub async fn digests(history: &History, span: Span) -> Result<Vec<(Hour, HourDigest)>> {
    let History { pool, system, stations, feed_hours, .. } = history;
    if feed_hours.hours_within(span) == 0 {
        return Ok(Vec::new());
    }
    let place = |id: &str| stations.index_of_id(id);
    let mut digests = store::stock::digests(pool, system, span, stations.len(), place).await?;
    digests.retain(|(_, digest)| !digest.is_empty());
    Ok(digests)
}

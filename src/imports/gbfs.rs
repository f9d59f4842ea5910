//! Stores what a GBFS feed says.

use dockcast_domain::time::Hour;
use dockcast_files::{Feed, Upload};
use jiff::Timestamp;

use super::{feed_closures, stations};
use crate::{
    compute,
    error::Result,
    server::app::App,
    store,
    store::{Change, imports::Summary},
};

/// Stores a GBFS document, and returns its summary and its `ttl` in seconds. These come every
/// minute, so they are not listed as imports; only those that `actor` posts are audited.
pub async fn gbfs(app: &App, system: &str, actor: Option<&str>, upload: Upload) -> Result<(Summary, u64)> {
    let _turn = app.writers.wait().await;
    let document = compute::briefly(move || dockcast_files::read_gbfs(&upload, Timestamp::now())).await??;
    let mut change = Change::begin(&app.pool, system, actor.unwrap_or_default()).await?;
    let summary = match document.feed {
        Feed::Information(list) => {
            stations::take_feed(&mut change, actor.is_none(), list, document.report).await?
        }
        Feed::Status(poll) => {
            store::stock::record(&mut change, &poll).await?;
            let hour = change.system.clock()?.hour_at(poll.updated);
            feed_closures::follow(&mut change, &poll.stations, hour).await?;
            if actor.is_none() && change.outdated_from() == Hour::MAX {
                // The feed has not moved on, and a new revision would only drop what servers have cached.
                return Ok((Summary { report: document.report, ..Default::default() }, document.ttl_seconds));
            }
            Summary { report: document.report, ..Default::default() }
        }
        Feed::Empty => Summary { report: document.report, ..Default::default() },
    };
    if actor.is_some() {
        change.audit("posted a GBFS document").await?;
    }
    app.commit(change).await?;
    Ok((summary, document.ttl_seconds))
}

//! What workers do by the clock: issue and score forecasts, follow schedules, and prune.

use std::time::{Duration, Instant};

use dockcast_domain::time::{ACCEPTED, DAY, Hour, WEEK};
use foldhash::HashMap;

use super::{Origin, adaptation, windows};
use crate::{
    error::{Error, Result},
    history::History,
    monitoring,
    server::app::App,
    store,
    store::systems::Schedule,
};

const SCHEDULE: &str = "the schedule";
/// Until a feed is this old, two days add enough to it for another adaptation.
const YOUNG_FEED: Hour = WEEK;
const ROUND: Duration = Duration::from_secs(5);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);

pub async fn keep_up(app: &App) {
    let (mut attended, mut pruned) = (HashMap::default(), None::<Instant>);
    loop {
        if pruned.is_none_or(|at| at.elapsed() > PRUNE_EVERY) {
            pruned = store::retention::prune(&app.pool, app.config.retention())
                .await
                .ok()
                .map(|()| Instant::now());
        }
        tokio::time::sleep(ROUND).await;
        for system in store::systems::list(&app.pool).await.unwrap_or_default() {
            let state = (system.revision, system.clock().map(|clock| clock.current_hour()).ok());
            if attended.get(&system.id) == Some(&state) {
                continue;
            }
            match attend(app, &system.slug).await {
                Err(Error::Unavailable) => continue,
                Err(cause) => tracing::warn!(system = system.slug, %cause, "upkeep failed"),
                Ok(()) => {}
            }
            attended.insert(system.id, state);
        }
    }
}

async fn attend(app: &App, slug: &str) -> Result<()> {
    let forecaster = app.systems.latest_forecaster(slug).await?;
    let history = forecaster.history.clone();
    let days = monitoring::record(&forecaster).await?;
    monitoring::risks::record(&forecaster).await?;
    let is_advised = monitoring::advise(&forecaster, &days).await?.due;
    let Some(idempotency_key) = scheduled_run(&history, is_advised).await? else { return Ok(()) };
    let origin = Origin { actor: SCHEDULE, idempotency_key: Some(&idempotency_key) };
    adaptation::start(app, &history, &Default::default(), origin).await.map(drop)
}

/// Names the run that is due, the same on every server. One that fails is tried again with the next day of data,
/// and one whose model is refused with the next week.
async fn scheduled_run(history: &History, is_advised: bool) -> Result<Option<String>> {
    let Ok(data) = windows::all_data(history) else { return Ok(None) };
    let pause = if history.inferable(ACCEPTED).extent().is_some_and(|feed| data.to - feed.from < YOUNG_FEED) {
        2 * DAY
    } else {
        WEEK
    };
    let interval = match history.system.schedule {
        Schedule::Yearly => 365 * DAY,
        Schedule::Monthly => 30 * DAY,
        Schedule::WhenRecommended if is_advised => pause,
        Schedule::WhenRecommended | Schedule::Never => return Ok(None),
    };
    // Only a model that took over restarts the count. One that was rolled back did, or it would come straight back.
    let last = store::models::last_data_ends(&history.pool, history.system.id, SCHEDULE).await?;
    let has_passed = |since: Option<Hour>, hours: Hour| since.is_none_or(|since| data.to - since >= hours);
    let is_due = has_passed(last.promoted, interval) && has_passed(last.by_actor, pause);
    if !is_due || store::jobs::is_adapting(&history.pool, history.system.id).await? {
        return Ok(None);
    }
    Ok(Some(format!("schedule-{}", history.clock.date(data.to))))
}

//! What load balancers and monitoring ask.

use std::{sync::LazyLock, time::Duration};

use axum::extract::State;
use dockcast_domain::time::ACCEPTED;
use metrics::{gauge, with_local_recorder};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle, PrometheusRecorder};

use super::extract::{AppState, Caller};
use crate::{
    error::{Error, Result},
    monitoring,
    server::app::App,
    store,
};

/// Installs the process's recorder the first time.
pub fn metrics_recorder() -> &'static PrometheusHandle {
    static HANDLE: LazyLock<PrometheusHandle> = LazyLock::new(|| {
        let builder =
            PrometheusBuilder::new().set_buckets(&[0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 600.0]);
        let recorder = builder.expect("the buckets are not empty").build_recorder();
        let handle = recorder.handle();
        let _ = metrics::set_global_recorder(recorder);
        handle
    });
    &HANDLE
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operations", operation_id = "get_health",
    responses((status = OK, description = "It is", body = String)))]
pub async fn live() -> &'static str {
    "ok\n"
}

/// Whether requests can be served
#[utoipa::path(get, path = "/readyz", tag = "operations", operation_id = "get_readiness",
    responses((status = OK, description = "The database answers", body = String)))]
pub async fn ready(State(app): AppState) -> Result<&'static str> {
    let answer = tokio::time::timeout(Duration::from_secs(2), store::ping(&app.pool)).await;
    answer.unwrap_or(Err(Error::Unavailable))?;
    if app.is_out_of_touch() { Err(Error::Unavailable) } else { Ok("ready\n") }
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "operations",
    responses((status = OK, description = "In Prometheus's text format", body = String)))]
pub async fn get_metrics(State(app): AppState, caller: Caller) -> Result<String> {
    caller.require_all_systems()?;
    // A recorder for this answer alone, so that a deleted system's figures go with it.
    let stored = PrometheusBuilder::new().build_recorder();
    let is_up = store::promptly(measure_stored(&app, &stored)).await.is_ok();
    with_local_recorder(&stored, || gauge!("dockcast_database_up")).set(u8::from(is_up));
    Ok(metrics_recorder().render() + &stored.handle().render())
}

async fn measure_stored(app: &App, recorder: &PrometheusRecorder) -> Result<()> {
    let pool = &app.pool;
    app.systems.catch_up().await?;
    for (state, jobs) in store::jobs::count_by_state(pool).await? {
        with_local_recorder(recorder, || gauge!("dockcast_jobs", "state" => state)).set(jobs as f64);
    }
    for system in store::systems::list(pool).await? {
        let history = match app.systems.history(&system.slug).await {
            // It was deleted meanwhile.
            Err(Error::NotFound(_)) => continue,
            history => history?,
        };
        // A pipeline that sends only zeros has not brought fresh counts.
        let (data, now) = (history.extent(ACCEPTED), history.clock.current_hour());
        let live = monitoring::pooled(&store::issued::list(pool, system.id).await?, system.champion_id);
        let (ours, usual) = (live.model.scores(), live.baseline.scores());
        for (name, value) in [
            ("dockcast_data_age_hours", data.map(|data| f64::from(now - data.to))),
            ("dockcast_live_pinball", ours.pinball),
            ("dockcast_live_baseline_pinball", usual.pinball),
            ("dockcast_live_bias", ours.bias),
            ("dockcast_live_coverage", ours.coverage),
        ] {
            with_local_recorder(recorder, || gauge!(name, "system" => system.slug.clone()))
                .set(value.unwrap_or(f64::NAN));
        }
    }
    Ok(())
}

//! Several servers on one database.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Api, Database, NEW_YORK, Process, TestApp, eventually, load_two_years, span};

/// Only a request that *starts* over 2 s after the change must see it, however slowly a busy machine answers.
async fn within_two_seconds(what: &str, mut has_arrived: impl AsyncFnMut() -> bool) {
    let changed = Instant::now();
    eventually(what, async || {
        let is_overdue = changed.elapsed() > Duration::from_secs(2);
        let arrived = has_arrived().await;
        assert!(arrived || !is_overdue, "not within 2 s: {what}");
        arrived.then_some(())
    })
    .await;
}

async fn serves_like(follower: &Api, leader: &Api, what: &str) {
    let expected = leader.get("forecasts").await;
    within_two_seconds(what, async || {
        let answer = follower.get("forecasts").await;
        answer.bytes == expected.ok().bytes && answer.headers["etag"] == expected.headers["etag"]
    })
    .await;
}

#[tokio::test]
async fn two_api_servers_and_two_workers_act_as_one() {
    let database = Database::create().await;
    let start = async |role| Process::on(&database, &["--role", role]).await;
    let servers = join_all(["api", "api", "worker", "worker"].map(start)).await;
    let ([first, second], workers) = servers.split_first_chunk().unwrap();
    let migrations = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations")).unwrap().count();
    assert_eq!(database.execute("select from _sqlx_migrations where success").await, migrations as u64);
    for worker in workers {
        worker.get("/readyz").await.ok();
        worker.get("/metrics").await.ok();
        worker.get("/v1/systems").await.refused(404, "nothing at this path");
    }

    let (quick, mut jobs) = (json!({ "preset": "paper", "method": "anchor-only" }), Vec::new());
    let city = load_two_years(&first.create_system(NEW_YORK).await).await;
    load_two_years(&second.for_system("other").create_system(NEW_YORK).await).await;
    for api in [first.for_system("city"), second.for_system("other")].iter().cycle().take(6) {
        jobs.push(api.post_json("adaptations", quick.clone()).await.json()["id"].take());
    }
    for id in &jobs {
        let job = first.ended(id).await;
        assert_eq!((&job["state"], &job["attempts"]), (&json!("succeeded"), &json!(1)));
    }
    let models = first.items("models").await;
    assert_eq!((models.len(), second.for_system("other").items("models").await.len()), (3, 3));
    assert!([first, second].iter().all(|api| !api.log().contains(r#""stage""#)), "an API server ran a job");

    serves_like(second, first, "the champion arrives").await;
    let challenger = models.iter().find(|model| model["champion"] == false).unwrap();
    first.post_json("promotions", json!({ "model": challenger["id"] })).await.ok();
    serves_like(second, first, "a promotion arrives").await;
    second.post("records", city.records_csv(span("2025-04-15", "2025-04-16"))).await.ok();
    serves_like(first, second, "new records arrive").await;

    let reader = second.with_key(&first.create_key("reader", None).await);
    within_two_seconds("a new key arrives", async || reader.get("forecasts").await.status == 200).await;
    first.delete("/v1/keys/1").await.ok();
    within_two_seconds("a revocation arrives", async || reader.get("forecasts").await.status == 401).await;
}

#[tokio::test]
async fn a_change_arrives_without_a_notification() {
    let app = TestApp::start().await;
    let reader = app.with_key(&app.create_key("reader", None).await);
    reader.get("/v1/me").await.ok();
    app.database.execute("update keys set revoked_at = now()").await;
    within_two_seconds("the revocation arrives", async || reader.get("/v1/me").await.status == 401).await;
}

use dockcast::simulate::City;
use serde_json::json;

use crate::support::{Api, NEW_YORK, TestApp, eventually, span};

/// Adapts on four weeks of one city, and then sends ten days of `later`.
async fn live_through(api: &Api, before: &City, later: &City) {
    api.post("records", before.records_csv(span("2025-04-01", "2025-04-29"))).await.ok();
    api.adapt(json!({})).await;
    api.post("records", later.records_csv(span("2025-04-29", "2025-05-09"))).await.ok();
}

fn cities() -> (City, City) {
    let city = City::new(30, 3);
    (city.clone(), city.drifted().drifted().drifted())
}

#[tokio::test]
async fn a_drifted_city_is_recommended_for_re_adaptation_and_a_steady_one_is_not() {
    let app = TestApp::start().await;
    let (steady, drifted) = cities();
    for (system, later, is_due) in [("steady", &steady, false), ("drifted", &drifted, true)] {
        let api = app.for_system(system).create_system(NEW_YORK).await;
        live_through(&api, &steady, later).await;
        let monitoring = api.get("monitoring").await.json();
        assert_eq!(
            monitoring["recommendation"]["due"], is_due,
            "{system}: {} {}",
            monitoring["recommendation"], monitoring["scores"]
        );
        assert_eq!(
            (monitoring["days"].as_array().unwrap().len(), &monitoring["scores"]["count"]),
            (10, &json!(30 * 240))
        );
    }
}

#[tokio::test]
async fn todays_forecast_is_kept_as_issued_and_scored_as_counts_come() {
    let app = TestApp::start().await;
    let city = crate::support::city();
    let today = city.clock.day_around(city.clock.current_hour());
    let days_ago =
        |from: i32, to: i32| dockcast_domain::time::Span::new(today.from - 24 * from, today.from - 24 * to);
    app.post("records", city.records_csv(days_ago(14, 3))).await.ok();
    let first = app.adapt(json!({})).await["model"].take();
    let stored = async |days: u64| {
        eventually("a worker has issued the days", async || {
            (app.database.execute("select from issued_forecasts").await >= days).then_some(())
        })
        .await;
    };
    stored(1).await;
    let issued = app.get("monitoring").await.json()["days"][0].take();
    assert_eq!((&issued["replayed"], &issued["scores"]["count"]), (&json!(false), &json!(0)));

    app.post("records", city.records_csv(days_ago(3, 0))).await.ok();
    let before = app.get("monitoring").await.json()["days"].take();
    stored(before.as_array().unwrap().len() as u64).await;
    let second = app.adapt(json!({ "preset": "paper", "method": "anchor-only" })).await["model"].take();
    app.post_json("promotions", json!({ "model": second })).await.ok();
    app.post("records", city.drifted().records_csv(days_ago(1, 0))).await.ok();
    let after = app.get("monitoring").await.json()["days"].take();
    let yesterday = before.as_array().unwrap().len() - 2;
    assert_eq!((&after[yesterday]["model"], &after[yesterday + 1]["model"]), (&first, &first));
    assert_ne!(after[yesterday]["scores"], before[yesterday]["scores"], "corrected counts are scored again");
    assert_eq!(after[0], before[0]);
}

#[tokio::test]
async fn schedules_run_once_however_many_servers_there_are() {
    let app = TestApp::start().await;
    let other = TestApp::on(app.database.clone(), &[]).await;
    let (steady, drifted) = cities();
    for (system, schedule, later) in [
        ("calm", "when-recommended", &steady),
        ("yearly", "yearly", &drifted),
        ("moved", "when-recommended", &drifted),
    ] {
        let api = app.for_system(system).create_system(NEW_YORK).await;
        live_through(&api, &steady, later).await;
        api.put_system(json!({ "schedule": schedule })).await.ok();
    }
    live_through(&app, &steady, &steady).await;
    app.post("records", steady.records_csv(span("2025-05-09", "2025-05-31"))).await.ok();
    app.put_system(json!({ "schedule": "monthly" })).await.ok();

    let scheduled = async || {
        let jobs = other.csv("/v1/jobs").await.into_iter().filter(|job| job["created_by"] == "the schedule");
        let mut jobs: Vec<_> = jobs.map(|job| format!("{} {}", job["system"], job["state"])).collect();
        jobs.sort();
        jobs
    };
    let expected = ["city succeeded", "moved succeeded"];
    eventually("both have run", async || {
        (scheduled().await.iter().filter(|job| job.ends_with("succeeded")).count() >= 2).then_some(())
    })
    .await;
    // Longer than a round of upkeep, in which a second run would start.
    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    assert_eq!(scheduled().await, expected);
}

#[tokio::test]
async fn reading_the_monitoring_stores_nothing_and_agrees_with_what_a_worker_stores() {
    let app = TestApp::start().await;
    let (city, _) = cities();
    app.post("records", city.records_csv(span("2025-04-01", "2025-04-15"))).await.ok();
    app.adapt(json!({})).await;
    let app = app.restart(&["--role", "api"]).await;
    app.post("records", city.records_csv(span("2025-04-15", "2025-04-18"))).await.ok();
    let read = app.csv("monitoring").await;
    assert_eq!((read.len(), app.database.execute("select from issued_forecasts").await), (3, 0));

    let app = app.restart(&[]).await;
    app.database.has_scored(3).await;
    assert_eq!(app.csv("monitoring").await, read);
}

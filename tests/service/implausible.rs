//! Counts that cannot be demand are stored, shown, and not learnt from.

use serde_json::json;

use crate::support::{Api, TestApp, city, records_of, span};

/// Adapted on three weeks, which end with 21 April 2025.
async fn adapted() -> TestApp {
    let app = TestApp::start().await;
    app.post("records", city().records_csv(span("2025-04-01", "2025-04-22"))).await.ok();
    app.adapt(json!({})).await;
    app
}

async fn day(api: &Api, date: &str) -> f64 {
    api.total(&format!("totals?from={date}"), "departures_mean").await
}

#[tokio::test]
async fn a_day_of_zeros_is_stored_and_shown_but_learnt_only_once_it_is_confirmed() {
    let app = adapted().await;
    let usual = day(&app, "2025-04-23").await;
    let zeros = records_of(span("2025-04-22", "2025-04-23"), |_, _, _| 0);
    let tried = app.post("records?dry_run=true", zeros.clone()).await.json()["report"].take();
    let report = app.post("records", zeros).await.json()["report"].take();
    assert_eq!(report, tried);
    let found = json!([{ "from": "2025-04-22T00:00:00-04:00", "to": "2025-04-23T00:00:00-04:00", "reason": "silence" }]);
    assert_eq!((&report["implausible"], &json!(app.items("implausible").await)), (&found, &found));
    assert!(report["notes"].to_string().contains("not learnt"));
    assert_eq!(app.csv("records?from=2025-04-22").await.len(), 12 * 24);
    assert_eq!(app.total("coverage", "implausible_hours").await, 24.0);

    assert!((day(&app, "2025-04-23").await / usual - 1.0).abs() < 0.01);
    let answer = app.get("totals?from=2025-04-23").await.json();
    assert_eq!(
        (&answer["counts_age_hours"], &answer["warnings"][0]["code"]),
        (&json!(24), &json!("implausible-counts"))
    );

    let confirmed =
        app.post_json("confirmations", json!({ "from": "2025-04-22", "to": "2025-04-23" })).await.json();
    assert!(app.items("implausible").await.is_empty());
    let next_hours =
        async || app.total("totals?from=2025-04-22T17:00:00-04:00&hours=2", "departures_mean").await;
    let believed = next_hours().await;
    app.delete(&format!("confirmations/{}", confirmed["id"])).await.ok();
    assert!(believed < 0.3 * next_hours().await);
    app.delete(&format!("confirmations/{}", confirmed["id"])).await.refused(404, "confirmation");
}

#[tokio::test]
async fn an_outage_is_judged_by_the_hours_before_a_forecast_however_they_arrived() {
    let (app, outage) = (adapted().await, span("2025-04-22", "2025-04-23"));
    let path = |hour| format!("forecasts?from={}&hours=3", city().clock.format(hour));
    let mut live = Vec::new();
    for hour in outage.hours() {
        app.post("records", records_of(dockcast_domain::time::Span::new(hour, hour + 1), |_, _, _| 0))
            .await
            .ok();
        live.push(app.csv(&path(hour + 1)).await);
    }
    app.post("records", city().records_csv(span("2025-04-23", "2025-04-25"))).await.ok();
    let app = app.restart(&[]).await;
    for (hour, live) in outage.hours().zip(live).rev() {
        assert!(app.csv(&path(hour + 1)).await == live, "from hour {}", hour + 1 - outage.from);
    }
}

#[tokio::test]
async fn a_winter_of_zeros_is_a_closure_and_the_reopening_is_forecast_as_open() {
    let app = TestApp::start().await;
    app.post("records", city().records_csv(span("2024-10-01", "2024-11-01"))).await.ok();
    app.adapt(json!({})).await;
    app.post("records", records_of(span("2024-11-01", "2025-04-01"), |_, _, _| 0)).await.ok();
    let closures = app.items("closures").await;
    assert_eq!(
        (closures.len(), &closures[0]["source"], &closures[0]["to"]),
        (1, &json!("found"), &json!("2025-04-01T00:00:00-04:00"))
    );
    let refitted = app.adapt(json!({})).await;
    assert!(refitted["target"]["to"].as_str().unwrap() <= "2024-11-01T00:00:00-04:00", "{refitted}");

    let week = app.total("totals?hours=168", "departures_mean").await;
    app.post("records", city().records_csv(span("2025-04-01", "2025-04-08"))).await.ok();
    let ratio = week / app.total("records?from=2025-04-01", "departures").await;
    assert!((0.7..1.4).contains(&ratio), "{ratio}");
}

#[tokio::test]
async fn a_stray_row_moves_neither_the_end_of_the_data_nor_the_active_stations() {
    let app = adapted().await;
    let (system, forecasts) = (app.get("").await.json(), app.csv("forecasts").await);
    let stray =
        app.post("records", "station_id,hour,departures\nS001,2025-05-27T09:00:00-04:00,4\n").await.json();
    assert_eq!(stray["report"]["implausible"][0]["reason"], "stray");
    assert_eq!(app.get("").await.json(), system);
    assert!(app.csv("forecasts").await == forecasts);
    assert_eq!(app.csv("forecasts?from=2025-05-28").await.len(), 12 * 24);
    assert_eq!(app.adapt(json!({})).await["target"]["to"], system["data"]["to"]);

    // The first hour of a pipeline that starts again is no stray.
    let resumed = span("2025-06-10", "2025-06-11").from + 9;
    app.post("records", city().records_csv(dockcast_domain::time::Span::new(resumed, resumed + 1)))
        .await
        .ok();
    assert_eq!(app.get("").await.json()["data"]["to"], "2025-06-10T10:00:00-04:00");
}

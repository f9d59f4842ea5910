//! Every answer says what it rests on.

use dockcast_domain::time::{DAY, Span};
use serde_json::{Value, json};

use crate::support::{TestApp, city};

fn codes(answer: &Value) -> Vec<&str> {
    answer["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn old_counts_are_an_archive_until_a_feed_is_live_and_each_answer_gives_their_age() {
    let (app, city) = (TestApp::start().await, city());
    let now = city.clock.current_hour();
    let end = now - 46 * DAY;
    app.post("records", city.records_csv(Span::new(end - 14 * DAY, end))).await.ok();
    app.adapt(json!({})).await;
    let archive = app.get("totals").await.json();
    assert_eq!((codes(&archive), &archive["from"]), (vec!["archive"], &json!(city.clock.format(end))));
    assert_eq!(app.get("").await.json()["archive"], true);

    app.post("gbfs", city.station_status(now - 1).to_string()).await.ok();
    let system = app.get("").await.json();
    let from = city.clock.parse_hour("from", system["forecast_from"].as_str().unwrap()).unwrap();
    assert!(system["archive"] == false && from >= now);
    for path in ["forecasts", "totals", "stations/S001/forecast"] {
        let path = format!("{path}?from={}", city.clock.format(now));
        let answer = app.get(&path).await.json();
        assert_eq!(
            (&answer["counts_age_hours"], &answer["stock_age_minutes"]),
            (&json!(46 * 24), &json!(60))
        );
        assert_eq!(codes(&answer), ["old-counts"]);
        let row = app.csv(&path).await.remove(0);
        assert_eq!(
            ["counts_age_hours", "stock_age_minutes", "warnings"].map(|column| row[column].as_str()),
            ["1104", "60", "old-counts"]
        );
        let said = app.get(&format!("{path}&format=csv")).await.headers["dockcast-warning"].clone();
        assert!(said.to_str().unwrap().contains("46 days old"));
    }
}

use serde_json::json;

use crate::support::{Api, TestApp};

async fn record(
    api: &Api,
    id: &str,
    name: &str,
    [lat, lon]: [f64; 2],
    day: &str,
    departures: u32,
) -> serde_json::Value {
    let file = format!(
        "station_id,name,lat,lon,hour,departures\n{id},{name},{lat},{lon},{day}T09:00-05:00,{departures}\n"
    );
    api.post("records", file).await.json()
}

async fn departures(api: &Api, station: &str) -> f64 {
    api.total(&format!("records?stations={station}"), "departures").await
}

#[tokio::test]
async fn history_follows_a_station_to_its_new_id_and_the_merge_can_be_undone() {
    let app = TestApp::start().await;
    record(&app, "N7", "Mill Lane", [40.7, -74.0], "2025-02-10", 5).await;
    let import = record(&app, "301", "Mill Lane", [40.70005, -74.0], "2025-01-10", 3).await;
    assert!(import["report"]["notes"].to_string().contains("301"), "{import}");
    let station = app.get("stations/301").await.json();
    assert_eq!((&station["station_id"], &station["aliases"]), (&json!("N7"), &json!(["301"])));
    assert_eq!(departures(&app, "N7").await, 8.0);

    app.delete(&format!("merges/{}", app.items("merges").await[0]["id"])).await.ok();
    record(&app, "301", "Mill Lane", [40.7, -74.0], "2025-01-11", 1).await;
    assert_eq!((departures(&app, "301").await, departures(&app, "N7").await), (4.0, 5.0));
    assert_eq!(app.items("merges").await.len(), 0);
}

#[tokio::test]
async fn an_operator_can_merge_what_the_evidence_does_not() {
    let app = TestApp::start().await;
    record(&app, "A", "Mill Lane", [40.7, -74.0], "2025-01-10", 3).await;
    record(&app, "B", "Harbour", [40.71, -74.0], "2025-02-10", 5).await;
    assert_eq!(
        app.post_json("merges", json!({ "station_id": "B", "into": "A" })).await.json()["listed_as"],
        "B"
    );
    assert_eq!(departures(&app, "A").await, 8.0);
    app.post_json("merges", json!({ "station_id": "A", "into": "Z" })).await.refused(404, "Z");
}

#[tokio::test]
async fn an_id_that_comes_back_far_away_is_a_new_station() {
    let app = TestApp::start().await;
    record(&app, "A", "Mill Lane", [40.7, -74.0], "2024-01-10", 3).await;
    record(&app, "A", "Mill Lane", [40.7001, -74.0], "2024-01-11", 1).await;
    record(&app, "A", "Airport", [40.8, -74.0], "2025-01-10", 5).await;
    assert_eq!((departures(&app, "A").await, app.total("records", "departures").await), (5.0, 9.0));
    assert_eq!((app.items("stations").await.len(), app.items("stations?all=true").await.len()), (1, 2));
}

#[tokio::test]
async fn a_feed_joins_known_stations_and_activates_only_those_in_the_area() {
    let app = TestApp::start().await;
    record(&app, "JC1", "Mill Lane", [40.7, -74.0], "2025-01-10", 3).await;
    let listed = |id, short_name, lat| json!({ "station_id": id, "short_name": short_name, "name": short_name, "lat": lat, "lon": -74.0, "capacity": 20 });
    let reported = |id| json!({ "station_id": id, "num_bikes_available": 4, "is_installed": 1, "is_renting": 1, "is_returning": 1, "last_reported": 1_736_500_000 });
    let feed =
        |stations| json!({ "last_updated": 1_736_500_000, "ttl": 60, "data": { "stations": stations } });
    app.post_json("gbfs", feed(["uuid-1", "uuid-2", "uuid-3"].map(reported))).await.ok();
    app.post_json(
        "gbfs",
        feed([listed("uuid-1", "JC1", 40.7), listed("uuid-2", "JC2", 40.702), listed("uuid-3", "FAR", 40.9)]),
    )
    .await
    .ok();
    let active: Vec<_> = app
        .csv("stations")
        .await
        .iter()
        .map(|station| format!("{} {}", station["station_id"], station["capacity"]))
        .collect();
    assert_eq!(active, ["JC1 20", "uuid-2 20"]);
    assert_eq!(app.get("stations/uuid-1").await.json()["station_id"], "JC1");
}

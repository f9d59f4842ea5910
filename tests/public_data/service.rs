//! Public trip data, through the service.

use serde_json::json;

use crate::{
    data::{self, jersey_city},
    support::TestApp,
};

pub async fn two_marches_of_jersey_city_become_forecasts_that_outlast_a_restart() {
    let (source, target) = (jersey_city("202403"), jersey_city("202503"));
    let app = TestApp::start().await;
    app.post("trips", source).await.ok();
    app.post("trips", target).await.ok();
    assert_eq!(app.total("records?from=2025-01-01", "departures").await, 73_293.0);
    assert_eq!(app.total("records?from=2025-01-01", "arrivals").await, 73_144.0);
    assert_eq!(app.get("").await.json()["data"]["to"], "2025-04-01T00:00:00-04:00");
    assert_eq!(app.total("coverage?from=2025-02-01&to=2025-03-01", "covered_hours").await, 0.0);

    assert_eq!(app.adapt(json!({})).await["source"]["from"], "2024-03-01T00:00:00-05:00");
    let forecasts = app.csv("forecasts").await;
    assert_eq!((app.items("stations").await.len(), forecasts.len()), (83, 83 * 24));
    let app = app.restart(&[]).await;
    assert_eq!(app.csv("forecasts").await, forecasts);

    for document in ["station_information", "station_status"] {
        app.post("gbfs", data::read(&format!("gbfs/v1.1-citibike-2024/{document}.json"))).await.ok();
    }
    let stock = app.items("stock?from=2024-10-02T15:02:00-04:00").await;
    assert!((83..95).contains(&stock.len()), "{} stations", stock.len());
    assert!(stock.iter().filter(|station| station["p_empty"].is_number()).count() > 70);
}

pub async fn january_2021_joins_the_later_ids_in_either_order() {
    let (old, new) = (jersey_city("202101"), jersey_city("202102"));
    let (app, mut listed) = (TestApp::start().await, Vec::new());
    for (system, files) in [("forward", [&old, &new]), ("backward", [&new, &old])] {
        let api = app.for_system(system).create_system("America/New_York").await;
        for file in files {
            api.post("trips", file.clone()).await.ok();
        }
        assert_eq!(api.get("").await.json()["data"]["to"], "2021-03-01T00:00:00-05:00");
        let mut rows = api.csv("records").await;
        let renamed = |row: &&crate::support::Row| row["station_id"].starts_with("JC");
        assert!(rows.iter().filter(|row| row["departures"] != "0").all(|row| renamed(&row)));
        rows.sort();
        listed.push(rows);
    }
    assert!(listed[0] == listed[1]);
}

pub async fn every_layout_gives_its_expected_result() {
    let folder = data::folder().join("layouts");
    let app = TestApp::start().await;
    let mut expected =
        csv::ReaderBuilder::new().delimiter(b'\t').from_path(folder.join("EXPECTED.tsv")).unwrap();
    let layouts: Vec<crate::support::Row> = expected.deserialize().map(Result::unwrap).collect();
    assert!(!layouts.is_empty());
    for (index, layout) in layouts.iter().enumerate() {
        let api = app.for_system(&format!("layout-{index}")).create_system(&layout["timezone"]).await;
        api.post("trips", data::read(&format!("layouts/{}", layout["file"]))).await.ok();
        let mut rows = api.csv("records").await;
        rows.retain(|row| row["departures"] != "0");
        let stations: std::collections::BTreeSet<_> = rows.iter().map(|row| &row["station_id"]).collect();
        let [first, last] =
            [0, rows.len() - 1].map(|row| rows[row]["hour"].parse::<jiff::Timestamp>().unwrap().to_string());
        let found =
            [api.total("records", "departures").await.to_string(), stations.len().to_string(), first, last];
        assert_eq!(
            found,
            ["departures", "start_stations", "first_hour", "last_hour"].map(|column| layout[column].clone()),
            "{}",
            layout["file"]
        );
    }
}

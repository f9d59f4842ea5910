use serde_json::json;

use crate::support::{TestApp, load_two_years, span};

#[tokio::test]
async fn stations_are_ranked_by_their_risk() {
    let app = TestApp::start().await;
    let city = load_two_years(&app).await;
    app.adapt(json!({})).await;
    let path = "stock?from=2025-04-15T07:00:00-04:00&hours=3";
    for station in app.items(path).await {
        assert!(station["status"] == "unreported" && station["p_empty"].is_null());
        assert!(station["target_low"].as_u64().unwrap() <= station["target_high"].as_u64().unwrap());
    }

    let dawn = span("2025-04-15", "2025-04-16").from + 6;
    let mut status = city.station_status(dawn);
    app.post_json("gbfs", city.station_status(dawn - 1)).await.ok();
    let stations = &mut status["data"]["stations"];
    for station in stations.as_array_mut().unwrap() {
        (station["num_bikes_available"], station["num_docks_available"]) = (json!(40), json!(40));
    }
    (stations[4]["num_bikes_available"], stations[4]["num_docks_available"]) = (json!(0), json!(20));
    (stations[7]["num_bikes_available"], stations[7]["num_docks_available"]) = (json!(20), json!(0));
    stations[9]["is_renting"] = json!(false);
    app.post_json("gbfs", status).await.ok();
    app.post_json("gbfs", city.station_status(dawn - 2)).await.ok();

    let ranked = app.items(path).await;
    let station = |id: &str| {
        ranked
            .iter()
            .position(|station| station["station_id"] == id)
            .map(|rank| (rank, &ranked[rank]))
            .unwrap()
    };
    let ((empty_rank, empty), (full_rank, full), (closed_rank, closed)) =
        (station("S005"), station("S008"), station("S010"));
    assert!(empty["p_empty"] == 1.0 && empty["bikes_to_add"].as_i64() > Some(0) && empty_rank < 2, "{empty}");
    assert!(full["p_full"] == 1.0 && full["bikes_to_add"].as_i64() < Some(0) && full_rank < 2, "{full}");
    assert_eq!((closed_rank, &closed["status"]), (11, &json!("closed")));
    assert_eq!(
        empty["reported_at"], "2025-04-15T06:00:00-04:00",
        "an older report does not replace a newer one"
    );
    assert_eq!(app.csv(path).await[empty_rank]["p_empty"], "1.0");

    let one = app.get(&format!("stations/S005/{path}")).await.json();
    assert_eq!(
        (one["projected"].as_array().unwrap().len(), one["history"].as_array().unwrap().len()),
        (3, 3)
    );
    assert_eq!(one["lost_rentals"], empty["lost_rentals"]);
}

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use axum::{Json, Router, extract::RawQuery, routing::get};
use serde_json::json;

use crate::support::{TestApp, city, eventually, load_two_years};

/// Serves `routes`, which are told their own address, on loopback.
pub async fn serve(routes: impl FnOnce(String) -> Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes(url.clone())).into_future());
    url
}

#[tokio::test]
async fn gbfs_is_polled_from_its_discovery_document_as_often_as_its_ttl_allows() {
    let polls = [0; 2].map(|_| Arc::new(AtomicU32::new(0)));
    let routes = |url: String| {
        let feed = |system: &str, ttl: u32, polls: Arc<AtomicU32>| {
            let feeds = ["station_information", "station_status"]
                .map(|name| json!({ "name": name, "url": format!("{url}/{system}/{name}") }));
            let status = async move || {
                let mut status = city().station_status(
                    city().clock.current_hour() - 3 + polls.fetch_add(1, Ordering::SeqCst) as i32,
                );
                status["ttl"] = ttl.into();
                Json(status)
            };
            Router::new()
                .route("/gbfs.json", get(Json(json!({ "ttl": 0, "data": { "en": { "feeds": feeds } } }))))
                .route("/station_information", get(Json(city().station_information())))
                .route("/station_status", get(status))
        };
        Router::new()
            .nest("/city", feed("city", 0, polls[0].clone()))
            .nest("/slow", feed("slow", 600, polls[1].clone()))
    };
    let url = serve(routes).await;
    let app = TestApp::start().await;
    app.for_system("slow").create_system("America/New_York").await;
    load_two_years(&app).await;
    app.adapt(json!({})).await;
    let app = app
        .restart(&[
            "--gbfs",
            &format!("city={url}/city/gbfs.json"),
            "--gbfs",
            &format!("slow={url}/slow/gbfs.json"),
        ])
        .await;

    eventually("two hours of stock are kept", async || {
        (app.get("stations/S001/stock").await.json()["history"].as_array()?.len() >= 2).then_some(())
    })
    .await;
    assert_eq!(polls[1].load(Ordering::SeqCst), 1);
    assert_eq!(app.for_system("slow").items("stations").await.len(), 12);
}

#[tokio::test]
async fn polling_goes_on_past_bad_values_empty_documents_and_a_list_that_fails() {
    let routes = |url: String| {
        let feed = |system: &str, information: String| {
            let feeds = ["station_information", "station_status"]
                .map(|name| json!({ "name": name, "url": format!("{url}/{system}/{name}") }));
            let polls = Arc::new(AtomicU32::new(0));
            let status = async move || {
                let mut status = city().station_status(city().clock.current_hour());
                status["ttl"] = 0.into();
                status["data"]["stations"][0]["num_docks_available"] = (-3).into();
                if polls.fetch_add(1, Ordering::SeqCst) == 0 {
                    status["data"]["stations"] = json!([]);
                }
                Json(status)
            };
            Router::new()
                .route("/gbfs.json", get(Json(json!({ "data": { "feeds": feeds } }))))
                .route("/station_information", get(information))
                .route("/station_status", get(status))
        };
        let mut information = city().station_information();
        information["data"]["stations"][0]["capacity"] = (-1).into();
        Router::new()
            .nest("/city", feed("city", information.to_string()))
            .nest("/broken", feed("broken", "Down for maintenance".into()))
    };
    let (url, app) = (serve(routes).await, TestApp::start().await);
    app.for_system("broken").create_system("America/New_York").await;
    let [city, broken] = ["city", "broken"].map(|system| format!("{system}={url}/{system}/gbfs.json"));
    let app = app.restart(&["--gbfs", &city, "--gbfs", &broken]).await;
    eventually("both have their stock", async || {
        (app.database.execute("select from stock_ids").await == 24).then_some(())
    })
    .await;
    assert_eq!(app.items("stations").await.len(), 12);
}

#[tokio::test]
async fn polled_weather_reaches_the_forecast() {
    let downpour = async |RawQuery(query): RawQuery| {
        assert!(query.unwrap().starts_with("latitude=39.95&longitude=-75."));
        let hours: Vec<_> = (4..24).map(|hour| format!("2025-04-15T{hour:02}:00")).collect();
        Json(json!({
            "utc_offset_seconds": 0, "timezone": "GMT",
            "hourly_units": { "time": "iso8601", "temperature_2m": "°C", "precipitation": "mm" },
            "hourly": { "time": hours, "temperature_2m": vec![12.0; 20], "precipitation": vec![4.0; 20] },
        }))
    };
    let url = serve(|_| Router::new().route("/", get(downpour))).await;
    let app = TestApp::start().await;
    let this_year = load_two_years(&app).await;
    app.post("weather", city().weather_csv(crate::support::span("2024-04-01", "2024-05-01"))).await.ok();
    app.post("weather", this_year.weather_csv(crate::support::span("2025-04-01", "2025-04-15"))).await.ok();
    app.adapt(json!({})).await;
    let unaware = app.total("totals?hours=18", "departures_mean").await;
    let app = app.restart(&["--poll-weather", "city", "--open-meteo-url", &url]).await;
    let warned = eventually("it is polled", async || {
        Some(app.total("totals?hours=18", "departures_mean").await).filter(|&total| total != unaware)
    });
    assert!(warned.await < 0.7 * unaware);
}

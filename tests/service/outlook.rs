use dockcast::simulate::City;
use serde_json::{Value, json};

use crate::support::{Api, TestApp, span};

/// Six stations, from January 2024 to `end`. Returns the city.
async fn load_until(api: &Api, end: &str) -> City {
    let city = City::new(6, 11);
    api.post("stations", city.station_information().to_string()).await.ok();
    api.post("records", city.records_csv(span("2024-01-01", end))).await.ok();
    city
}

fn departures(city: &City, from: &str, to: &str) -> f64 {
    span(from, to)
        .hours()
        .flat_map(|hour| city.counts(hour))
        .map(|[departures, _]| f64::from(departures))
        .sum()
}

async fn months(api: &Api, query: &str) -> Vec<Value> {
    serde_json::from_value(api.get(&format!("outlook?{query}")).await.json()["months"].take()).unwrap()
}

fn mean(month: &Value) -> f64 {
    month["departures"]["mean"].as_f64().unwrap()
}

#[tokio::test]
async fn late_files_and_the_outlook_follow_the_seasons_that_the_years_show() {
    let app = TestApp::start().await;
    let city = load_until(&app, "2025-03-01").await;
    app.adapt(json!({})).await;

    let outlook = app.csv("outlook").await;
    assert_eq!(
        (outlook.len(), outlook[0]["month"].as_str(), outlook[11]["month"].as_str()),
        (12, "2025-03", "2026-02")
    );
    for (index, from, to) in
        [(1, "2025-04-01", "2025-05-01"), (4, "2025-07-01", "2025-08-01"), (10, "2026-01-01", "2026-02-01")]
    {
        let (truth, month) = (departures(&city, from, to), &outlook[index]);
        let [low, middle, high] =
            ["p10", "p50", "p90"].map(|level| month[&format!("departures_{level}")].parse::<f64>().unwrap());
        assert!((middle / truth - 1.0).abs() < 0.12 && low < truth && truth < high, "{truth}: {month:?}");
        assert_eq!(month["guess"], "");
    }

    // July is half as busy again as February, and the hourly forecasts of June add up to its outlook.
    let july = app.total("totals?from=2025-07-07&hours=168", "departures_mean").await;
    assert!((july / departures(&city, "2025-07-07", "2025-07-14") - 1.0).abs() < 0.15, "{july}");
    let mut june = 0.0;
    for day in [1, 7, 13, 19, 25] {
        june += app.total(&format!("totals?from=2025-06-{day:02}&hours=144"), "departures_mean").await;
    }
    assert!((june / outlook[3]["departures_mean"].parse::<f64>().unwrap() - 1.0).abs() < 0.01, "{june}");

    // Later counts do not reach an outlook that starts before them.
    let before = months(&app, "from=2025-03&months=2").await;
    app.post("records", city.drifted().records_csv(span("2025-03-01", "2025-03-20"))).await.ok();
    assert_eq!(months(&app, "from=2025-03-01&months=2").await, before);
    assert_eq!(months(&app, "months=1").await[0]["month"], "2025-04");
}

#[tokio::test]
async fn past_weather_does_not_bias_the_months_whose_weather_is_unknown() {
    let app = TestApp::start().await;
    let city = load_until(&app, "2025-03-01").await;
    app.post("weather", city.weather_csv(span("2024-01-01", "2025-03-01"))).await.ok();
    app.adapt(json!({})).await;
    let forecast: f64 = months(&app, "months=6").await.iter().map(mean).sum();
    let ratio = forecast / departures(&city, "2025-03-01", "2025-09-01");
    assert!((ratio - 1.0).abs() < 0.05, "{ratio}");
}

#[tokio::test]
async fn districts_add_up_and_closures_are_taken_off() {
    let app = TestApp::start().await;
    let city = load_until(&app, "2024-02-12").await;
    app.adapt(json!({})).await;
    app.get("outlook?district=North").await.refused(404, "no districts");

    let mut feed = city.station_information();
    feed["data"]["stations"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|station| station["region_id"] = json!("71"));
    app.post("gbfs", feed.to_string()).await.ok();
    let list = app.post("stations", "station_id,district\nS001,=North\nS002,=North\nS003,\n").await.json();
    let districts =
        async || app.csv("stations").await.into_iter().map(|row| row["district"].clone()).collect::<Vec<_>>();
    assert_eq!(districts().await, ["'=North", "'=North", "71", "71", "71", "71"]);
    app.get("outlook?district=South").await.refused(404, "=North");

    let april = async |scope: &str| months(&app, &format!("from=2024-04&months=1&{scope}")).await.remove(0);
    let (whole, north, rest) =
        (april("").await, april("district=%3Dnorth").await, april("district=71").await);
    assert_eq!(north, april("stations=S001,S002").await);
    assert!((mean(&north) + mean(&rest) - mean(&whole)).abs() <= 1.0);
    let width = |month: &Value| month["departures"]["quantiles"]["p90"].as_f64().unwrap() / mean(month);
    assert!(width(&north) > width(&whole), "a part is less certain than the whole");

    let counted = app.csv("months?district=%3DNorth").await;
    let recorded = app.total("history?stations=S001,S002&from=2024-01-01&to=2024-02-01", "departures").await;
    assert_eq!(
        (counted.len(), counted[0]["departures"].parse(), &counted[0]["known_hours"]),
        (2, Ok(recorded), &counted[0]["hours"])
    );
    assert_eq!(
        app.total("months?to=2024-01-02", "departures").await,
        departures(&city, "2024-01-01", "2024-02-01")
    );
    assert_eq!(counted[1]["known_hours"], (11 * 24).to_string());
    assert_eq!([&counted[0]["whole"], &counted[1]["whole"]], ["true", "false"]);

    app.post_json(
        "closures",
        json!({ "from": "2024-04-01", "to": "2024-05-01", "stations": ["S001", "S002"] }),
    )
    .await
    .ok();
    app.post_json("closures", json!({ "from": "2024-06-01" })).await.ok();
    let closed = april("").await;
    assert!(
        (mean(&closed) - mean(&rest)).abs() <= 1.0
            && closed["closed_departures"] == north["departures"]["mean"]
    );
    let june = months(&app, "from=2024-06&months=1").await.remove(0);
    assert_eq!(
        (&june["departures"], &june["guess"]),
        (&json!({ "mean": 0, "quantiles": { "p10": 0, "p50": 0, "p90": 0 } }), &Value::Null)
    );

    app.delete(&format!("imports/{}", list["id"])).await.ok();
    assert_eq!(districts().await, ["71"; 6]);
}

#[tokio::test]
async fn a_season_never_seen_is_called_a_guess_until_its_year_is_imported_and_learnt() {
    let (app, city) = (TestApp::start().await, City::new(6, 11));
    app.get("outlook").await.refused(409, "no model");
    // Without positions, the time zone tells the hemisphere.
    app.post("records", city.records_csv(span("2025-01-01", "2025-02-01"))).await.ok();
    app.adapt(json!({})).await;
    let year = months(&app, "").await;
    assert!(year[..9].iter().all(|month| month["guess"].as_str().unwrap().contains("no earlier year")));
    let (july, truth) = (&year[5]["departures"], departures(&city, "2025-07-01", "2025-08-01"));
    assert!(mean(&year[5]) > 1.4 * mean(&year[0]), "summer is expected to be busier: {july}");
    assert!(
        july["quantiles"]["p10"].as_f64() < Some(truth) && Some(truth) < july["quantiles"]["p90"].as_f64(),
        "{truth}: {july}"
    );

    let advice = async || app.get("monitoring").await.json()["recommendation"].take();
    assert_eq!(advice().await["due"], false);
    app.post("records", city.records_csv(span("2024-01-01", "2024-06-01"))).await.ok();
    assert!(advice().await["reason"].as_str().unwrap().starts_with("Re-adapt: an earlier year"));
    let result = app.adapt(json!({})).await;
    assert_eq!(result["promoted"], true, "{}", result["decision"]);
    assert_eq!((&advice().await["due"], &months(&app, "").await[2]["guess"]), (&json!(false), &Value::Null));
}

#[tokio::test]
async fn an_outlook_that_cannot_be_given_says_why() {
    let app = TestApp::start().await;
    load_until(&app, "2024-01-15").await;
    app.adapt(json!({})).await;
    for (query, status, cause) in [
        ("from=2024-03-02", 422, "such as 2024-03-01"),
        ("from=March", 422, "`from`"),
        ("months=13", 422, "from 1 to 12"),
        ("months=0", 422, "from 1 to 12"),
        ("quantiles=2", 422, "`quantiles`"),
        ("stations=S001&district=North", 422, "not both"),
        ("stations=nowhere", 404, "nowhere"),
        ("from=2023-06", 422, "a day of counts"),
    ] {
        app.get(&format!("outlook?{query}")).await.refused(status, cause);
    }
    let far = months(&app, "from=2040-01&months=1&quantiles=0.025").await.remove(0);
    assert!(far["guess"].is_string() && far["departures"]["quantiles"]["p2.5"].is_u64(), "{far}");
    let paper = app.adapt(json!({ "preset": "paper", "method": "anchor-only", "promote": false })).await;
    app.get(&format!("outlook?model={}", paper["model"])).await.refused(409, "knows no seasons");
}

//! Closed hours are forecast as zero, marked so, and not learnt from.

use serde_json::json;

use crate::support::{Api, NEW_YORK, Row, TestApp, city, records_of, span};

async fn adapted(api: &Api) {
    api.post("records", city().records_csv(span("2025-04-01", "2025-04-22"))).await.ok();
    api.adapt(json!({})).await;
}

/// The station-hours that are marked closed, which must be exactly those without departures.
fn closed(rows: &[Row]) -> Vec<(&str, &str)> {
    assert!(rows.iter().all(|row| (row["closed"] == "true") == (row["departures_mean"] == "0.0")));
    let closed = rows.iter().filter(|row| row["closed"] == "true");
    closed.map(|row| (row["station_id"].as_str(), &row["hour"][..13])).collect()
}

#[tokio::test]
async fn a_declared_closure_is_zero_while_it_lasts_and_can_be_ended_and_deleted() {
    let app = TestApp::start().await;
    adapted(&app).await;
    let open = app.csv("forecasts").await;
    let request =
        json!({ "from": "2025-04-22T08:00:00-04:00", "stations": ["S002"], "reason": "Road works" });
    let path = format!("closures/{}", app.post_json("closures", request).await.json()["id"]);
    assert_eq!(closed(&app.csv("forecasts").await).len(), 16);
    let end = |to: &str| {
        crate::support::Answer::to(app.request(reqwest::Method::PUT, &path).json(&json!({ "to": to })))
    };
    end("2025-04-22").await.refused(422, "before it begins");
    end("2025-04-22T10:00:00-04:00").await.ok();
    assert_eq!(closed(&app.csv("forecasts").await), [("S002", "2025-04-22T08"), ("S002", "2025-04-22T09")]);
    let hour = app.get("stations/S002/forecast").await.json()["hours"][8].take();
    assert_eq!((&hour["closed"], &hour["arrivals"]["quantiles"]["p90"]), (&json!(true), &json!(0)));
    app.delete(&path).await.ok();
    assert!(app.csv("forecasts").await == open);

    app.post_json("closures", json!({ "from": "2025-04-22", "to": "2025-04-23" })).await.ok();
    let totals = app.csv("totals?hours=25").await;
    assert_eq!(
        totals.iter().filter(|row| row["closed"] == "true" && row["departures_p90"] == "0").count(),
        24
    );
    app.post_json("closures", json!({ "from": "2025-04-22", "stations": ["NOWHERE"] }))
        .await
        .refused(404, "NOWHERE");
    app.post_json("closures", json!({ "from": "2025-04-22", "stations": [] })).await.refused(422, "empty");
    app.post_json("closures", json!({ "from": "2025-04-22", "to": "2025-04-01" }))
        .await
        .refused(422, "no hour");
}

#[tokio::test]
async fn nothing_is_learnt_from_a_closed_station_and_it_is_active_when_it_opens() {
    let app = TestApp::start().await;
    let (works, mut reopened) = (span("2025-04-22", "2025-06-03"), Vec::new());
    for (system, counted_while_closed) in [("zeros", Some(0)), ("vans", Some(3)), ("left-out", None)] {
        let api = app.for_system(system).create_system(NEW_YORK).await;
        adapted(&api).await;
        api.post_json("closures", json!({ "from": "2025-04-22", "to": "2025-06-03", "stations": ["S001"] }))
            .await
            .ok();
        let records = records_of(
            works,
            |station, _, count| if station == 0 { counted_while_closed.unwrap_or(0) } else { count },
        );
        let rows = records
            .split_inclusive('\n')
            .filter(|row| counted_while_closed.is_some() || !row.starts_with("S001"));
        api.post("records", rows.collect::<String>()).await.ok();
        reopened.push(api.total("forecasts?stations=S001", "departures_mean").await);
    }
    let before =
        app.for_system("zeros").total("records?stations=S001&to=2025-04-22", "departures").await / 21.0;
    assert!(
        reopened == [reopened[0]; 3] && (0.6..1.8).contains(&(reopened[0] / before)),
        "{reopened:?} after {before}"
    );
}

#[tokio::test]
async fn a_calendar_declares_closures_and_its_undo_takes_them_back() {
    let app = TestApp::start().await;
    adapted(&app).await;
    let open = app.csv("forecasts?hours=96").await;
    let calendar = "date,kind,name,station_id\n2025-04-22,closed,Storm,\n2025-04-23,closed,Storm,\n2025-04-24,Closed,Fair,S003\n";
    let import = app.post("calendar", calendar).await.json();
    assert_eq!(closed(&app.csv("forecasts?hours=96").await).len(), 2 * 24 * 12 + 24);
    assert_eq!(app.items("closures").await.len(), 2);
    app.delete(&format!("imports/{}", import["id"])).await.ok();
    assert!(app.csv("forecasts?hours=96").await == open);
    app.post("calendar", calendar.replace("S003", "NOWHERE")).await.refused(422, "NOWHERE");
    app.post("calendar", calendar.replace("Closed", "event")).await.refused(422, "only a closure");
}

#[tokio::test]
async fn a_station_is_closed_while_its_feed_says_that_it_is_not_renting() {
    let app = TestApp::start().await;
    adapted(&app).await;
    let day = span("2025-04-22", "2025-04-23");
    let poll = async |hour, renting: bool| {
        let mut status = city().station_status(hour);
        status["data"]["stations"][0]["is_renting"] = renting.into();
        app.post("gbfs", status.to_string()).await.ok();
    };
    poll(day.from, false).await;
    assert_eq!(closed(&app.csv("forecasts?from=2025-04-22").await).len(), 24);
    assert!(app.total("forecasts?from=2025-04-22&stations=S001", "arrivals_mean").await > 0.0);
    assert_eq!(closed(&app.csv("forecasts?from=2025-04-21&hours=48").await), [], "it was not known yet");

    poll(day.to - 1, false).await;
    poll(day.to, true).await;
    app.post("records", records_of(day, |station, _, count| if station == 0 { 0 } else { count })).await.ok();
    assert_eq!(closed(&app.csv("forecasts").await), []);
    assert!(
        app.items("history?from=2025-04-22&to=2025-04-23&stations=S001")
            .await
            .iter()
            .all(|hour| hour["departures"].is_null())
    );
    let listed = app.items("closures").await;
    assert_eq!(
        (listed.len(), &listed[0]["source"], &listed[0]["to"]),
        (1, &json!("feed"), &json!("2025-04-23T00:00:00-04:00"))
    );
}

//! Who becomes the champion.

use serde_json::json;

use crate::{
    lifecycle::weak,
    support::{TestApp, city, eventually, load_two_years, records_of, span},
};

#[tokio::test]
async fn a_worse_model_is_stored_but_refused_whether_or_not_the_champion_has_seen_the_hours() {
    let app = TestApp::start().await;
    let city = load_two_years(&app).await;
    let champion = app.adapt(json!({})).await["model"].take();
    let last_year = json!({ "target": { "from": "2024-04-01", "to": "2024-04-15" } });
    for request in [weak(), json!({ "method": "anchor-only" }), last_year] {
        let refused = app.adapt(request).await;
        let contest = &refused["contest"];
        assert_eq!(
            (&refused["promoted"], &contest["champion"], &contest["refitted"]),
            (&json!(false), &champion, &json!(true)),
            "{refused}"
        );
    }

    app.post("records", city.records_csv(span("2025-04-15", "2025-04-22"))).await.ok();
    let refused = app.adapt(weak()).await;
    let contest = &refused["contest"];
    assert_eq!((&contest["outcome"], &contest["refitted"]), (&json!("worse"), &json!(false)));
    assert!(
        contest["confidence"].as_f64() < Some(0.05) && contest["days"].as_array().unwrap().len() == 6,
        "{contest}"
    );
    assert_eq!((app.champion().await, app.items("models").await.len()), (champion, 5));
}

#[tokio::test]
async fn a_better_model_is_refitted_with_the_held_back_hours_and_promoted() {
    let app = TestApp::start().await;
    let city = load_two_years(&app).await;
    app.adapt(weak()).await;
    app.post("records", city.records_csv(span("2025-04-15", "2025-04-22"))).await.ok();
    let result = app.adapt(json!({})).await;
    assert_eq!(
        (&result["promoted"], &result["target"]["to"]),
        (&json!(true), &result["contest"]["window"]["to"])
    );
    assert_eq!(app.get("forecasts").await.json()["model"], result["model"]);
    assert_eq!(app.items("promotions").await[0]["reason"], "won");
}

#[tokio::test]
async fn a_tie_goes_to_the_model_with_newer_data() {
    let app = TestApp::start().await;
    let city = load_two_years(&app).await;
    app.adapt(json!({})).await;
    let same_data = app.adapt(json!({ "seed": 1 })).await;
    assert_eq!(
        (&same_data["contest"]["outcome"], &same_data["promoted"]),
        (&json!("tie"), &json!(false)),
        "{same_data}"
    );
    app.post("records", city.records_csv(span("2025-04-15", "2025-04-16"))).await.ok();
    let newer_data = app.adapt(json!({ "seed": 1 })).await;
    assert_eq!(
        (&newer_data["contest"]["outcome"], &newer_data["promoted"]),
        (&json!("tie"), &json!(true)),
        "{newer_data}"
    );
}

#[tokio::test]
async fn an_experiment_is_never_promoted_and_neither_it_nor_a_refusal_resets_the_schedule() {
    let app = TestApp::start().await;
    app.post("records", city().records_csv(span("2025-04-01", "2025-04-15"))).await.ok();
    assert_eq!(app.adapt(json!({ "promote": false })).await["promoted"], false);
    assert!(app.champion().await.is_null());
    let champion = app.adapt(json!({})).await["model"].take();
    app.post("records", city().drifted().records_csv(span("2025-04-15", "2025-05-20"))).await.ok();
    let experiment = app.adapt(json!({ "promote": false })).await;
    assert_eq!(experiment["target"]["to"], "2025-05-20T00:00:00-04:00");
    assert_eq!((&app.adapt(weak()).await["promoted"], app.champion().await), (&json!(false), champion));

    app.put_system(json!({ "schedule": "monthly" })).await.ok();
    eventually("the schedule has run", async || {
        app.csv("/v1/jobs")
            .await
            .into_iter()
            .find(|job| job["created_by"] == "the schedule" && job["state"] == "succeeded")
    })
    .await;
}

#[tokio::test]
async fn the_report_compares_like_dates_and_lists_the_stations_that_opened_and_closed() {
    let app = TestApp::start().await;
    // Both years repeat one week. Last year, demand fell away after the dates that this year has.
    let (last_year, this_year) = (span("2024-11-01", "2024-12-27"), span("2025-10-31", "2025-11-28"));
    let trips = |station: usize, hour: i32| 10 * ((station as i32 + hour) % 4) as u32;
    let falling = |station, hour, _| {
        if station == 0 {
            0
        } else {
            trips(station, hour) / if hour < last_year.from + 29 * 24 { 1 } else { 5 }
        }
    };
    app.post("records", records_of(last_year, falling)).await.ok();
    app.post(
        "records",
        records_of(
            this_year,
            |station, hour, _| if station == 4 { 0 } else { trips(station, hour) * 9 / 10 },
        ),
    )
    .await
    .ok();
    let shift =
        app.get(&format!("models/{}/report", app.adapt(json!({})).await["model"])).await.json()["shift"]
            .take();
    let sum = |year: &str| {
        shift["hours"].as_array().unwrap().iter().map(|hour| hour[year].as_f64().unwrap()).sum::<f64>()
    };
    assert!(
        (sum("target_mean") / sum("source_mean") - 0.9).abs() < 0.005,
        "{}",
        sum("target_mean") / sum("source_mean")
    );
    assert_eq!(
        (&shift["dates"]["source_first"], &shift["dates"]["source_last"]),
        (&json!("2024-11-01"), &json!("2024-11-28"))
    );
    let ids = |list: &str| {
        shift[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|station| station["station_id"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (ids("opened"), ids("closed"), ids("stations").len()),
        (vec![json!("S001")], vec![json!("S005")], 10)
    );
}

#[tokio::test]
async fn a_new_model_knows_the_weeks_before_its_target() {
    let app = TestApp::start().await;
    app.post("records", city().records_csv(span("2024-10-01", "2024-11-01"))).await.ok();
    app.post("records", city().records_csv(span("2025-04-01", "2025-04-04"))).await.ok();
    assert_eq!(app.adapt(json!({})).await["target"]["from"], "2025-04-01T00:00:00-04:00");
    let first_days = app.total("totals?from=2025-04-01&hours=72", "departures_mean").await;
    let ratio = first_days / app.total("records?from=2025-04-01", "departures").await;
    assert!((0.7..1.4).contains(&ratio), "{ratio}");
}

#[tokio::test]
async fn a_re_adaptation_that_lost_is_not_recommended_again_until_more_data_has_come() {
    let app = TestApp::start().await;
    app.post("records", city().records_csv(span("2024-01-01", "2024-01-15"))).await.ok();
    app.adapt(json!({})).await;
    app.post("records", city().records_csv(span("2025-04-01", "2025-04-15"))).await.ok();
    let is_due = async || app.get("monitoring").await.json()["recommendation"]["due"].take();
    app.adapt(weak()).await;
    assert_eq!(is_due().await, true, "an experiment says nothing about a default re-adaptation");
    // No simulated year makes a default model lose for certain, so the experiment's loss is recorded as one's.
    app.database
        .execute("update jobs set request = '{}', result = result || '{\"method\": \"gen-rotda\"}'")
        .await;
    assert_eq!(is_due().await, false);
    app.post("records", city().records_csv(span("2025-05-12", "2025-05-14"))).await.ok();
    assert_eq!(is_due().await, true);
}

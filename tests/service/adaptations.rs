use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, NEW_YORK, TestApp, city, load_two_years, span};

#[tokio::test]
async fn an_empty_body_finds_the_windows_and_stores_three_immutable_parts() {
    let app = TestApp::start().await;
    load_two_years(&app).await;
    let answer = app.post("adaptations", "").await;
    let id = answer.json()["id"].take();
    assert_eq!(
        (answer.status, answer.headers["location"].to_str().unwrap()),
        (202, format!("/v1/jobs/{id}").as_str())
    );
    let result = app.ended(&id).await["result"].take();
    assert_eq!(
        result["source"],
        json!({ "from": "2024-04-01T00:00:00-04:00", "to": "2024-05-01T00:00:00-04:00" })
    );
    assert_eq!(
        result["target"],
        json!({ "from": "2025-04-01T00:00:00-04:00", "to": "2025-04-15T00:00:00-04:00" })
    );
    assert_eq!((&result["method"], &app.champion().await), (&json!("gen-rotda"), &result["model"]));

    let model = app.get(&format!("models/{}", result["model"])).await.json();
    let parts: Vec<_> =
        model["artifacts"].as_array().unwrap().iter().map(|part| part["part"].clone()).collect();
    assert_eq!(parts, ["anchor", "generator-transport", "predictor"]);
    let refusal = sqlx::query("update artifacts set bytes = ''")
        .execute(&mut app.database.connect().await)
        .await
        .unwrap_err();
    assert!(refusal.to_string().contains("immutable"));

    let report = app.get(&format!("models/{}/report", result["model"])).await.json();
    assert!(
        (report["transport"]["trimmed_mass"].as_f64().unwrap() - 0.2).abs() < 0.02,
        "{}",
        report["transport"]
    );
    assert!(
        report["generator"]["mmd_before"].is_number()
            && report["shift"]["hours"].as_array().unwrap().len() == 48
    );
}

#[tokio::test]
async fn the_same_data_and_seed_give_the_same_model() {
    let app = TestApp::start().await;
    let mut artifacts = Vec::new();
    for (system, seed) in [("a", 1), ("b", 1), ("c", 2)] {
        let system = app.for_system(system).create_system(NEW_YORK).await;
        load_two_years(&system).await;
        system.adapt(json!({ "seed": seed })).await;
        artifacts.push(system.items("models").await[0]["artifacts"].take());
    }
    assert_eq!(artifacts[0], artifacts[1]);
    assert_ne!(artifacts[0], artifacts[2]);
}

#[tokio::test]
async fn it_says_what_is_missing_and_fits_on_the_target_alone_without_an_earlier_year() {
    let app = TestApp::start().await;
    app.post("adaptations", "").await.refused(422, "no data");
    app.post("records", city().records_csv(span("2025-04-01", "2025-04-02"))).await.ok();
    app.post("adaptations", "").await.refused(422, "24 hours of data and needs 48");
    app.get("forecasts").await.refused(409, "no model");
    app.post("records", city().records_csv(span("2025-04-02", "2025-04-03"))).await.ok();
    let result = app.adapt(json!({})).await;
    assert!(result["source"].is_null() && result["notes"][0].as_str().unwrap().contains("target alone"));
    assert_eq!(app.csv("forecasts").await.len(), 12 * 24);
}

#[tokio::test]
async fn bad_requests_name_their_cause_and_queue_nothing() {
    let app = TestApp::start().await;
    load_two_years(&app).await;
    let april = json!({ "from": "2025-04-01", "to": "2025-04-15" });
    for (path, request, cause) in [
        ("adaptations", json!({ "method": "magic" }), "gen-rotda"),
        ("adaptations", json!({ "sead": 1 }), "sead"),
        ("adaptations", json!({ "tuning": { "kept_mass": 1.5 } }), "kept_mass"),
        ("adaptations", json!({ "target": { "from": "soon", "to": "later" } }), "soon"),
        ("adaptations", json!({ "source": april }), "must end before"),
        ("evaluations", json!({ "seeds": 0 }), "seeds"),
        ("evaluations", json!({ "horizons": [169] }), "horizons"),
        ("evaluations", json!({ "target": april, "test": april }), "must end before"),
    ] {
        app.post_json(path, request).await.refused(422, cause);
    }
    app.post("adaptations", "{").await.refused(400, "JSON");
    assert_eq!(app.items("/v1/jobs").await.len(), 0);
}

#[tokio::test]
async fn every_method_in_both_presets_can_be_served() {
    let app = TestApp::start().await;
    load_two_years(&app).await;
    let usual = app.total("records?from=2025-04-08&to=2025-04-15", "departures").await;
    for preset in ["full", "paper"] {
        for method in dockcast_model::Method::ALL {
            let model = app.adapt(json!({ "preset": preset, "method": method })).await["model"].take();
            let week = app.total(&format!("totals?model={model}&hours=168"), "departures_mean").await;
            assert!(
                (0.7..1.4).contains(&(week / usual)),
                "{preset} {method}: {week} after a week of {usual}"
            );
        }
    }
}

#[tokio::test]
async fn auto_stores_the_best_of_its_ranking() {
    let app = TestApp::start().await;
    load_two_years(&app).await;
    let result = app.adapt(json!({ "method": "auto" })).await;
    let losses: Vec<_> = result["ranking"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rank| rank["scores"]["pinball"].as_f64().unwrap())
        .collect();
    assert!(losses.len() == 9 && losses.is_sorted(), "{losses:?}");
    assert_eq!(app.items("models").await[0]["settings"]["method"], result["ranking"][0]["method"]);
}

#[tokio::test]
async fn queued_jobs_outlast_the_server_and_a_cancelled_one_never_runs() {
    let app = TestApp::with_flags(&["--role", "api"]).await;
    load_two_years(&app).await;
    let cancelled = app.post("adaptations", "").await.json()["id"].take();
    let kept = app.post("adaptations", "").await.json()["id"].take();
    assert_eq!(app.post(&format!("/v1/jobs/{cancelled}/cancel"), "").await.json()["state"], "cancelled");
    let app = app.restart(&[]).await;
    assert_eq!(app.ended(&kept).await["state"], "succeeded");
    assert_eq!((app.items("models").await.len(), &app.ended(&cancelled).await["attempts"]), (1, &json!(0)));
    app.post(&format!("/v1/jobs/{kept}/cancel"), "").await.refused(409, "already ended");
}

#[tokio::test]
async fn cancelling_a_running_job_frees_its_worker() {
    let app = TestApp::with_flags(&["--workers", "1"]).await;
    load_two_years(&app).await;
    let long = json!({ "seeds": 20, "abnormal": [0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45] });
    let job = format!("/v1/jobs/{}", app.post_json("evaluations", long).await.json()["id"]);
    crate::support::eventually("it makes progress", async || {
        (app.get(&job).await.json()["progress"].as_f64() > Some(0.0)).then_some(())
    })
    .await;
    app.post(&format!("{job}/cancel"), "").await.ok();
    app.adapt(json!({})).await;
    let job = app.get(&job).await.json();
    assert_eq!((&job["state"], &job["result"]), (&json!("cancelled"), &Value::Null));
}

#[tokio::test]
async fn an_idempotency_key_starts_one_job() {
    let app = TestApp::with_flags(&["--role", "api"]).await;
    load_two_years(&app).await;
    let start = |body: Value| {
        Answer::to(app.request(Method::POST, "adaptations").header("Idempotency-Key", "april").json(&body))
    };
    let (first, second) = tokio::join!(start(json!({ "seed": 1 })), start(json!({ "seed": 1 })));
    assert_eq!(first.json()["id"], second.json()["id"]);
    start(json!({ "seed": 2 })).await.refused(422, "another request");
    assert_eq!(app.items("/v1/jobs").await.len(), 1);
}

#[tokio::test]
async fn an_evaluation_scores_each_method_and_share_beside_the_baselines() {
    let app = TestApp::start().await;
    load_two_years(&app).await;
    let request = json!({ "methods": ["fine-tune", "gen-rotda"], "abnormal": [0, 0.2], "seeds": 2, "horizons": [1, 24] });
    let id = app.post_json("evaluations", request).await.json()["id"].take();
    let result = app.ended(&id).await["result"].take();
    assert_eq!(
        (&result["test"]["from"], &result["stations"]),
        (&json!("2025-04-08T00:00:00-04:00"), &json!(12))
    );
    let rows = app.csv(&format!("/v1/jobs/{id}/scores")).await;
    let methods: Vec<_> = rows.iter().map(|row| row["method"].as_str()).collect();
    assert_eq!(
        methods,
        ["fine-tune", "fine-tune", "gen-rotda", "gen-rotda", "hour-of-week-average", "seasonal-naive"]
    );
    assert!(rows.iter().all(|row| row["count"] == (12 * 168).to_string()));
    let mae = |row: usize| rows[row]["mae"].parse::<f64>().unwrap();
    assert!(mae(2) < mae(4) && mae(2) < mae(5), "{rows:?}");
    assert_eq!(app.csv(&format!("/v1/jobs/{id}/scores?by=station")).await.len(), 6 * 12);
    assert_eq!(app.items("models").await.len(), 0);
}

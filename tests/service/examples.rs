//! The examples in the OpenAPI document are real calls and their answers.

use std::{collections::BTreeMap, fs};

use serde_json::{Value, json};

use crate::support::{Answer, Api, Database, Operation, TestApp, load_two_years, operations, span};

/// The writes that give the reads something to show.
const BEFORE_READS: [&str; 17] = [
    "upload_stations",
    "upload_records",
    "upload_trips",
    "upload_weather",
    "upload_calendar",
    "upload_gbfs",
    "upload_status",
    "merge_stations",
    "start_adaptation",
    "start_evaluation",
    "upload_model",
    "promote_model",
    "roll_back",
    "create_key",
    "declare_closure",
    "end_closure",
    "confirm_hours",
];

struct Tour {
    app: TestApp,
    api: Api,
    operations: Vec<Operation>,
    answers: BTreeMap<String, Value>,
}

impl Tour {
    async fn call(&mut self, name: &str, id: i64) -> Value {
        let operation = self.operations.iter().find(|operation| operation.id == name).unwrap();
        let mut request = operation.request(&self.api, id);
        if name == "upload_model" {
            request = request.body(self.api.get("models/1/artifacts").await.bytes);
        }
        let audited = self.app.items("/v1/audit").await.len();
        let answer = Answer::to(request).await;
        assert!(operation.described["responses"][answer.ok().status.to_string()].is_object(), "{name}");
        assert!(
            !operation.writes() || self.app.items("/v1/audit").await.len() > audited,
            "{name} is not audited"
        );
        let example = match answer.headers.get("content-type").map(|kind| kind.to_str().unwrap()) {
            Some("application/json") => shortened(answer.json()),
            Some(kind) if kind.starts_with("text/") => {
                json!(answer.text().split_inclusive('\n').take(2).collect::<String>())
            }
            _ => return Value::Null,
        };
        self.answers.insert(name.into(), example.clone());
        example
    }
}

/// Keeps the first item of each list, and no secret.
fn shortened(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().take(1).map(shortened).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, value)| (name, shortened(value))).collect(),
        Value::String(secret) if secret.starts_with("dc_") => json!("dc_…"),
        other => other,
    }
}

/// Calls every operation, and returns the answers by operation.
async fn tour() -> BTreeMap<String, Value> {
    let app = TestApp::on(Database::create().await, &[]).await;
    let api = app.for_system("demo");
    let mut tour = Tour { app, api, operations: operations(), answers: BTreeMap::new() };
    tour.call("put_system", 0).await;
    let city = load_two_years(&tour.api).await;
    for name in BEFORE_READS {
        let answer = tour.call(name, 1).await;
        if name.starts_with("start_") {
            assert_eq!(tour.api.ended(&answer["id"]).await["state"], "succeeded");
        }
    }
    tour.api.post("records", city.records_csv(span("2025-04-15", "2025-04-17"))).await.ok();
    let reads: Vec<_> = operations().into_iter().filter(|operation| !operation.writes()).collect();
    for read in &reads {
        tour.call(&read.id, if read.id == "get_job_scores" { 2 } else { 1 }).await;
    }

    let long = tour.api.post_json("evaluations", json!({ "seeds": 20 })).await.json()["id"].as_i64().unwrap();
    let merge = tour.answers["list_merges"]["items"][0]["id"].as_i64().unwrap();
    let undoing = [
        ("cancel_job", long),
        ("undo_merge", merge),
        ("undo_import", 6),
        ("delete_closure", 1),
        ("withdraw_confirmation", 1),
        ("delete_model", 2),
        ("revoke_key", 1),
        ("delete_system", 0),
    ];
    for (name, id) in undoing {
        tour.call(name, id).await;
    }
    assert_eq!(
        1 + BEFORE_READS.len() + reads.len() + undoing.len(),
        tour.operations.len(),
        "the tour misses a write"
    );
    tour.answers
}

#[tokio::test]
async fn each_example_request_succeeds_is_audited_and_is_answered_as_shown() {
    let fields = |value: &Value| value.as_object().map(|fields| fields.keys().cloned().collect::<Vec<_>>());
    let operations = operations();
    for (name, answer) in tour().await {
        let responses =
            &operations.iter().find(|operation| operation.id == name).unwrap().described["responses"];
        let mut contents =
            responses.as_object().unwrap().values().filter_map(|response| response["content"].as_object());
        let shown = &contents.next_back().unwrap().values().next().unwrap()["example"];
        assert!(
            !shown.is_null() && fields(shown) == fields(&answer),
            "{name}: run `cargo test -- --ignored write_examples`"
        );
    }
}

#[tokio::test]
#[ignore = "it writes to src/api/openapi"]
async fn write_examples() {
    let lines: Vec<_> = tour().await.iter().map(|(name, answer)| format!("  \"{name}\": {answer}")).collect();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/api/openapi/answers.json");
    fs::write(path, format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
}

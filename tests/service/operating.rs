//! Metrics, logs, settings and retention.

use std::collections::BTreeMap;

use clap::{CommandFactory, Parser};
use dockcast::server::config::Config;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, Api, Database, NEW_YORK, Process, TestApp, eventually, load_two_years, span};

async fn metrics(api: &Api) -> BTreeMap<String, f64> {
    let text = api.get("/metrics").await.ok().text();
    let samples = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '));
    samples.map(|(series, value)| (series.into(), value.parse().unwrap())).collect()
}

/// A champion, with two days of scored forecasts and an hour of stock.
async fn live_a_little(api: &Api, database: &Database) {
    let (city, later) = (load_two_years(api).await, span("2025-04-15", "2025-04-17"));
    api.adapt(json!({})).await;
    api.post("records", city.records_csv(later)).await.ok();
    api.post("gbfs", city.station_status(later.to).to_string()).await.ok();
    database.has_scored(2).await;
}

#[tokio::test]
async fn metrics_and_json_logs_tell_of_requests_jobs_data_and_errors() {
    let database = Database::create().await;
    let mut server = Process::on(&database, &["--log", "info"]).await;
    live_a_little(&server.create_system(NEW_YORK).await, &database).await;
    server.logs(r#""message":"succeeded""#).await;
    server.get("stations/nowhere/forecast").await.refused(404, "nowhere");

    let seen = metrics(&server).await;
    let route = "/v1/systems/{system}/stations/{station}/forecast";
    for series in [
        &format!(r#"dockcast_request_seconds_count{{route="{route}",status="404"}}"#),
        r#"dockcast_jobs{state="succeeded"}"#,
        r#"dockcast_job_seconds_count{ending="succeeded"}"#,
        "dockcast_database_up",
    ] {
        assert_eq!(seen.get(series), Some(&1.0), "{series} in {seen:?}");
    }
    let age = crate::support::city().clock.current_hour() - span("2025-04-15", "2025-04-17").to;
    assert!((seen[r#"dockcast_data_age_hours{system="city"}"#] - f64::from(age)).abs() <= 1.0);
    let pinball = server.get("monitoring").await.json()["scores"]["pinball"].as_f64().unwrap();
    assert!((seen[r#"dockcast_live_pinball{system="city"}"#] - pinball).abs() < 1e-3);

    Answer::to(server.request(Method::DELETE, "").header("X-Request-Id", "farewell")).await.ok();
    assert!(metrics(&server).await.keys().all(|series| !series.contains("city")), "a deleted system lingers");
    let line: Value = serde_json::from_str(&server.logs("farewell").await).unwrap();
    assert_eq!((&line["status"], &line["span"]["path"]), (&json!(204), &json!("/v1/systems/city")));
    for line in server.log().lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        assert!(line["timestamp"].is_string() && line["level"] != "ERROR", "{line}");
    }
}

#[test]
fn every_setting_is_a_flag_and_a_variable_and_is_in_the_manual() {
    let manual = include_str!("../../docs/operations.md");
    for setting in Config::command().get_arguments() {
        let (flag, variable) = (setting.get_long().unwrap(), setting.get_env().unwrap().to_str().unwrap());
        let by_rule = format!("DOCKCAST_{}", flag.to_uppercase().replace('-', "_"));
        assert!(variable == by_rule || variable == "DATABASE_URL", "{variable}");
        assert!(manual.contains(&format!("`--{flag}`")), "docs/operations.md lacks --{flag}");
    }
}

#[test]
fn limits_that_would_stop_all_work_are_refused() {
    for flag in ["max-requests", "max-uploads", "max-queued-jobs", "client-timeout-seconds", "keep-jobs-days"]
    {
        for value in ["0", "18446744073709551615"] {
            assert!(
                Config::try_parse_from(["dockcast", &format!("--{flag}={value}")]).is_err(),
                "{flag} {value}"
            );
        }
    }
}

#[tokio::test]
async fn what_is_older_than_its_retention_goes_and_the_rest_stays() {
    let mut app = TestApp::start().await;
    live_a_little(&app, &app.database).await;
    app.post("status", "station_id,time,bikes\nS001,2025-04-01 08:00,3\n").await.ok();
    let forecasts = app.csv("forecasts").await;
    let tables = [
        ("jobs", "finished_at", "--keep-jobs-days"),
        ("stock_polls", "stored_at", "--keep-stock-days"),
        ("issued_forecasts", "created_at", "--keep-forecasts-days"),
    ];
    for (table, time, _) in tables {
        app.database.execute(&format!("update {table} set {time} = now() - interval '10 days'")).await;
    }
    for (index, (table, _, flag)) in tables.into_iter().enumerate() {
        app = app.restart(&[flag, "9"]).await;
        let old_rows = async |(table, time, _)| {
            let rows = format!("select from {table} where {time} < now() - interval '9 days'");
            // The newest hour of stock stays, however old it is.
            let but_newest = " and utc_hour < (select max(utc_hour) from stock_polls)";
            app.database.execute(&(rows + if table == "stock_polls" { but_newest } else { "" })).await
        };
        eventually(&format!("{table} is pruned"), async || {
            (old_rows(tables[index]).await == 0).then_some(())
        })
        .await;
        for &kept in &tables[index + 1..] {
            assert!(old_rows(kept).await > 0, "{flag} pruned {}", kept.0);
        }
    }
    assert_eq!(app.csv("forecasts").await, forecasts);
    assert_eq!(app.items("status").await.len(), 12);
}

use std::{fs, process::Stdio};

use axum::{Router, routing::get};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::support::{TestApp, Trip, city, span, trips_csv};

fn dockcast(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dockcast"));
    command
        .args(arguments.split(' '))
        .env_remove("DATABASE_URL")
        .env_remove("DOCKCAST_OPERATOR_KEY")
        .kill_on_drop(true);
    command
}

/// Its output, or its errors if it fails.
async fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[tokio::test]
async fn an_operators_year_from_files_to_forecasts() {
    let (app, folder) = (TestApp::start().await, tempfile::tempdir().unwrap());
    let run = async |arguments: &str| {
        output(
            dockcast(arguments)
                .current_dir(&folder)
                .env("DOCKCAST_URL", &app.url)
                .env("DOCKCAST_KEY", &app.key),
        )
        .await
    };
    let says = async |arguments: &str, expected: &str| {
        let text = run(arguments).await.unwrap();
        assert!(text.contains(expected), "`{arguments}` does not say {expected:?}:\n{text}");
    };
    fs::create_dir_all(folder.path().join("data/2024")).unwrap();
    for (name, content) in [
        ("data/2024/april.csv", city().records_csv(span("2024-04-01", "2024-05-01"))),
        ("data/weather.csv", city().weather_csv(span("2024-04-01", "2024-05-01"))),
        ("data/station_information.json", city().station_information().to_string()),
        (
            "data/station_status.json",
            city().station_status(span("2025-04-29", "2025-05-01").from + 20).to_string(),
        ),
        ("data/notes.md", "Not data.".into()),
        ("broken.csv", "ride_id,colour\n1,red\n".into()),
    ] {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let this_year = city().drifted().records_csv(span("2025-04-01", "2025-05-01"));
    let url = crate::feeds::serve(|_| Router::new().route("/2025.csv", get(this_year))).await;

    says("import --dry-run data/2024", "nothing stored").await;
    says(&format!("import data {url}/2025.csv"), "Covers 2025-04-01 to 2025-05-01").await;
    assert!(run("import broken.csv").await.unwrap_err().contains("broken.csv"));
    says("imports", "weather.csv").await;
    says("coverage", &"█".repeat(30)).await;
    says("adapt --target 2025-04-01..2025-04-15", "first model").await;
    says("jobs", "succeeded").await;
    says("forecast S002 --hours 2 --explain", "2025-05-01 01:00").await;
    assert_eq!(run("forecast --format csv").await.unwrap().lines().count(), 1 + 12 * 24);
    says("stock --top 3", "lost riders").await;
    says("outlook --months 3 --stations S001,S002", "A guess. The model has seen no earlier year").await;
    says("outlook", &app.total("months?from=2025-04-01", "departures").await.to_string()).await;
    assert_eq!(run("outlook --from 2025-06 --months 4 --format csv").await.unwrap().lines().count(), 1 + 4);
    says("monitor", "2025-04-30").await;
    says("evaluate --experiment ablation --seeds 1 --methods rotda", "test 2025-04-08 to 2025-05-01").await;
    says("models show 1", "mass trimmed").await;
    says("models download 1 model.zip", "model.zip").await;
    says("models upload model.zip", "model 2").await;
    says("models promote 2", "Model 2").await;
    says("models rollback", "Model 1").await;

    let reader = run("keys create wallboard").await.unwrap();
    assert!(run(&format!("adapt --key {}", reader.trim())).await.unwrap_err().contains("operator role"));
    says("keys revoke 1", "wallboard").await;
    assert!(run(&format!("forecast --key {}", reader.trim())).await.unwrap_err().contains("valid key"));
}

#[tokio::test]
async fn the_demo_serves_and_the_local_command_line_finds_it() {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let trips = folder.path().join("trips.csv");
    fs::write(&trips, trips_csv(&Trip::on_days(1..8, 72))).unwrap();
    for (arguments, system, expected) in [
        ("--stations 8".into(), "demo", "None of its data is real"),
        (format!("--timezone America/New_York {}", trips.display()), "city", "504 departures"),
    ] {
        let mut demo = dockcast(&format!("demo --listen 127.0.0.1:0 {arguments}"));
        let mut demo = demo.env("DOCKCAST_DATA_DIR", folder.path()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut lines, mut printed) = (BufReader::new(demo.stdout.take().unwrap()).lines(), String::new());
        while !printed.contains("Ctrl-C") {
            printed +=
                &lines.next_line().await.unwrap().unwrap_or_else(|| panic!("it ended after: {printed}"));
        }
        assert!(
            printed.contains(expected) && printed.contains("/#key=dc_") && printed.contains("departures"),
            "{printed}"
        );
        let models =
            output(dockcast(&format!("models --system {system}")).env("DOCKCAST_DATA_DIR", folder.path()))
                .await;
        assert!(models.unwrap().contains("gen-rotda"));

        let pid = nix::unistd::Pid::from_raw(demo.id().unwrap() as i32);
        nix::sys::signal::kill(pid, nix::sys::signal::SIGINT).unwrap();
        assert!(demo.wait().await.unwrap().success());
        assert!(!folder.path().join("postgres/data/postmaster.pid").exists(), "the database is shut down");
    }
}

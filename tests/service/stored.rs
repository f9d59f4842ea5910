//! What earlier releases stored.

use std::{
    fs,
    io::{Read, Write},
    path::{Path, PathBuf},
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};

use crate::support::{
    Api, Database, NEW_YORK, On, Process, Row, TestApp, Trip, load_two_years, own_cluster, run_client, span,
    trips_csv,
};

pub const FORECAST: &str = "forecasts?from=2025-04-17T07:00:00-04:00&hours=6&quantiles=";
pub const LISTINGS: [&str; 7] =
    ["records", "stations", "imports", "models", "promotions", "/v1/jobs", "/v1/audit"];

fn trips() -> String {
    trips_csv(&Trip::on_days(3..5, 48))
}

/// Something of every kind that is stored: the simulated city with a model, and a system with trips.
pub async fn fill(api: &Api, database: &Database) {
    let (city, later) =
        (load_two_years(&api.create_system(NEW_YORK).await).await, span("2025-04-15", "2025-04-17"));
    api.post("weather", city.weather_csv(span("2025-04-01", "2025-04-18"))).await.ok();
    api.post("calendar", "date,kind,name\n2025-04-12,event,Marathon\n").await.ok();
    api.adapt(json!({})).await;
    api.post("records", city.records_csv(later)).await.ok();
    api.post("gbfs", city.station_status(later.to).to_string()).await.ok();
    database.has_scored(2).await;
    api.for_system("trips").create_system(NEW_YORK).await.post("trips", trips()).await.ok();
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

/// The name of this release's fixture: the newest migration, and the newest format of a model's parts.
async fn present_format(api: &Api) -> String {
    let schema = sqlx::migrate!().iter().map(|migration| migration.version).max().unwrap();
    let parts = api.items("models").await[0]["artifacts"].take();
    let model =
        parts.as_array().unwrap().iter().filter_map(|part| part["format_version"].as_i64()).max().unwrap();
    format!("schema-{schema}-model-{model}")
}

#[tokio::test]
#[ignore = "it writes to tests/fixtures"]
async fn write_fixture() {
    let (cluster, postgres) = own_cluster().await;
    let app = TestApp::on(Database::at(postgres.url("postgres")), &[]).await;
    fill(&app, &app.database).await;
    let folder = fixtures().join(present_format(&app).await);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("model.zip"), &app.get("models/1/artifacts").await.ok().bytes).unwrap();
    fs::write(folder.join("forecast.csv"), &app.get(&format!("{FORECAST}&format=csv")).await.ok().bytes)
        .unwrap();
    let mut dump =
        GzEncoder::new(fs::File::create(folder.join("database.sql.gz")).unwrap(), Compression::best());
    dump.write_all(
        run_client(cluster.path(), "pg_dump", &["--no-owner", "--no-privileges"]).await.as_bytes(),
    )
    .unwrap();
    dump.finish().unwrap();
}

/// Other processors round differently, so the means need only be close.
async fn assert_forecasts_as_recorded(api: &Api, fixture: &Path) {
    let recorded = csv::Reader::from_path(fixture.join("forecast.csv")).unwrap().into_deserialize();
    let (recorded, served): (Vec<Row>, _) = (recorded.map(Result::unwrap).collect(), api.csv(FORECAST).await);
    assert_eq!(served.len(), recorded.len());
    for (served, recorded) in served.iter().zip(&recorded) {
        assert_eq!((&served["station_id"], &served["hour"]), (&recorded["station_id"], &recorded["hour"]));
        for column in ["departures_mean", "arrivals_mean"] {
            let [now, then] = [served, recorded].map(|row| row[column].parse::<f64>().unwrap());
            assert!(
                (now - then).abs() <= 0.001 + 0.005 * then,
                "{}: {served:?}, not {recorded:?}",
                fixture.display()
            );
        }
    }
}

#[tokio::test]
async fn what_each_format_stored_opens_migrates_and_forecasts_the_same() {
    let mut present = String::new();
    for fixture in
        fixtures().read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
    {
        let ((cluster, postgres), mut sql) = (own_cluster().await, Vec::new());
        GzDecoder::new(fs::File::open(fixture.join("database.sql.gz")).unwrap())
            .read_to_end(&mut sql)
            .unwrap();
        let script = cluster.path().join("database.sql");
        fs::write(&script, sql).unwrap();
        run_client(cluster.path(), "psql", &["-v", "ON_ERROR_STOP=1", "-f", script.to_str().unwrap()]).await;

        // A backup of the old schema is restored over the migrated one.
        let (database, backup) = (Database::at(postgres.url("postgres")), cluster.path().join("backup.zip"));
        On::Own(&database).run("backup", &backup, &[]).await;
        let server = Process::on(&database, &[]).await;
        assert_forecasts_as_recorded(&server, &fixture).await;
        server.stop().await;
        database.is_left_alone().await;
        On::Own(&database).run("restore", &backup, &["--replace"]).await;

        let app = TestApp::on(database, &[]).await;
        assert_forecasts_as_recorded(&app, &fixture).await;
        for path in LISTINGS.iter().chain(&["models/1/report", "/v1/jobs/1", "stock", "calendar"]) {
            app.get(path).await.ok();
        }
        for system in ["city", "trips"] {
            assert!(crate::undo::assert_view_equals_records(&app, system).await > 0);
        }
        let scored = app.get("monitoring").await.json()["scores"]["count"].take();
        let repeated: Value = app.for_system("trips").post("trips", trips()).await.json();
        assert_eq!((&scored, &repeated["report"]["already_counted"]), (&json!(12 * 48), &json!(96)));

        let uploaded = app.post("models", fs::read(fixture.join("model.zip")).unwrap()).await.json();
        app.post_json("promotions", json!({ "model": uploaded["id"] })).await.ok();
        assert_forecasts_as_recorded(&app, &fixture).await;
        app.adapt(json!({ "preset": "paper", "method": "anchor-only" })).await;
        present = present_format(&app).await;
    }
    assert!(
        fixtures().join(&present).join("model.zip").exists(),
        "run `cargo test -- --ignored write_fixture`"
    );
}

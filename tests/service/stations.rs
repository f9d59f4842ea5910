use std::io::{Cursor, Write};

use serde_json::json;

use crate::{
    support::{Api, NEW_YORK, TestApp, Trip, load_two_years, trips_csv},
    undo::assert_view_equals_records,
};

async fn record(
    api: &Api,
    id: &str,
    name: &str,
    [lat, lon]: [f64; 2],
    day: &str,
    departures: u32,
) -> serde_json::Value {
    let file = format!(
        "station_id,name,lat,lon,hour,departures\n{id},{name},{lat},{lon},{day}T09:00-05:00,{departures}\n"
    );
    api.post("records", file).await.json()
}

async fn departures(api: &Api, station: &str) -> f64 {
    api.total(&format!("records?stations={station}"), "departures").await
}

#[tokio::test]
async fn history_follows_a_station_to_its_new_id_and_the_merge_can_be_undone() {
    let app = TestApp::start().await;
    record(&app, "N7", "Mill Lane", [40.7, -74.0], "2025-02-10", 5).await;
    let import = record(&app, "301", "Mill Lane", [40.70005, -74.0], "2025-01-10", 3).await;
    assert!(import["report"]["notes"].to_string().contains("301"), "{import}");
    let station = app.get("stations/301").await.json();
    assert_eq!((&station["station_id"], &station["aliases"]), (&json!("N7"), &json!(["301"])));
    assert_eq!(departures(&app, "N7").await, 8.0);

    app.delete(&format!("merges/{}", app.items("merges").await[0]["id"])).await.ok();
    record(&app, "301", "Mill Lane", [40.7, -74.0], "2025-01-11", 1).await;
    assert_eq!((departures(&app, "301").await, departures(&app, "N7").await), (4.0, 5.0));
    assert_eq!(app.items("merges").await.len(), 0);
}

#[tokio::test]
async fn an_operator_can_merge_what_the_evidence_does_not() {
    let app = TestApp::start().await;
    record(&app, "A", "Mill Lane", [40.7, -74.0], "2025-01-10", 3).await;
    record(&app, "B", "Harbour", [40.71, -74.0], "2025-02-10", 5).await;
    assert_eq!(
        app.post_json("merges", json!({ "station_id": "B", "into": "A" })).await.json()["listed_as"],
        "A"
    );
    assert_eq!(departures(&app, "A").await, 8.0);
    record(&app, "B", "Harbour", [40.71, -74.0], "2025-03-10", 1).await;
    let station = app.get("stations/B").await.json();
    assert_eq!((&station["station_id"], &station["name"]), (&json!("A"), &json!("Mill Lane")));
    app.post_json("merges", json!({ "station_id": "A", "into": "Z" })).await.refused(404, "Z");
}

#[tokio::test]
async fn an_id_that_comes_back_far_away_is_a_new_station() {
    let app = TestApp::start().await;
    record(&app, "A", "Mill Lane", [40.7, -74.0], "2024-01-10", 3).await;
    record(&app, "A", "Mill Lane", [40.7001, -74.0], "2024-01-11", 1).await;
    record(&app, "A", "Airport", [40.8, -74.0], "2025-01-10", 5).await;
    assert_eq!((departures(&app, "A").await, app.total("records", "departures").await), (5.0, 9.0));
    assert_eq!((app.items("stations").await.len(), app.items("stations?all=true").await.len()), (1, 2));
}

#[tokio::test]
async fn a_feed_joins_known_stations_and_activates_only_those_in_the_area() {
    let app = TestApp::start().await;
    record(&app, "JC1", "Mill Lane", [40.7, -74.0], "2025-01-10", 3).await;
    let listed = |id, short_name, lat| json!({ "station_id": id, "short_name": short_name, "name": short_name, "lat": lat, "lon": -74.0, "capacity": 20 });
    let reported = |id| json!({ "station_id": id, "num_bikes_available": 4, "is_installed": 1, "is_renting": 1, "is_returning": 1, "last_reported": 1_736_500_000 });
    let feed =
        |stations| json!({ "last_updated": 1_736_500_000, "ttl": 60, "data": { "stations": stations } });
    app.post_json("gbfs", feed(["uuid-1", "uuid-2", "uuid-3"].map(reported))).await.ok();
    app.post_json(
        "gbfs",
        feed([listed("uuid-1", "JC1", 40.7), listed("uuid-2", "JC2", 40.702), listed("uuid-3", "FAR", 40.9)]),
    )
    .await
    .ok();
    let active: Vec<_> = app
        .csv("stations")
        .await
        .iter()
        .map(|station| format!("{} {}", station["station_id"], station["capacity"]))
        .collect();
    assert_eq!(active, ["JC1 20", "uuid-2 20"]);
    assert_eq!(app.get("stations/uuid-1").await.json()["station_id"], "JC1");
}

/// A station list, with a station for each of `numbers` in a line north from a position.
fn list_from([lat, lon]: [f64; 2], numbers: std::ops::Range<u32>) -> String {
    let row = |n: u32| format!("S{n},Corner {n},{:.4},{lon}\n", lat + f64::from(n) * 0.001);
    numbers.map(row).collect()
}

#[tokio::test]
async fn a_file_that_lies_far_from_the_system_is_refused_but_growth_is_not() {
    const HOME: [f64; 2] = [40.7012, -74.0123];
    let app = TestApp::start().await;
    let post = async |rows: String| app.post("stations", format!("station_id,name,lat,lon\n{rows}")).await;
    post(list_from(HOME, 0..20)).await.ok();
    let records = |rows: String| {
        format!("station_id,name,lat,lon,hour,departures\n{}", rows.replace('\n', ",2025-01-10T09:00,1\n"))
    };
    app.post("records", records(list_from([40.7012, 74.0123], 0..20)))
        .await
        .refused(422, "longitudes have the wrong sign");
    post(list_from([-40.7012, -74.0123], 30..40)).await.refused(422, "latitudes have the wrong sign");
    post(list_from([39.9512, -75.1623], 100..120)).await.refused(422, "another city's");
    post(list_from([40.9512, -74.0123], 0..20)).await.refused(422, "another city's");
    let helsinki = "started_at,start_station_id,start_lat,start_lng\n2025-01-10 09:10,S1,60.1712,24.9412\n";
    app.post("trips", helsinki).await.refused(422, "km from this system's");
    assert_eq!((app.items("stations?all=true").await.len(), app.items("imports").await.len()), (20, 1));

    let strays = list_from(HOME, 0..19)
        + &list_from([40.7012, 74.0123], 19..20)
        + &list_from([60.1712, 24.9412], 99..100);
    app.post("records", records(strays)).await.ok();
    assert_eq!(app.get("stations/S19").await.json()["lon"], HOME[1]);
    post(list_from([60.1712, 24.9412], 500..520)).await.refused(422, "another city's");
    post(list_from([40.9012, -74.0123], 20..30)).await.ok();
    post(list_from(HOME, 0..20) + &list_from([41.5012, -73.0123], 100..400)).await.ok();
    app.post("records", records(list_from([41.5012, -73.0123], 100..110))).await.ok();
}

#[tokio::test]
async fn a_list_corrects_a_system_whose_first_positions_had_lost_their_sign() {
    let app = TestApp::start().await;
    for lon in [74.0123, -74.0123] {
        app.post("stations", format!("station_id,name,lat,lon\n{}", list_from([40.7012, lon], 0..9)))
            .await
            .ok();
    }
    assert_eq!(app.get("stations/S3").await.json()["lon"], -74.0123);
}

const OLDER: &str = "station_id,name,lat,lon,capacity\nA,Elm,40.7012,-74.01,10\nB,Oak,40.7112,-74.01,20\nC,Ash,40.7212,-74.01,5\n";
const NEWER: &str =
    "station_id,name,lat,lon,capacity\nA,Elm Plaza,40.7012,-74.01,15\nB,Oak,40.7132,-74.01,20\n";

async fn notes(api: &Api, label: &str, list: impl Into<reqwest::Body>) -> String {
    api.post(&format!("stations?label={label}"), list).await.json()["report"]["notes"].to_string()
}

#[tokio::test]
async fn a_list_says_what_it_changed_and_where_no_date_settles_a_conflict() {
    let app = TestApp::start().await;
    assert_eq!(notes(&app, "one.csv", OLDER).await, "[]");
    let notes = notes(&app, "other.csv", NEWER).await;
    let parts = [
        r#"renamed 1 station: A from \"Elm\" to \"Elm Plaza\""#,
        "moved 1 station: B by 222 m",
        "resized 1 station: A from 10 to 15 docks",
        "no date tells which is newer, for A, B.",
    ];
    assert!(parts.iter().all(|part| notes.contains(part)), "{notes}");
}

#[tokio::test]
async fn the_newer_list_wins_in_any_order_by_its_name_or_content_and_within_an_archive() {
    let app = TestApp::start().await;
    let zip = |members: [(&str, String); 2]| {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in members {
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap().into_inner()
    };
    let dated = |list: &str, date: &str| list.replace('\n', &format!(",{date}\n")).replacen(date, "as_of", 1);
    let pairs = [
        [("z-2022.csv", OLDER.into()), ("a-2023.csv", NEWER.into())],
        [("z.csv", dated(OLDER, "2023-02-01")), ("a.csv", dated(NEWER, "2023-11-01"))],
    ];
    let mut systems = 0..;
    for [older, newer] in pairs {
        for lists in [[older.clone(), newer.clone()], [newer, older]] {
            let [apart, zipped] = [(); 2].map(|()| app.for_system(&format!("s{}", systems.next().unwrap())));
            let mut said =
                notes(&zipped.create_system(NEW_YORK).await, "lists-2024.zip", zip(lists.clone())).await;
            for (label, list) in lists {
                said += &notes(&apart.create_system(NEW_YORK).await, label, list).await;
            }
            assert!(!said.contains("conflict"), "{said}");
            for api in [apart, zipped] {
                let expected = "A,Elm Plaza,40.7012,-74.01,15,false, B,Oak,40.7132,-74.01,20,false, C,Ash,40.7212,-74.01,5,false,";
                let listed = api.get("stations?all=true&format=csv").await.text();
                assert_eq!(listed.lines().skip(1).collect::<Vec<_>>().join(" "), expected);
            }
        }
    }
    let undated = zip([("one.csv", OLDER.into()), ("other.csv", NEWER.into())]);
    assert!(notes(&app, "lists.zip", undated).await.contains("conflict"));
}

#[tokio::test]
async fn a_station_keeps_its_prior_when_its_id_is_reused_after_the_fit() {
    let app = TestApp::start().await;
    load_two_years(&app).await;
    app.adapt(json!({ "method": "anchor-only" })).await;
    let forecast = async |id: &str| {
        app.total(&format!("forecasts?from=2025-04-02&hours=24&stations={id}"), "departures_mean").await
    };
    let before = forecast("S001").await;
    record(&app, "S001", "Airport", [40.0512, -75.2123], "2025-04-20", 1).await;
    assert_eq!(app.get("stations/S001").await.json()["name"], "Airport");
    let after = forecast("S001~2").await;
    assert!(before > 0.0 && (after - before).abs() < 0.001 * before, "{before} became {after}");
}

#[tokio::test]
async fn the_view_equals_the_records_where_sources_overlap_and_stations_are_merged() {
    let app = TestApp::start().await;
    app.post("trips", trips_csv(&Trip::on_days(3..5, 48))).await.ok();
    let tally = |hour| format!("2025-03-{:02} {:02}:00,A,C,4\n", 4 + hour / 24, hour % 24);
    let tallies: String = (0..48).map(tally).collect();
    app.post("trips", format!("started_at,start_station_id,end_station_id,trip_count\n{tallies}")).await.ok();
    let running = crate::support::city().clock;
    let running = running.format(running.current_hour() + 1);
    let records = format!(
        "station_id,hour,departures,arrivals\nA,2025-03-03T08:00,7,\nB,2025-03-03T09:00,0,3\nD,2025-03-09T09:00,2,\nB,{running},1,\n"
    );
    app.post("records?absent=unknown", records).await.ok();
    let apart = assert_view_equals_records(&app, "city").await;
    app.post_json("merges", json!({ "station_id": "A", "into": "B" })).await.ok();
    assert!(assert_view_equals_records(&app, "city").await < apart);
}

//! The history of stock: uploads, polls, their undo and their export.

use std::fmt::Write;

use dockcast::history::{History, stock};
use dockcast_domain::time::{ACCEPTED, Hour, Span};
use dockcast_model::feed::{Digester, HourDigest, Reading};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sqlx::PgPool;

use crate::support::{Api, BINARY, Database, NEW_YORK, TestApp, city, succeed};

/// Minutes after 08:00 on 12 April 2025, in New York.
fn at(minute: i64) -> Timestamp {
    "2025-04-12T08:00:00-04:00".parse::<Timestamp>().unwrap() + SignedDuration::from_mins(minute)
}

fn hour(minute: i64) -> Hour {
    city().clock.hour_at(at(minute))
}

/// Each station's bikes at a minute. It has 20 docks.
fn bikes(station: usize, minute: i64) -> u16 {
    ((minute / 10 + station as i64 * 3) % 7) as u16
}

fn file(ids: &[&str], minutes: impl Iterator<Item = i64>) -> String {
    let mut text = String::from("station_id,time,bikes,docks\n");
    for minute in minutes {
        for (station, id) in ids.iter().enumerate() {
            let bikes = bikes(station, minute);
            writeln!(text, "{id},{},{bikes},{}", at(minute), 20 - bikes).unwrap();
        }
    }
    text
}

fn report(id: &str, bikes: i32, docks: i32, reported: Timestamp) -> Value {
    json!({
        "station_id": id, "num_bikes_available": bikes, "num_docks_available": docks,
        "is_installed": 1, "is_renting": 1, "is_returning": 1, "last_reported": reported.as_second(),
    })
}

async fn poll(api: &Api, updated: Timestamp, stations: &[Value]) {
    let document =
        json!({ "last_updated": updated.as_second(), "ttl": 60, "data": { "stations": stations } });
    api.post_json("gbfs", document).await.ok();
}

async fn upload(api: &Api, file: impl Into<String>) -> Value {
    api.post("status", file.into()).await.json()["id"].take()
}

async fn export(api: &Api) -> String {
    api.get("status?format=csv").await.ok().text()
}

async fn load(app: &TestApp, system: &str, previous: Option<&History>) -> (History, Hour) {
    History::load(&PgPool::connect(&app.database.url).await.unwrap(), system, previous).await.unwrap()
}

/// All that follows from a system's stock.
async fn derived(app: &TestApp, system: &str) -> impl PartialEq + std::fmt::Debug + use<> {
    let (history, _) = load(app, system, None).await;
    let stations: Vec<_> = history.stations.iter().map(|station| station.id().to_owned()).collect();
    let present = (stations, history.stations.installed.clone(), history.stations.newest_report);
    let hours = (history.feed_hours.runs().to_vec(), digests(&history, ACCEPTED).await);
    (export(&app.for_system(system)).await, present, hours)
}

async fn number(database: &Database, query: &'static str) -> i64 {
    sqlx::query_scalar(query).fetch_one(&mut database.connect().await).await.unwrap()
}

/// Those of the hours in `span` that show a station.
async fn digests(history: &History, span: Span) -> Vec<(Hour, HourDigest)> {
    let span = history.feed_hours.extent().map_or(span, |polled| polled.intersect(span));
    span.hours()
        .zip(stock::digests(history, span).await.unwrap())
        .filter(|(_, digest)| !digest.is_empty())
        .collect()
}

#[tokio::test]
async fn an_upload_makes_stations_and_the_digests_of_its_polls() {
    let app = TestApp::start().await;
    let minutes = || (0..=130).step_by(5).chain((300..=330).step_by(5));
    let text = file(&["A", "B"], minutes());
    app.post("status?dry_run=true", text.clone()).await.ok();
    assert_eq!((app.items("status").await.len(), app.items("stations").await.len()), (0, 0));
    let import = app.post("status?label=april", text).await.json();
    assert_eq!((&import["kind"], &import["report"]["new_stations"]), (&json!("status"), &json!(2)));

    let (history, _) = load(&app, "city", None).await;
    assert_eq!(history.stations.installed, [true, true]);
    assert_eq!(history.stations.newest_report, minutes().last().map(at));
    let runs = [Span::new(hour(-1), hour(180)), Span::new(hour(240), hour(360))];
    assert_eq!(history.feed_hours.runs(), runs);
    let expected = |hour: Hour| {
        let mut digester = Digester::new(history.clock.start(hour).as_second(), 2);
        for minute in minutes() {
            let reading = |station| {
                Some(Reading { bikes: bikes(station, minute), docks: Some(20 - bikes(station, minute)) })
            };
            digester.poll(at(minute).as_second(), &[reading(0), reading(1)]);
        }
        (hour, digester.finish())
    };
    let expected: Vec<(Hour, HourDigest)> = runs.into_iter().flat_map(Span::hours).map(expected).collect();
    assert_eq!(digests(&history, ACCEPTED).await, expected);
    assert_eq!(digests(&history, Span::new(hour(0), hour(120))).await, expected[1..3]);
    app.put_system(json!({ "timezone": "Asia/Kolkata" })).await.refused(409, NEW_YORK);
}

#[tokio::test]
async fn only_a_station_that_is_in_service_and_reporting_is_read() {
    let app = TestApp::start().await;
    let rows = [
        ("A,3,4,,,,", Some(Reading { bikes: 3, docks: Some(4) })),
        ("B,3,,,,,", Some(Reading { bikes: 3, docks: None })),
        ("C,3,4,,,0,", Some(Reading { bikes: 3, docks: Some(0) })),
        ("D,3,4,0,,,", None),
        ("E,3,4,,0,,", None),
        ("F,,4,,,,", None),
        ("G,0,0,,,,", None),
        ("H,3,4,,,,0", None),
        ("I,3,4,,,,2025-04-08 08:00", None),
    ];
    let lines: String = rows
        .iter()
        .map(|(row, _)| format!("{},{row}\n", at(10)))
        .fold(String::new(), |all, line| all + &line);
    upload(&app, format!("time,station_id,bikes,docks,installed,renting,returning,last_reported\n{lines}"))
        .await;
    let mut digester = Digester::new(at(0).as_second(), rows.len());
    digester.poll(at(10).as_second(), &rows.map(|(_, reading)| reading));
    let (history, _) = load(&app, "city", None).await;
    assert_eq!(digests(&history, ACCEPTED).await, [(hour(0), digester.finish())]);
}

#[tokio::test]
async fn polls_and_uploads_merge_by_time_in_any_order_and_an_undo_leaves_no_trace() {
    let app = TestApp::start().await;
    let other = app.for_system("other").create_system(NEW_YORK).await;
    let live = async |api: &Api, minute| poll(api, at(minute), &[report("A", 9, 11, at(minute - 2))]).await;
    let base = file(&["A", "B"], (0..400).step_by(20));
    upload(&app, base.clone()).await;
    upload(&other, base).await;
    for (minute, shuffled) in [(50, 410), (70, 50), (90, 500), (410, 90), (500, 70)] {
        live(&app, minute).await;
        live(&other, shuffled).await;
    }
    let before = derived(&app, "city").await;
    assert_eq!(before, derived(&app, "other").await);

    let (known, _) = load(&app, "city", None).await;
    let overlap = format!("station_id,time,bikes\nA,{},15\nNEW,{},1\nA,{},2\n", at(70), at(70), at(700));
    let id = upload(&app, overlap).await;
    let listed =
        app.csv("status?from=2025-04-12T09:00:00-04:00&to=2025-04-12T10:00:00-04:00&stations=A").await;
    let bikes: Vec<_> = listed.iter().map(|row| &row["bikes"][..]).collect();
    assert_eq!(bikes, ["6", "15", "1", "9", "3"]);
    assert_eq!(app.items("stations").await.len(), 3);
    let (with, _) = load(&app, "city", Some(&known)).await;
    assert_eq!(with.feed_hours.runs(), load(&app, "city", None).await.0.feed_hours.runs());

    app.delete(&format!("imports/{id}")).await.ok();
    assert_eq!(derived(&app, "city").await, before);
    assert_eq!(load(&app, "city", Some(&with)).await.0.feed_hours.runs(), known.feed_hours.runs());
    let differing = "select from stock_hours group by hour, latest having count(*) <> 2";
    assert_eq!(app.database.execute("select from stock_ids").await, 4);
    assert_eq!(app.database.execute(differing).await, 0);
}

#[tokio::test]
async fn a_poll_outdates_its_own_hour_alone_and_a_new_time_zone_cuts_the_hours_anew() {
    let app = TestApp::start().await;
    let india = app.for_system("india").create_system("Asia/Kolkata").await;
    for api in [&*app, &india] {
        api.post("stations", "station_id,name\nA,Alder Square\n").await.ok();
    }
    let (mut history, _) = load(&app, "city", None).await;
    for (minute, first) in
        [(10, hour(0)), (20, hour(0)), (60, hour(0)), (61, hour(60)), (100, hour(60)), (170, hour(120))]
    {
        for api in [&*app, &india] {
            poll(api, at(minute), &[report("A", minute as i32 % 3, 5, at(minute))]).await;
        }
        let outdated;
        (history, outdated) = load(&app, "city", Some(&history)).await;
        // States from before a system's first poll do not follow a feed, so they are all made anew.
        let expected = if minute == 10 { Hour::MIN } else { first };
        assert_eq!((outdated, history.feed_hours.runs()), (expected, &[Span::new(hour(0), first + 1)][..]));
    }
    app.put_system(json!({ "timezone": "Asia/Kolkata" })).await.ok();
    assert_eq!(derived(&app, "city").await, derived(&app, "india").await);
}

#[tokio::test]
async fn the_export_comes_in_pages_and_uploads_to_the_same_history() {
    let app = TestApp::start().await;
    upload(&app, file(&["007", "=B", "C;1"], (0..200).step_by(15))).await;
    let mut closed = report("C;1", 0, 0, at(190));
    closed["is_renting"] = json!(0);
    let reports = [report("007", 4, 5, at(203)), report("=B", -1, 5, Timestamp::UNIX_EPOCH), closed];
    poll(&app, at(205), &reports).await;
    poll(&app, at(206), &reports[..1]).await;

    let copy = app.for_system("copy").create_system(NEW_YORK).await;
    upload(&copy, export(&app).await).await;
    assert_eq!(derived(&app, "copy").await, derived(&app, "city").await);

    let (mut paged, mut after) = (Vec::new(), json!(0));
    while !after.is_null() {
        let mut page = app.get(&format!("status?limit=7&after={after}")).await.json();
        paged.append(page["items"].as_array_mut().unwrap());
        after = page["next"].take();
    }
    assert_eq!((paged.len(), &paged), (14 * 3 + 4, &app.items("status").await));
    let last = json!({
        "station_id": "007", "time": "2025-04-12T11:26:00-04:00", "bikes": 4, "docks": 5, "installed": true,
        "renting": true, "returning": true, "last_reported": "2025-04-12T11:23:00-04:00",
    });
    assert_eq!(paged.last(), Some(&last));
}

#[tokio::test]
async fn a_bad_file_stores_nothing_and_the_command_line_knows_a_good_one() {
    let app = TestApp::start().await;
    let good = file(&["A"], [0, 5].into_iter());
    app.post("status", format!("{good}A,{},19,1\n", at(5))).await.refused(422, "line 4");
    assert_eq!((app.items("status").await.len(), app.items("imports").await.len()), (0, 0));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("april.csv");
    std::fs::write(&path, good).unwrap();
    let mut command = tokio::process::Command::new(BINARY);
    command
        .args(["import", "--absent", "unchanged"])
        .arg(path)
        .env("DOCKCAST_URL", &app.url)
        .env("DOCKCAST_KEY", &app.key);
    assert!(succeed(&mut command).await.contains("2 polls of 1 stations"));
    assert_eq!(app.items("status").await.len(), 2);
}

#[tokio::test]
async fn the_hourly_history_of_the_fifth_schema_becomes_polls() {
    let database = Database::create().await;
    sqlx::migrate!().run_to(5, &mut database.connect().await).await.unwrap();
    let (start, first) = (at(0), hour(0));
    let sql = format!(
        "insert into systems (slug, name, timezone, us_holidays, schedule)
             values ('city', 'City', 'America/New_York', false, 'never');
         insert into stock_history (system_id, feed_id, hour, reported_at, bikes, docks, renting)
             select 1, id, {first} + minute / 60, timestamptz '{start}' + minute * interval '1 minute', bikes, docks, renting
             from (values ('A', 50, 300, 4, true), ('B', 20, 1, null, true), ('A', 110, 2, 5, false),
                          ('A', 170, 6, 1, true)) as past (id, minute, bikes, docks, renting);
         insert into stock values
             (1, 'A', '{}', 6, 1, true, true, true, '{listed}', true, 'free'),
             (1, 'B', '{}', 1, null, true, true, true, null, false, 'uncounted'),
             (1, 'C', null, null, 3, false, true, false, '{listed}', true, 'free')",
        at(170),
        at(20),
        listed = at(175),
    );
    database.execute(&sql).await;
    let app = TestApp::on(database, &[]).await;
    let expected = "station_id,time,bikes,docks,installed,renting,returning,last_reported
B,08:20,1,,true,true,true,
A,08:50,300,4,true,true,true,
B,08:50,1,,true,true,true,08:20
A,09:50,2,5,true,false,true,
A,10:50,6,1,true,true,true,
A,10:55,6,1,true,true,true,10:50
C,10:55,,3,false,true,false,1969-12-31T19:00:00-05:00
";
    assert_eq!(export(&app).await.replace("2025-04-12T", "").replace(":00-04:00", ""), expected);
    app.post("stations", "station_id,name\nA,Alder\nB,Birch\nC,Cedar\n").await.ok();
    let (history, _) = load(&app, "city", None).await;
    assert_eq!(history.stations.installed, [true, true, false]);
    assert_eq!(history.feed_hours.runs(), [Span::new(first, first + 3)]);
    let hours: Vec<_> = digests(&history, ACCEPTED).await.into_iter().map(|(hour, _)| hour).collect();
    assert_eq!(hours, [first, first + 2], "no station was in service in the hour between");

    poll(&app, at(176), &[report("A", 5, 2, at(176))]).await;
    assert!(
        export(&app)
            .await
            .ends_with("A,2025-04-12T10:56:00-04:00,5,2,true,true,true,2025-04-12T10:56:00-04:00\n")
    );
}

#[tokio::test]
async fn a_poll_costs_what_changed_in_it() {
    const BYTES: &str = "select sum(length(packed)) from stock_polls";
    let app = TestApp::start().await;
    let stations = |changed: i32, reported| {
        let station = |index| report(&format!("S{index}"), 5 + i32::from(index % 100 < changed), 9, reported);
        (0..2200).map(station).collect::<Vec<_>>()
    };
    let mut stored = 0;
    for (minute, stations, bytes) in [
        (1, stations(0, at(0)), 10_000..15_000),
        (1, stations(0, at(0)), 0..1),
        (2, stations(0, at(0)), 1..12),
        (3, stations(1, at(0)), 22..22 * 5 + 12),
        (4, stations(1, at(4)), 1..10_000),
        (5, stations(1, at(5)), 1..12),
    ] {
        poll(&app, at(minute), &stations).await;
        let added = number(&app.database, BYTES).await - stored;
        assert!(bytes.contains(&added), "{added} bytes in minute {minute}");
        stored += added;
    }
    assert_eq!(app.database.execute("select from stock_hours").await, 0, "the running hour is not stored");
}

use std::{collections::BTreeMap, fmt::Write};

use dockcast_domain::time::{DAY, Hour};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Api, BINARY, Database, TestApp, city, load_two_years, span, succeed};

/// Each station's departures and arrivals, which are the same in every hour.
const TOWN: [(&str, u32, u32); 6] =
    [("DRAIN", 6, 1), ("FILL", 1, 6), ("EVEN", 3, 3), ("RACK", 2, 5), ("VALET", 1, 4), ("QUIET", 0, 0)];

/// Gives the town two weeks of counts up to `end`, and a model.
async fn load_town(api: &Api, end: Hour) {
    let (clock, mut records) = (city().clock, String::from("station_id,hour,departures,arrivals\n"));
    for hour in end - 14 * DAY..end {
        for (id, departures, arrivals) in TOWN {
            let rare = u32::from(hour % 7 == 0 && id == "QUIET");
            writeln!(records, "{id},{},{},{arrivals}", clock.format(hour), departures + rare).unwrap();
        }
    }
    api.post("records", records).await.ok();
    api.adapt(json!({})).await;
}

/// The town, with counts up to Saturday 12 April 2025.
async fn town() -> TestApp {
    let app = TestApp::start().await;
    load_town(&app, span("2025-04-12", "2025-04-13").from).await;
    app
}

/// A day and a time in April 2025, such as `12T07:53`.
fn april(time: &str) -> Timestamp {
    format!("2025-04-{time}:00-04:00").parse().unwrap()
}

fn instant(time: &Value) -> Timestamp {
    time.as_str().unwrap().parse().unwrap()
}

fn report(id: &str, bikes: i32, docks: impl Into<Value>, reported: Timestamp) -> Value {
    json!({
        "station_id": id, "num_bikes_available": bikes, "num_docks_available": docks.into(),
        "is_installed": 1, "is_renting": 1, "is_returning": 1, "last_reported": reported.as_second(),
    })
}

fn document(updated: Timestamp, stations: &[Value]) -> Value {
    json!({ "last_updated": updated.as_second(), "ttl": 60, "data": { "stations": stations } })
}

async fn post(api: &Api, updated: Timestamp, stations: &[Value]) -> Value {
    api.post_json("gbfs", document(updated, stations)).await.json()
}

async fn by_id(api: &Api, from: Timestamp) -> BTreeMap<String, Value> {
    let stations = api.items(&format!("stock?from={from}&hours=3")).await.into_iter();
    stations.map(|station| (station["station_id"].as_str().unwrap().into(), station)).collect()
}

async fn one(api: &Api, id: &str, from: Timestamp) -> Value {
    api.get(&format!("stations/{id}/stock?from={from}&hours=3")).await.json()
}

fn codes(answer: &Value) -> Vec<&str> {
    let codes =
        answer["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap());
    codes.filter(|code| code.ends_with("-stock")).collect()
}

#[track_caller]
fn assert_has_no_risk(station: &Value, status: &str, why: &str) {
    for field in
        ["p_empty", "p_full", "empty_at", "full_at", "lost_rentals", "bikes_to_add", "projected_bikes"]
    {
        assert!(station[field].is_null(), "{station}");
    }
    assert!(
        station["status"] == status && station["why_no_risk"].as_str().unwrap().contains(why),
        "{station}"
    );
}

#[tokio::test]
async fn stations_are_ranked_by_their_risk() {
    let app = TestApp::start().await;
    let city = load_two_years(&app).await;
    app.adapt(json!({})).await;
    let path = "stock?from=2025-04-15T06:00:00-04:00&hours=3";
    for station in app.items(path).await {
        assert!(station["status"] == "unreported" && station["p_empty"].is_null());
        assert!(station["target_low"].as_u64().unwrap() <= station["target_high"].as_u64().unwrap());
    }

    let dawn = span("2025-04-15", "2025-04-16").from + 6;
    let mut status = city.station_status(dawn);
    app.post_json("gbfs", city.station_status(dawn - 1)).await.ok();
    let stations = &mut status["data"]["stations"];
    for station in stations.as_array_mut().unwrap() {
        (station["num_bikes_available"], station["num_docks_available"]) = (json!(40), json!(40));
    }
    (stations[4]["num_bikes_available"], stations[4]["num_docks_available"]) = (json!(0), json!(20));
    (stations[7]["num_bikes_available"], stations[7]["num_docks_available"]) = (json!(20), json!(0));
    stations[9]["is_renting"] = json!(false);
    app.post_json("gbfs", status).await.ok();
    app.post_json("gbfs", city.station_status(dawn - 2)).await.ok();

    let ranked = app.items(path).await;
    let station = |id: &str| {
        ranked
            .iter()
            .position(|station| station["station_id"] == id)
            .map(|rank| (rank, &ranked[rank]))
            .unwrap()
    };
    let ((empty_rank, empty), (full_rank, full), (closed_rank, closed)) =
        (station("S005"), station("S008"), station("S010"));
    assert!(empty["p_empty"] == 1.0 && empty["bikes_to_add"].as_i64() > Some(0) && empty_rank < 2, "{empty}");
    assert!(full["p_full"] == 1.0 && full["bikes_to_add"].as_i64() < Some(0) && full_rank < 2, "{full}");
    assert_eq!((closed_rank, &closed["status"]), (11, &json!("closed")));
    assert_eq!(
        empty["reported_at"], "2025-04-15T06:00:00-04:00",
        "an older report does not replace a newer one"
    );
    assert_eq!(app.csv(path).await[empty_rank]["p_empty"], "1.0");

    let one = app.get(&format!("stations/S005/{path}")).await.json();
    assert_eq!(
        (one["projected"].as_array().unwrap().len(), one["history"].as_array().unwrap().len()),
        (3, 3)
    );
    assert_eq!(one["lost_rentals"], empty["lost_rentals"]);
}

#[tokio::test]
async fn the_last_report_at_or_before_from_is_projected_from_its_own_time() {
    let app = town().await;
    let (early, late) = (april("12T07:20"), april("12T11:10"));
    post(&app, early, &[report("DRAIN", 38, 2, early), report("EVEN", 0, 20, early)]).await;
    let asked = april("12T07:53");
    let before = (by_id(&app, asked).await, one(&app, "DRAIN", asked).await);
    let (drain, even) = (&before.1, &before.0["EVEN"]);
    assert_eq!(
        (instant(&drain["from"]), &drain["age_minutes"], &drain["bikes"]),
        (asked, &json!(33), &json!(38))
    );
    assert!((drain["start"]["mean"].as_f64().unwrap() - (38.0 - 5.0 * 33.0 / 60.0)).abs() < 0.6, "{drain}");
    assert_eq!(instant(&drain["projected"][2]["at"]), april("12T10:53"));
    assert!(instant(&even["empty_at"]) >= asked && even["p_empty"].as_f64() < Some(1.0), "{even}");

    let later = one(&app, "DRAIN", april("12T11:00")).await;
    let width =
        |stock: &Value| stock["start"]["p90"].as_i64().unwrap() - stock["start"]["p10"].as_i64().unwrap();
    assert!(width(&later) > 2 * width(drain) && later["projected_bikes"].as_i64() < Some(23), "{later}");
    assert_eq!((codes(drain), codes(&later)), (vec![], vec!["old-stock"]));

    // It is full on Saturday, and has drained by Monday.
    post(&app, late, &[report("DRAIN", 40, 0, late), report("EVEN", 9, 11, late)]).await;
    assert_eq!(one(&app, "DRAIN", late).await["p_full"], 1.0);
    let monday = &by_id(&app, april("14T08:00")).await["DRAIN"];
    assert!(
        monday["projected_bikes"].as_i64() < Some(3) && monday["bikes_to_add"].as_i64() > Some(10),
        "{monday}"
    );
    assert_has_no_risk(&one(&app, "DRAIN", april("17T12:00")).await, "stale", "5 days old");

    assert_eq!(
        (by_id(&app, asked).await, one(&app, "DRAIN", asked).await),
        before,
        "a later report is not used"
    );
    let too_early = one(&app, "DRAIN", april("12T07:19")).await;
    assert_has_no_risk(&too_early, "unreported", "No feed");
    assert_eq!((&too_early["history"], codes(&too_early)), (&json!([]), vec!["no-stock"]));
    app.get(&format!("stock?from={asked}&hours=168")).await.ok();
}

#[tokio::test]
async fn the_days_since_an_old_report_follow_later_changes_as_a_new_server_would() {
    let (app, reported, asked) = (town().await, april("12T07:00"), april("12T11:00"));
    post(&app, reported, &[report("DRAIN", 38, 2, reported)]).await;
    let open = one(&app, "DRAIN", asked).await;
    let closure = json!({ "from": april("12T07:00").to_string(), "to": april("12T11:00").to_string() });
    app.post_json("closures", closure).await.ok();
    let closed = one(&app, "DRAIN", asked).await;
    assert!(open["projected_bikes"].as_i64() < Some(23) && closed["projected_bikes"] == 38, "{closed}");
    assert_eq!(one(&*app.restart(&[]).await, "DRAIN", asked).await, closed);
}

#[tokio::test]
async fn a_live_feed_starts_this_minute_however_old_the_counts_and_an_archive_where_they_end() {
    let (app, clock) = (TestApp::start().await, city().clock);
    let end = clock.current_hour() - 46 * DAY;
    load_town(&app, end).await;
    let archive = app.get("stock").await.json();
    assert_eq!(
        (instant(&archive["from"]), &archive["warnings"][0]["code"]),
        (clock.start(end), &json!("archive"))
    );

    // Both of the feed's clocks are a year ahead.
    let (before, ahead) = (Timestamp::now(), Timestamp::now() + SignedDuration::from_hours(365 * 24));
    post(&app, ahead, &[report("DRAIN", 0, 20, ahead)]).await;
    let live = app.get("stations/DRAIN/stock").await.json();
    let [from, reported] = ["from", "reported_at"].map(|time| instant(&live[time]));
    assert!(
        before.as_second() <= reported.as_second() && reported <= from && from <= Timestamp::now(),
        "{live}"
    );
    assert!(
        instant(&live["empty_at"]) == from && live["counts_age_hours"].as_i64() >= Some(46 * 24),
        "{live}"
    );
}

#[tokio::test]
async fn a_report_from_the_future_freezes_nothing() {
    let app = town().await;
    let (first, second) = (april("12T08:00"), april("12T08:10"));
    let listed = |id, lat| json!({ "station_id": id, "name": id, "lat": lat, "lon": -74.0 });
    post(&app, first, &[listed("EVEN", 40.7), listed("NEW", 40.702)]).await;
    for (updated, bikes, reported, taken) in [
        (first, 3, april("30T08:00") + SignedDuration::from_hours(5000), first),
        (second, 9, april("12T07:59"), april("12T07:59")),
    ] {
        post(&app, updated, &[report("EVEN", bikes, 5, reported), report("NEW", 4, 5, updated)]).await;
        let stations = by_id(&app, second).await;
        assert_eq!(
            (&stations["EVEN"]["bikes"], instant(&stations["EVEN"]["reported_at"])),
            (&json!(bikes), taken)
        );
        assert_eq!(stations["NEW"]["status"], "open");
    }
}

#[tokio::test]
async fn reports_from_the_future_that_the_first_schema_stored_heal() {
    let database = Database::create().await;
    sqlx::migrate!().run_to(1, &mut database.connect().await).await.unwrap();
    let (stored, clock) = (april("12T08:00"), city().clock);
    let hour = clock.hour_at(stored);
    // DRAIN's clock is a century ahead, FILL's a day, and EVEN's is right.
    let sql = format!(
        "insert into systems (slug, name, timezone, us_holidays, schedule)
             values ('city', 'City', 'America/New_York', false, 'never');
         insert into stock_history
             select 1, id, {hour} + ahead, timestamptz '{stored}' + ahead * interval '1 hour', 3, 7, '{stored}'
             from (values ('DRAIN', 600000), ('FILL', 24), ('EVEN', 0)) as clocks (id, ahead);
         insert into stock select 1, feed_id, reported_at, bikes, docks, true, true, true from stock_history"
    );
    database.execute(&sql).await;
    let app = TestApp::on(database, &["--keep-stock-days", "60000"]).await;
    load_town(&app, hour).await;
    let (ids, later) = (["DRAIN", "FILL", "EVEN"], april("12T09:10"));
    for id in ids {
        let station = one(&app, id, later).await;
        assert_eq!(
            (&station["age_minutes"], instant(&station["history"][0]["hour"])),
            (&json!(70), stored),
            "{id}"
        );
    }
    post(&app, later, &ids.map(|id| report(id, 9, 1, later))).await;
    let stations = by_id(&app, later).await;
    assert!(ids.iter().all(|id| stations[*id]["bikes"] == 9));
}

#[tokio::test]
async fn a_report_that_tells_nothing_gives_no_risk_and_every_form_of_the_answer_says_why() {
    let (app, now) = (town().await, april("12T09:00"));
    let ago = |hours| now - SignedDuration::from_hours(hours);
    let reports = [
        report("DRAIN", 0, 20, Timestamp::UNIX_EPOCH),
        report("FILL", 20, 0, ago(5 * 24)),
        report("RACK", 20, 0, ago(730 * 24)),
        report("QUIET", 4, 16, ago(6)),
        report("EVEN", 8, 12, ago(1)),
        report("VALET", 8, 12, now),
    ];
    post(&app, now, &reports).await;
    let stations = by_id(&app, now).await;
    for (id, status, why, age) in [
        ("DRAIN", "unreported", "never reported", json!(null)),
        ("FILL", "stale", "5 days old", json!(5 * 1440)),
        ("RACK", "stale", "730 days old", json!(730 * 1440)),
    ] {
        assert_has_no_risk(&stations[id], status, why);
        assert_eq!(stations[id]["age_minutes"], age);
    }
    let quiet = one(&app, "QUIET", now).await;
    assert_eq!(
        [&quiet["age_minutes"], &quiet["start"]["p10"], &quiet["start"]["p90"]],
        [360, 4, 4],
        "{quiet}"
    );

    let path = format!("stock?from={now}");
    let answer = app.get(&path).await.json();
    assert_eq!(
        (&answer["stock_age_minutes"], codes(&answer)),
        (&json!(0), vec!["old-stock", "missing-stock"])
    );
    let csv = app.get(&format!("{path}&format=csv")).await;
    let text = csv.text();
    let (header, last) = (text.lines().next().unwrap(), text.lines().last().unwrap());
    assert!(header.starts_with(
        "station_id,name,status,capacity,bikes,reported_at,age_minutes,p_empty,p_full,empty_at,full_at,\
         lost_rentals,lost_returns,target_low,target_high,bikes_to_add,"
    ));
    assert!(header.ends_with(",counts_age_hours,stock_age_minutes,warnings"));
    assert!(last.ends_with(",9,0,old-stock missing-stock"), "{last}");
    let mut said = csv.headers.get_all("dockcast-warning").iter();
    assert!(said.any(|warning| warning.to_str().unwrap().contains("3 of the 6 stations")));

    let mut command = tokio::process::Command::new(BINARY);
    command
        .args(["stock", "--from", &now.to_string()])
        .env("DOCKCAST_URL", &app.url)
        .env("DOCKCAST_KEY", &app.key);
    let printed = succeed(&mut command).await;
    for words in ["stock 0 min old", "3 of the 6 stations", "It has never reported.", "730 days old"] {
        assert!(printed.contains(words), "{printed}");
    }
}

#[tokio::test]
async fn a_station_without_docks_is_never_full_and_may_run_empty() {
    let (app, now) = (town().await, april("12T09:00"));
    let listed = |id: &str, kind: &str, is_so: bool| json!({ "station_id": id, "name": id, "capacity": 5, kind: is_so });
    let list = |valet| {
        [
            listed("FILL", "is_virtual_station", true),
            listed("VALET", "is_valet_station", valet),
            listed("DRAIN", "is_valet_station", false),
        ]
    };
    app.post_json("stations", document(now, &list(true))).await.ok();
    let reports = [
        report("FILL", 5, 0, now),
        report("VALET", 5, 0, now),
        report("RACK", 7, 0, now),
        report("DRAIN", 6, Value::Null, now),
        report("EVEN", 2, 9999, now),
    ];
    post(&app, now, &reports).await;
    let stations = by_id(&app, now).await;
    for station in ["FILL", "VALET", "RACK", "DRAIN", "EVEN"].map(|id| &stations[id]) {
        assert!(
            station["unlimited"] == true && station["p_full"] == 0.0 && station["full_at"].is_null(),
            "{station}"
        );
        assert!(station["p_empty"].is_number() && station["bikes_to_add"].as_i64() >= Some(0), "{station}");
    }
    assert!(
        stations["DRAIN"]["p_empty"].as_f64() > Some(0.9)
            && stations["FILL"]["p_empty"].as_f64() < Some(0.01)
    );

    let later = april("12T09:01");
    post(&app, later, &list(false)).await;
    post(&app, later, &[report("RACK", 0, 0, later), report("EVEN", 11, 0, later)]).await;
    let stations = by_id(&app, later).await;
    assert!(stations["VALET"]["p_full"].as_f64() > Some(0.99), "its valet has gone");
    post(&app, later, &list(true)).await;
    assert_eq!(one(&app, "VALET", later).await["p_full"], 0.0);
    assert_eq!([&stations["RACK"]["p_empty"], &stations["EVEN"]["p_full"]], [1.0, 1.0]);
}

#[tokio::test]
async fn a_station_receives_no_bikes_for_as_long_as_it_takes_no_returns() {
    let app = town().await;
    let poll = async |at, is_returning: bool| {
        let mut fill = report("FILL", 10, if is_returning { 5 } else { 0 }, at);
        fill["is_returning"] = is_returning.into();
        post(&app, at, &[fill]).await;
        one(&app, "FILL", at).await
    };
    poll(april("12T07:00"), true).await;
    poll(april("12T08:30"), false).await;
    let refusing = poll(april("12T09:05"), false).await;
    assert!(refusing["returning"] == false && refusing["p_full"] == 0.0, "{refusing}");
    assert!((refusing["projected"][2]["mean"].as_f64().unwrap() - 7.0).abs() < 0.6, "{refusing}");
    assert!(poll(april("12T09:20"), true).await["p_full"].as_f64() > Some(0.9));
    assert_eq!(one(&app, "FILL", april("12T08:45")).await["returning"], false);
}

#[tokio::test]
async fn no_bikes_and_no_docks_is_a_station_that_is_not_reporting() {
    let app = town().await;
    for (time, bikes, docks) in [("12T07:00", 9, 6), ("12T07:30", 0, 0), ("12T08:30", 0, 0)] {
        post(&app, april(time), &[report("EVEN", bikes, docks, april(time))]).await;
    }
    let silent = one(&app, "EVEN", april("12T08:40")).await;
    assert_has_no_risk(&silent, "silent", "not reporting");
    assert!(silent["bikes"].is_null());
    let back = april("12T09:00");
    post(&app, back, &[report("EVEN", 8, 7, back)]).await;
    let station = one(&app, "EVEN", back).await;
    assert_eq!(
        station["history"].as_array().unwrap().iter().map(|past| &past["bikes"]).collect::<Vec<_>>(),
        [9, 8]
    );
    assert_eq!(station["status"], "open");
    assert_eq!(one(&app, "EVEN", april("12T08:40")).await, silent);
}

#[tokio::test]
async fn a_bad_value_is_left_out_alone_and_reported() {
    let (app, now) = (town().await, april("12T09:00"));
    let listed =
        |id, capacity| json!({ "station_id": id, "name": format!("{id} Road"), "capacity": capacity });
    let answer = post(&app, now, &[listed("EVEN", -1), listed("FILL", 12)]).await;
    assert!(answer["notes"].to_string().contains("capacity"), "{answer}");
    let answer = post(
        &app,
        now,
        &[report("EVEN", 3, 7, now), report("FILL", 10, -2, now), report("DRAIN", -4, 9, now)],
    )
    .await;
    assert!(
        ["num_docks_available", "num_bikes_available"]
            .iter()
            .all(|name| answer["notes"].to_string().contains(name))
    );
    post(&app, now, &[]).await;

    let stations = by_id(&app, now).await;
    assert_eq!((&stations["EVEN"]["name"], &stations["EVEN"]["capacity"]), (&json!("EVEN Road"), &json!(10)));
    assert!(stations["FILL"]["bikes"] == 10 && stations["FILL"]["p_full"].as_f64() > Some(0.9));
    assert_has_no_risk(&stations["DRAIN"], "silent", "not reporting");
}

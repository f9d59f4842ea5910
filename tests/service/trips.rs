use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::json;

use crate::support::{NEW_YORK, Row, TestApp, Trip, trips_csv};

/// The counts, without what depends on the order of imports.
async fn counts(api: &crate::support::Api) -> Vec<Row> {
    let mut rows = api.csv("records").await;
    rows.iter_mut().for_each(|row| drop(row.remove("covered")));
    rows.sort();
    rows
}

#[tokio::test]
async fn the_same_trips_again_are_counted_once() {
    let app = TestApp::start().await;
    let file = trips_csv(&Trip::on_days(1..4, 100));
    let first = app.post("trips?label=march.csv", file.clone()).await;
    assert_eq!((first.status, &first.json()["report"]["new_stations"]), (201, &json!(3)));
    let again = app.post("trips", file.replace('\n', "\r\n").replace(",A", ",\"A\"")).await.json();
    assert_eq!(again["report"]["already_counted"], 300);
    assert_eq!(app.total("records", "departures").await, 300.0);
    assert_eq!(app.total("records", "arrivals").await, 300.0);
    assert_eq!(app.items("imports").await[1]["label"], "march.csv");
}

#[tokio::test]
async fn parts_sent_at_the_same_time_add_up() {
    let app = TestApp::start().await;
    let trips = Trip::on_days(1..4, 100);
    let parts =
        [&trips[..150], &trips[120..], &trips[100..200]].map(|part| app.post("trips", trips_csv(part)));
    futures_util::future::join_all(parts).await.iter().for_each(|answer| _ = answer.ok());
    assert_eq!(app.total("records", "departures").await, 300.0);
}

#[tokio::test]
async fn any_split_order_or_repetition_stores_the_same_counts_and_any_undo_those_of_the_rest() {
    let app = TestApp::start().await;
    let mut trips = Trip::on_days(8..11, 60);
    app.post("trips", trips_csv(&trips)).await.ok();
    for seed in 0..6 {
        let mut random = StdRng::seed_from_u64(seed);
        trips.shuffle(&mut random);
        let cuts = [0, random.random_range(1..90), random.random_range(90..179), trips.len()];
        // Each part reaches back into the one before it.
        let mut parts: Vec<_> =
            cuts.windows(2).map(|cut| &trips[random.random_range(0..=cut[0])..cut[1]]).collect();
        parts.shuffle(&mut random);
        let (split, mut ids) =
            (app.for_system(&format!("split-{seed}")).create_system(NEW_YORK).await, Vec::new());
        for part in &parts {
            ids.push(split.post("trips", trips_csv(part)).await.json()["id"].take());
        }
        assert_eq!(counts(&split).await, counts(&app).await, "seed {seed}");

        let undone = random.random_range(0..parts.len());
        split.delete(&format!("imports/{}", ids[undone])).await.ok();
        parts.remove(undone);
        let rest = app.for_system(&format!("rest-{seed}")).create_system(NEW_YORK).await;
        rest.post("trips", trips_csv(&parts.concat())).await.ok();
        assert_eq!(counts(&split).await, counts(&rest).await, "seed {seed}");
    }
}

#[tokio::test]
async fn undoing_the_only_import_leaves_no_counts_and_no_coverage() {
    let app = TestApp::start().await;
    let import =
        format!("imports/{}", app.post("trips", trips_csv(&Trip::on_days(1..4, 100))).await.json()["id"]);
    assert!(app.delete(&import).await.json()["undone_at"].is_string());
    assert!(app.csv("records").await.is_empty() && app.items("coverage").await.is_empty());
    assert!(app.get("").await.json()["data"].is_null());
    app.delete(&import).await.refused(409, "already undone");
}

#[tokio::test]
async fn a_dry_run_reports_and_stores_nothing() {
    let app = TestApp::start().await;
    let file = trips_csv(&Trip::on_days(1..3, 50));
    let answer = app.post("trips?dry_run=true", file.clone()).await;
    assert_eq!((answer.status, &answer.json()["report"]["departures"]), (200, &json!(100)));
    app.post("trips?dryrun=true", file).await.refused(400, "dry_run");
    app.post("trips", "ride_id,colour\n1,red\n").await.refused(422, "start");
    for listing in ["records", "imports", "stations?all=true"] {
        assert_eq!(app.items(listing).await.len(), 0, "{listing}");
    }
}

#[tokio::test]
async fn stray_trips_are_kept_but_cover_nothing_and_overwrite_nothing() {
    let app = TestApp::start().await;
    app.post("trips", trips_csv(&Trip::on_days(1..4, 240))).await.ok();
    let mut later = Trip::on_days(20..24, 240);
    let stray = |id: &str, start: &str, end: &str| Trip {
        id: id.into(),
        start: start.into(),
        end: end.into(),
        from: "A",
        to: "B",
    };
    later.push(stray("EARLY", "2025-03-02 08:00:00", "2025-03-20 01:00:00"));
    later.push(stray("ALONE", "2025-03-12 08:00:00", "2025-03-20 01:00:00"));
    later.push(stray("LATE", "2025-03-23 08:00:00", "2025-05-21 01:00:00"));
    app.post("trips", trips_csv(&later)).await.ok();

    assert_eq!(app.total("records?from=2025-03-02&to=2025-03-03", "departures").await, 241.0);
    assert_eq!(app.csv("records?from=2025-03-12&to=2025-03-13").await[0]["covered"], "false");
    assert_eq!(app.get("").await.json()["data"]["to"], "2025-03-24T00:00:00-04:00");
    assert_eq!(app.total("coverage", "covered_hours").await, 7.0 * 24.0);
    assert!(
        app.items("history?from=2025-03-12&to=2025-03-13")
            .await
            .iter()
            .all(|hour| hour["departures"].is_null())
    );
}

#[tokio::test]
async fn hours_before_a_station_opened_are_closed_and_its_quiet_hours_after_are_zeros() {
    let app = TestApp::start().await;
    let mut trips = Trip::on_days(1..8, 96);
    trips
        .iter_mut()
        .filter(|trip| trip.start.as_str() > "2025-03-05" && trip.start.contains(" 1"))
        .for_each(|trip| trip.from = "NEW");
    app.post("trips", trips_csv(&trips)).await.ok();
    let history = app.items("history?stations=NEW&from=2025-03-01&to=2025-03-08").await;
    assert!(history[..4 * 24].iter().all(|hour| hour["departures"].is_null()));
    assert_eq!((&history[5 * 24]["departures"], &history[5 * 24 + 10]["departures"]), (&json!(0), &json!(4)));
}

#[tokio::test]
async fn tallies_of_trips_that_are_also_there_one_by_one_are_not_added_to_them() {
    let app = TestApp::start().await;
    let trips = Trip::on_days(1..4, 48);
    let tallies: String = trips
        .iter()
        .map(|trip| format!("{}:00:00,{},{},1\n", &trip.start[..13], trip.from, trip.to))
        .collect();
    app.post("trips", format!("hour,start_station_id,end_station_id,trip_count\n{tallies}")).await.ok();
    assert_eq!(app.total("records", "departures").await, 144.0);
    app.post("trips", trips_csv(&trips)).await.ok();
    assert_eq!(app.total("records", "departures").await, 144.0);
}

#[tokio::test]
async fn a_tally_that_is_sent_again_replaces_the_earlier_one_until_it_is_undone() {
    let app = TestApp::start().await;
    let send = async |rows: &str| {
        let import = app
            .post("trips", format!("hour,start_station_id,end_station_id,trip_count\n{rows}"))
            .await
            .json();
        (import, app.total("records", "departures").await)
    };
    assert_eq!(send("2025-03-04T08:00,A,B,5\n2025-03-04T08:00,A,C,2").await.1, 7.0);
    let (corrected, total) = send("2025-03-04T08:00,A,B,6").await;
    assert!(
        total == 8.0 && corrected["report"]["notes"].to_string().contains("replace 5 trips"),
        "{total} {corrected}"
    );
    assert_eq!(send("2025-03-04T08:00,A,B,6").await.0["report"]["already_counted"], 6);
    assert_eq!(send("2025-03-04T08:15,A,B,10").await.1, 18.0, "another quarter of the hour adds to it");
    assert_eq!(send("2025-03-04T08:00,A,C,0").await.1, 16.0);
    for id in [5, 4, 3, 2] {
        app.delete(&format!("imports/{id}")).await.ok();
    }
    assert_eq!(app.total("records", "departures").await, 7.0);

    // April's file holds the trips that began in March and ended in April, which March's file lacks.
    send("2025-03-31T23:00,A,B,4").await;
    assert_eq!(send("2025-03-31T23:00,A,B,1\n2025-04-01T08:00,A,B,50").await.1, 62.0);
}

#[tokio::test]
async fn false_starts_stay_in_the_stored_counts_and_a_system_can_leave_them_out_of_demand() {
    let app = TestApp::start().await;
    let mut trips = Trip::on_days(1..4, 48);
    for trip in trips.iter_mut().step_by(4) {
        (trip.to, trip.end) = (trip.from, trip.start.replace(":10:00", ":10:20"));
    }
    let import = app.post("trips", trips_csv(&trips)).await.json();
    assert_eq!(import["report"]["false_starts"], 36);
    let totals = async || {
        [
            app.total("records", "departures").await,
            app.total("history", "departures").await,
            app.total("history", "arrivals").await,
        ]
    };
    assert_eq!(totals().await, [144.0; 3]);
    app.put_system(json!({ "count_false_starts": false })).await.ok();
    app.post("trips", trips_csv(&trips)).await.ok();
    assert_eq!(totals().await, [144.0, 108.0, 108.0]);
    for id in [1, 2] {
        app.delete(&format!("imports/{id}")).await.ok();
    }
    assert_eq!(app.database.execute("select from counts").await, 0);
}

#[tokio::test]
async fn the_same_trips_count_once_without_their_seconds_or_under_other_numbers() {
    let app = TestApp::start().await;
    let file = |first_id: Option<usize>, seconds: &str, minute_step: usize| {
        let row = |trip: usize| {
            let id = first_id.map(|first| format!("{},", first + trip)).unwrap_or_default();
            format!(
                "{id}2025-03-04 {:02}:{:02}{seconds},{}\n",
                6 + trip / 5,
                trip % 5 * minute_step,
                ["A", "B", "C"][trip % 3]
            )
        };
        format!(
            "{}started_at,start_station_id\n{}",
            first_id.map_or("", |_| "ride_id,"),
            (0..60).map(row).collect::<String>()
        )
    };
    for copy in [
        file(None, ":31", 11),
        file(None, "", 11),
        file(Some(1), ":31", 11),
        file(None, ":31", 11),
        file(Some(500), ":31", 11),
    ] {
        app.post("trips", copy).await.ok();
        assert_eq!(app.total("records", "departures").await, 60.0);
    }
    for id in 1..5 {
        app.delete(&format!("imports/{id}")).await.ok();
        assert_eq!(app.total("records", "departures").await, 60.0);
    }
    app.post("trips", file(Some(1000), ":31", 12)).await.ok();
    assert_eq!(app.total("records", "departures").await, 120.0, "trips at other minutes are other trips");
}

use serde_json::json;

use crate::support::{TestApp, Trip, city, span, trips_csv};

const HEADER: &str = "station_id,hour,departures,arrivals\n";

#[tokio::test]
async fn records_win_over_trips_until_they_are_undone() {
    let app = TestApp::start().await;
    let hour = "records?stations=A&from=2025-03-02T09:00:00-05:00&to=2025-03-02T10:00:00-05:00";
    let stored = async || {
        app.csv(hour)
            .await
            .iter()
            .map(|row| format!("{} {}", row["departures"], row["source"]))
            .collect::<Vec<_>>()
    };
    let first = app.post("records", format!("{HEADER}A,2025-03-02T09:00:00-05:00,40,1\n")).await.json();
    app.post("trips", trips_csv(&Trip::on_days(1..4, 72))).await.ok();
    assert_eq!(stored().await, ["40 records"]);
    let second = app
        .post_json("records", json!([{ "station_id": "A", "hour": "2025-03-02T14:00:00Z", "departures": 0 }]))
        .await
        .json();
    assert_eq!((stored().await, app.total(hour, "arrivals").await), (vec!["0 records".into()], 1.0));
    app.delete(&format!("imports/{}", second["id"])).await.ok();
    assert_eq!(stored().await, ["40 records"]);
    app.delete(&format!("imports/{}", first["id"])).await.ok();
    assert_eq!(stored().await, ["1 trips"]);
}

#[tokio::test]
async fn gaps_without_a_zero_need_to_be_explained() {
    let app = TestApp::start().await;
    let busy = format!("{HEADER}A,2025-03-02T09:00-05:00,4,\nB,2025-03-02T11:00-05:00,2,\n");
    app.post("records", busy.clone()).await.refused(422, "absent=zero");
    assert_eq!(app.csv("records").await.len(), 0);
    app.post("records?absent=unknown", busy.clone()).await.ok();
    assert_eq!(app.csv("records").await.len(), 2);
    app.post("records?absent=zero", busy).await.ok();
    assert_eq!((app.csv("records").await.len(), app.total("records", "departures").await), (6, 6.0));
}

#[tokio::test]
async fn one_bad_record_stores_none() {
    let app = TestApp::start().await;
    for (row, cause) in [
        ("B,2025-03-02T09:00-05:00,-1,", "-1"),
        ("B,2025-03-02T09:00-05:00,1.5,", "1.5"),
        ("A,2025-03-02T09:00-05:00,3,", "line 3"),
    ] {
        app.post("records", format!("{HEADER}A,2025-03-02T09:00-05:00,0,\n{row}\n"))
            .await
            .refused(422, cause);
    }
    assert!(app.csv("records").await.is_empty() && app.items("stations?all=true").await.is_empty());
}

#[tokio::test]
async fn the_day_that_clocks_go_back_has_25_hours() {
    let app = TestApp::start().await;
    app.post("records", city().records_csv(span("2025-11-02", "2025-11-03"))).await.ok();
    let hours: Vec<_> =
        app.csv("records?stations=S001").await.iter().map(|row| row["hour"].clone()).collect();
    assert_eq!(hours[1..3], ["2025-11-02T01:00:00-04:00", "2025-11-02T01:00:00-05:00"]);
    assert_eq!(app.items("coverage").await[0]["covered_hours"], 25);
}

#[tokio::test]
async fn hours_in_india_start_on_the_half_hour_of_utc() {
    let app = TestApp::start().await;
    let delhi = app.for_system("delhi").create_system("Asia/Kolkata").await;
    delhi.post("records", format!("{HEADER}A,2025-03-02T03:30:00Z,4,2\n")).await.ok();
    assert_eq!(delhi.csv("records?from=2025-03-02").await[0]["hour"], "2025-03-02T09:00:00+05:30");
    let by_hand = sqlx::query_scalar::<_, bool>(
        "select hour = '2025-03-02T03:30:00Z' and departures = 4 from station_hours",
    );
    assert!(by_hand.fetch_one(&mut app.database.connect().await).await.unwrap());
}

#[tokio::test]
async fn the_hour_that_is_still_running_is_kept_but_not_covered() {
    let app = TestApp::start().await;
    let clock = city().clock;
    let (ended, unfinished) = (clock.current_hour() - 1, clock.current_hour() + 1);
    app.post("records", format!("{HEADER}A,{},0,\nA,{},3,\n", clock.format(ended), clock.format(unfinished)))
        .await
        .ok();
    assert_eq!(app.total("records", "departures").await, 3.0);
    assert_eq!(app.get("").await.json()["data"]["to"], clock.format(ended + 1));
}

#[tokio::test]
async fn pages_of_json_hold_what_the_csv_holds() {
    let app = TestApp::start().await;
    app.post("records", city().records_csv(span("2025-04-01", "2025-04-04"))).await.ok();
    let (mut listed, mut after) = (Vec::new(), json!(0));
    while !after.is_null() {
        let mut page = app.get(&format!("records?limit=101&after={after}")).await.json();
        let rows = page["items"].as_array().unwrap().iter();
        listed.extend(rows.map(|row| format!("{} {} {}", row["station_id"], row["hour"], row["departures"])));
        after = page["next"].take();
    }
    let rows = app.csv("records").await;
    let whole: Vec<_> = rows
        .iter()
        .map(|row| format!("{:?} {:?} {}", row["station_id"], row["hour"], row["departures"]))
        .collect();
    assert_eq!((listed.len(), &listed), (12 * 72, &whole));
}

#[tokio::test]
async fn names_and_ids_stay_text_in_csv_and_an_export_reads_back() {
    let app = TestApp::start().await;
    app.post("records", "station_id,name,hour,departures\n=1+1,\"@SUM(1,2)\",2025-03-02T09:00-05:00,0\n")
        .await
        .ok();
    let station = &app.csv("stations").await[0];
    assert_eq!([&station["station_id"], &station["name"]], ["'=1+1", "'@SUM(1,2)"]);
    app.post("records", app.get("records?format=csv").await.bytes).await.ok();
    let stations = app.items("stations?all=true").await;
    assert_eq!((stations.len(), &stations[0]["station_id"]), (1, &json!("=1+1")));
}

#[tokio::test]
async fn a_system_keeps_its_time_zone_once_it_has_data() {
    let app = TestApp::start().await;
    app.put_system(json!({ "timezone": "Mars/Olympus" })).await.refused(422, "IANA");
    assert_eq!(app.put_system(json!({ "timezone": "Europe/Oslo" })).await.json()["us_holidays"], false);
    app.post("records", format!("{HEADER}A,2025-03-02T09:00Z,0,\n")).await.ok();
    app.put_system(json!({ "timezone": "Europe/London" })).await.refused(409, "Europe/Oslo");
    app.delete("").await.ok();
    app.get("records").await.refused(404, "city");
}

#[tokio::test]
async fn an_uploaded_calendar_adds_to_the_built_in_holidays() {
    let app = TestApp::start().await;
    let july = async || {
        app.csv("calendar?from=2025-07-01&to=2025-08-01")
            .await
            .iter()
            .map(|day| day["date"].clone())
            .collect::<Vec<_>>()
    };
    let import = app.post("calendar", "date,kind,name\n2025-07-19,event,Regatta\n").await.json();
    assert_eq!(july().await, ["2025-07-04", "2025-07-19"]);
    app.delete(&format!("imports/{}", import["id"])).await.ok();
    assert_eq!(july().await, ["2025-07-04"]);
}

#[tokio::test]
async fn a_record_of_an_hour_that_was_not_complete_gives_way_to_any_later_count() {
    let app = TestApp::start().await;
    let early = format!("{HEADER}A,2025-04-01T08:00:00-04:00,1,\nB,2025-04-01T08:00:00-04:00,1,\n");
    app.post("records?complete_until=2025-04-01T08:20:00-04:00", early).await.ok();
    let listed = async || {
        let rows = app.csv("records").await;
        rows.iter()
            .map(|row| format!("{} {} {}", row["station_id"], row["departures"], row["covered"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(listed().await, ["A 1 false", "B 1 false"]);

    let whole = app.post("records", format!("{HEADER}B,2025-04-01T08:00:00-04:00,6,\n")).await.json();
    assert_eq!(listed().await, ["A 1 false", "B 6 true"]);
    assert_eq!(app.total("history", "departures").await, 6.0);
    app.delete(&format!("imports/{}", whole["id"])).await.ok();
    assert_eq!(listed().await, ["A 1 false", "B 1 false"]);

    let trips: String = (0..20).map(|trip| format!("2025-04-01 08:{:02}:00,A\n", 3 * trip)).collect();
    app.post("trips", format!("started_at,start_station_id\n{trips}")).await.ok();
    assert_eq!(listed().await, ["A 20 true"]);
}

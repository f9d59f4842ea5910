//! After an undo, everything is as if the upload had never come.

use std::fmt::Write;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::support::{Api, NEW_YORK, TestApp, city, load_two_years, records_of, span};

const RECORDS: &str = "station_id,name,lat,lon,hour,departures\n";
const TRIPS: &str =
    "ride_id,started_at,ended_at,start_station_id,start_station_name,start_lat,start_lng,end_station_id\n";

async fn send(api: &Api, path: &str, body: impl Into<reqwest::Body>) -> Value {
    api.post(path, body).await.json()["id"].take()
}

/// Returns the notes of the import's report.
async fn undo(api: &Api, import: &Value) -> String {
    api.delete(&format!("imports/{import}")).await.json()["report"]["notes"].to_string()
}

/// One hour of records, from each station's `id,name,lat,lon`.
fn records(hour: &str, stations: &[&str], departures: u32) -> String {
    stations
        .iter()
        .fold(RECORDS.into(), |text, station| text + &format!("{station},{hour}:00-05:00,{departures}\n"))
}

/// All that the API says of stations, merges and counts, but for the merges' numbers.
async fn state(api: &Api) -> [String; 3] {
    let mut merges = api.items("merges").await;
    merges.iter_mut().for_each(|merge| drop(merge["id"].take()));
    let text = async |path| api.get(path).await.ok().text();
    [text("stations?all=true").await, json!(merges).to_string(), text("records?format=csv").await]
}

async fn ids(api: &Api) -> Vec<String> {
    api.csv("stations?all=true").await.iter().map(|station| station["station_id"].clone()).collect()
}

/// Also returns how many rows there are.
pub async fn assert_view_equals_records(app: &TestApp, system: &str) -> usize {
    let query = sqlx::query_scalar(
        "select concat(station_id, ',', extract(epoch from hour)::bigint, ',', departures, ',', arrivals, ',', source,
                       ',', covered::text) from station_hours where system = $1",
    );
    let mut by_hand: Vec<String> =
        query.bind(system).fetch_all(&mut app.database.connect().await).await.unwrap();
    let mut served = Vec::new();
    for mut row in app.for_system(system).csv("records").await {
        row.insert("hour".into(), row["hour"].parse::<jiff::Timestamp>().unwrap().as_second().to_string());
        let columns = ["station_id", "hour", "departures", "arrivals", "source", "covered"];
        served.push(columns.map(|column| row[column].as_str()).join(","));
    }
    by_hand.sort();
    served.sort();
    assert_eq!(by_hand, served);
    served.len()
}

/// Something that an operator does.
#[derive(Debug)]
enum Step {
    Upload(String, String),
    Merge(&'static str, &'static str),
    Part(&'static str),
}

impl Step {
    /// The stations that merges name. They are there from the start, and stay where they are.
    const FIXED: [&str; 3] = ["M1", "M2", "M3"];

    /// Few ids, names and places, so that ids are reused, renumbered and renamed all the time.
    fn random(random: &mut StdRng, number: usize) -> Self {
        let (is_placed, is_named) = (random.random_bool(0.7), random.random_bool(0.7));
        let station = |random: &mut StdRng, id: &str| {
            let name = if is_named { *["Elm", "Oak", "Ash", ""].choose(random).unwrap() } else { "" };
            let lat = *[40.7012, 40.7013, 40.7021, 40.7312, 40.7612].choose(random).unwrap();
            [id.into(), name.into(), if is_placed { format!("{lat},-74.0123") } else { ",".into() }].join(",")
        };
        let mut some: Vec<_> =
            ["A", "B", "C", "7", "07"].into_iter().filter(|_| random.random_bool(0.5)).collect();
        some.push("D");
        let time = format!("2025-{:02}-10T0{}", random.random_range(1..3), random.random_range(8..10));
        let mut text = String::new();
        let path = match random.random_range(0..12) {
            0..3 => {
                text += RECORDS;
                for id in some {
                    writeln!(text, "{},{time}:00-05:00,{number}", station(random, id)).unwrap();
                }
                "records".into()
            }
            3..7 => {
                text += TRIPS;
                for trip in 0..8 {
                    let [from, to] = [(); 2].map(|()| *some.choose(random).unwrap());
                    let (ride, from) = (trip + number % 3 * 6, station(random, from));
                    writeln!(text, "R{ride},{time}:10:00,{time}:30:00,{from},{to}").unwrap();
                }
                "trips".into()
            }
            7..9 => {
                text += "station_id,name,lat,lon,capacity\n";
                for id in some {
                    writeln!(text, "{},{}", station(random, id), random.random_range(10..13)).unwrap();
                }
                format!("stations?label={}", ["list", "2022", "2023"].choose(random).unwrap())
            }
            9 => {
                let listed = |id| json!({ "station_id": format!("u{id}"), "short_name": id, "name": "Elm", "lat": 40.7012, "lon": -74.0123, "capacity": number });
                text = json!({ "last_updated": 1_736_500_000, "data": { "stations": [listed("A"), listed("E")] } }).to_string();
                "gbfs".into()
            }
            10 => {
                return Self::Merge(Self::FIXED.choose(random).unwrap(), Self::FIXED.choose(random).unwrap());
            }
            _ => return Self::Part(Self::FIXED.choose(random).unwrap()),
        };
        Self::Upload(path, text)
    }

    /// Returns the import's id, or null.
    async fn take(&self, api: &Api) -> Value {
        match self {
            Self::Upload(path, text) => return send(api, path, text.clone()).await,
            Self::Merge(id, into) => {
                drop(api.post_json("merges", json!({ "station_id": id, "into": into })).await)
            }
            Self::Part(id) => {
                if let Some(merge) = api.items("merges").await.iter().find(|merge| merge["station_id"] == *id)
                {
                    api.delete(&format!("merges/{}", merge["id"])).await.ok();
                }
            }
        }
        Value::Null
    }
}

#[tokio::test]
async fn any_uploads_and_undos_give_what_the_standing_uploads_alone_do() {
    let app = TestApp::start().await;
    let start = async |slug: String| {
        let api = app.for_system(&slug).create_system(NEW_YORK).await;
        let fixed = ["M1,Mill,40.7112,-74.02", "M2,Moor,40.7142,-74.02", "M3,Mews,40.7172,-74.02"];
        send(&api, "records", records("2025-01-05T08", &fixed, 1)).await;
        api
    };
    for seed in 0..12 {
        let (mut random, api) = (StdRng::seed_from_u64(seed), start(format!("undone-{seed}")).await);
        // A checkpoint falls somewhere among the steps.
        let skip = format!("update station_journals set next_number = {} where next_number = 1", 999 - seed);
        app.database.execute(&skip).await;
        let mut standing: Vec<(Step, Value)> = Vec::new();
        for number in 1..=20 {
            let imports: Vec<_> = (0..standing.len()).filter(|&index| !standing[index].1.is_null()).collect();
            if let Some(&index) =
                imports.choose(&mut random).filter(|_| number > 6 && number % 3 != 0 && number % 2 == 0)
            {
                undo(&api, &standing.remove(index).1).await;
            } else {
                let step = Step::random(&mut random, number);
                let id = step.take(&api).await;
                standing.push((step, id));
            }
        }
        let alone = start(format!("alone-{seed}")).await;
        app.database.execute("update station_journals set next_number = 2 where next_number = 1").await;
        for (step, _) in &standing {
            step.take(&alone).await;
        }
        for (undone, alone) in state(&api).await.into_iter().zip(state(&alone).await) {
            assert!(undone == alone, "seed {seed}:\n{undone}\n{alone}\n{standing:?}");
        }
        assert_view_equals_records(&app, &api.system).await;
    }
}

#[tokio::test]
async fn forecasts_are_as_before_once_records_that_displaced_the_stations_are_undone() {
    const FORECAST: &str = "forecasts?from=2025-04-16T07:00:00-04:00&hours=3&format=csv";
    let app = TestApp::start().await;
    let other = app.for_system("other").create_system(NEW_YORK).await;
    for api in [&app, &other] {
        load_two_years(api).await;
        api.adapt(json!({ "method": "anchor-only" })).await;
    }
    let displaced =
        ["S001,Kamppi,40.0512,-75.2123", "S002,Kallio,40.0542,-75.2123", "N1,Pasila,40.0572,-75.2123"];
    let import = send(&app, "records", records("2025-04-15T00", &displaced, 9)).await;
    assert!(ids(&app).await.contains(&"S001~2".into()));
    // These have no positions, and so go to the stations that took the ids.
    for api in [&app, &other] {
        send(api, "records", records_of(span("2025-04-15", "2025-04-16"), |_, _, count| count)).await;
        let closure =
            json!({ "from": "2025-04-16T08:00:00-04:00", "to": "2025-04-17", "stations": ["S001"] });
        api.post_json("closures", closure).await.ok();
    }
    assert_ne!(app.get(FORECAST).await.ok().text(), other.get(FORECAST).await.ok().text());
    undo(&app, &import).await;
    assert!(state(&app).await == state(&other).await);
    assert_eq!(app.get(FORECAST).await.ok().text(), other.get(FORECAST).await.ok().text());
    assert_eq!(app.items("closures").await[0]["stations"], json!(["S001"]));
}

#[tokio::test]
async fn a_station_list_is_undone_and_a_feed_that_came_later_stands() {
    let app = TestApp::start().await;
    send(&app, "records", records("2025-01-10T08", &["A,Elm,40.7012,-74.01", "B,Oak,40.7112,-74.01"], 2))
        .await;
    let before = state(&app).await;
    let list = "station_id,name,lat,lon,capacity\nA,Elm Plaza,40.7042,-74.01,30\nC,Ash,40.7212,-74.01,12\n";
    undo(&app, &send(&app, "stations", list).await).await;
    assert_eq!(state(&app).await, before);

    let import = send(&app, "stations", list).await;
    let feed = json!({ "ttl": 60, "data": { "stations": [{ "station_id": "A", "name": "Elm Plaza", "capacity": 30 }] } });
    app.post_json("gbfs", feed).await.ok();
    undo(&app, &import).await;
    let station = app.get("stations/A").await.json();
    assert_eq!(
        json!([station["name"], station["lat"], station["capacity"]]),
        json!(["Elm Plaza", 40.7012, 30])
    );
    assert_eq!(ids(&app).await, ["A", "B"]);
}

#[tokio::test]
async fn the_operators_word_stands_as_long_as_some_upload_has_its_stations() {
    let app = TestApp::start().await;
    let stations =
        ["A,Elm,40.7012,-74.01", "B,Oak,40.7112,-74.01", "1,Ash,40.7212,-74.01", "N1,Ash,40.7212,-74.01"];
    let first = send(&app, "records", records("2025-01-10T08", &stations, 2)).await;
    app.delete(&format!("merges/{}", app.items("merges").await[0]["id"])).await.ok();
    app.post_json("merges", json!({ "station_id": "A", "into": "B" })).await.ok();
    app.post_json("closures", json!({ "from": "2025-02-01", "to": "2025-02-02", "stations": ["1"] }))
        .await
        .ok();
    let second = send(&app, "records", records("2025-01-10T09", &stations, 3)).await;
    assert_eq!(undo(&app, &first).await.matches("Undoing").count(), 0);
    assert_eq!(ids(&app).await, ["1", "B", "N1"]);
    assert_eq!(
        (app.total("records?stations=B", "departures").await, app.items("closures").await.len()),
        (6.0, 1)
    );

    let notes = undo(&app, &second).await;
    assert!(notes.contains("ended the merge of A into B") && notes.contains("removed closure"), "{notes}");
    assert_eq!((ids(&app).await.len(), app.items("closures").await.len()), (0, 0));
}

#[tokio::test]
async fn feeds_do_not_pile_up_and_an_hour_of_records_takes_little_room() {
    let app = TestApp::start().await;
    let feed = |capacity: u32| {
        let mut feed = city().station_information();
        feed["data"]["stations"][0]["capacity"] = capacity.into();
        feed
    };
    for poll in 0..12 {
        app.post_json("gbfs", feed(20 + poll / 2)).await.ok();
    }
    assert_eq!(app.database.execute("select from station_entries").await, 2);
    undo(&app, &send(&app, "stations", "station_id,capacity\nS001,99\n").await).await;
    assert_eq!(app.get("stations/S001").await.json()["capacity"], 25);

    let big = app.for_system("big").create_system(NEW_YORK).await;
    let stations: Vec<_> =
        (0..2200).map(|n| format!("S{n},Corner {n},{},-74.0123", 40.6 + f64::from(n) * 1e-4)).collect();
    let stations: Vec<_> = stations.iter().map(String::as_str).collect();
    send(&big, "records", records("2025-01-10T08", &stations, 1)).await;
    let next = send(&big, "records", records("2025-01-10T09", &stations, 2)).await;
    let small = format!("select from station_entries where import_id = {next} and length(packed) < 300");
    assert_eq!(app.database.execute(&small).await, 1);
}

#[tokio::test]
async fn an_import_from_before_the_journal_is_undone_as_far_as_its_days_tell() {
    let app = TestApp::start().await;
    send(&app, "records", records("2025-01-10T08", &["A,Elm,40.7012,-74.01", "B,Oak,40.7112,-74.01"], 2))
        .await;
    let list = send(&app, "stations", "station_id,capacity\nB,20\n").await;
    let before = state(&app).await;
    let trips = format!("{TRIPS}R1,2025-02-10 08:10,2025-02-10 08:30,A,Kamppi,40.8012,-74.01,B\n");
    let import = send(&app, "trips", trips).await;
    // This is all that the first release kept.
    let forget = "truncate station_journals, station_entries, station_checkpoints; update stations set listed_as = null";
    app.database.execute(forget).await;
    let app = app.restart(&[]).await;
    assert_eq!(ids(&app).await, ["A~2", "B", "A"]);
    assert_view_equals_records(&app, "city").await;

    let later = send(&app, "records", records("2025-02-11T08", &["A,,,"], 5)).await;
    app.delete(&format!("imports/{list}")).await.refused(409, "kept no record");
    assert!(undo(&app, &import).await.contains("kept no record"));
    assert_eq!(
        (ids(&app).await.join(" "), app.total("records?stations=A", "departures").await),
        ("A B".into(), 7.0)
    );
    undo(&app, &later).await;
    assert_eq!(state(&app).await, before);
}

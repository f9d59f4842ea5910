//! The demo, on a feed that replays real polls.

use std::{collections::BTreeMap, io::read_to_string};

use flate2::read::GzDecoder;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    data,
    support::{Database, FeedDemo, NEW_YORK, Replay, Row, has_stock_of},
};

fn read(name: &str) -> Vec<u8> {
    data::read(&format!("cities/jersey-city/{name}"))
}

fn unpacked(name: &str) -> String {
    read_to_string(GzDecoder::new(&read(name)[..])).unwrap()
}

fn rows(csv: &[u8]) -> Vec<Row> {
    csv::Reader::from_reader(csv).deserialize().map(Result::unwrap).collect()
}

/// The `station_status` of a poll. `changes` has a row only where a station differs from the poll before.
fn poll(changes: &[Row], time: &str) -> Value {
    let at = time.parse::<Timestamp>().unwrap().as_second();
    let so_far = changes.iter().filter(|row| *row["time"] <= *time);
    let latest: BTreeMap<_, _> = so_far.map(|row| (&row["station_id"], row)).collect();
    let station = |row: &Row| {
        let [bikes, docks, in_service] =
            ["bikes", "docks", "in_service"].map(|name| row[name].parse::<u32>().unwrap());
        json!({
            "station_id": row["station_id"], "num_bikes_available": bikes, "num_docks_available": docks,
            "is_installed": 1, "is_renting": in_service, "is_returning": in_service, "last_reported": at,
        })
    };
    json!({ "last_updated": at, "data": { "stations": latest.into_values().map(station).collect::<Vec<_>>() } })
}

pub async fn the_demo_follows_jersey_citys_polls() {
    let (stations, changes) = (rows(&read("stations.csv")), rows(unpacked("status.csv.gz").as_bytes()));

    let polls: Vec<_> =
        unpacked("polls.txt.gz").lines().step_by(50).take(3).map(|time| poll(&changes, time)).collect();
    let reports = |poll: &Value| poll["data"]["stations"].as_array().unwrap().len();
    let about =
        json!({ "system_id": "jersey_city", "language": "en", "name": "Jersey City", "timezone": NEW_YORK });
    let information = json!({ "ttl": 60, "data": { "stations": stations } });
    let (replay, database) =
        (Replay::start(about, information, polls[0].clone()).await, Database::create().await);

    let demo = FeedDemo::start(&database, &["--gbfs", &replay.url]).await;
    assert_eq!(demo.system, "jersey-city");
    assert_eq!(demo.items("stations").await.len(), reports(&polls[0]));
    replay.show(polls[1].clone());
    has_stock_of(&demo, &polls[1]).await;
    demo.stop().await;

    replay.show(polls[2].clone());
    let demo = FeedDemo::start(&database, &["--gbfs", &replay.url]).await;
    has_stock_of(&demo, &polls[2]).await;
    assert_eq!(demo.items("stations?all=true").await.len(), stations.len());
    assert_eq!(demo.csv("status").await.len(), polls.iter().map(reports).sum::<usize>());
    demo.stop().await;
}

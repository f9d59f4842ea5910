use dockcast_domain::time::{DAY, Span};
use serde_json::{Value, json};

use crate::support::{
    Database, FeedDemo, NEW_YORK, Replay, TestApp, city, eventually, has_stock_of, refusal,
};

/// The city's stations, moved north by some degrees.
async fn feed(about: Value, north: f64) -> Replay {
    let mut information = city().station_information();
    for station in information["data"]["stations"].as_array_mut().unwrap() {
        station["lat"] = (station["lat"].as_f64().unwrap() + north).into();
    }
    Replay::start(about, information, city().station_status(city().clock.current_hour())).await
}

#[tokio::test]
async fn a_feed_alone_becomes_a_system_that_the_next_run_goes_on_with() {
    let (city, database) = (city(), Database::create().await);
    let now = city.clock.current_hour();
    let docks = city.docks(Span::new(now - 2 * DAY, now));
    let polls = [DAY + 8, DAY, 8].map(|ago| docks.station_status(city.clock.start(now - ago)));
    let name =
        json!([{ "text": "Vélos", "language": "fr" }, { "text": "Town\u{1b} Bikes", "language": "en" }]);
    let about = json!({ "system_id": "Town_Bikes", "name": name, "timezone": NEW_YORK });
    let replay = Replay::start(about, city.station_information(), polls[0].clone()).await;

    let demo = FeedDemo::start(&database, &["--gbfs", &replay.url]).await;
    assert_eq!(database.execute("select from stock_ids").await, 12, "the link comes after the first poll");
    assert_eq!(demo.items("stations").await.len(), 12);
    let system = demo.get("").await.json();
    assert_eq!(
        json!(["slug", "name", "timezone", "us_holidays", "schedule"].map(|field| &system[field])),
        json!(["town-bikes", "Town Bikes", NEW_YORK, true, "when-recommended"])
    );

    let forecast = demo.get("forecasts").await.json();
    assert_eq!(
        json!([forecast["warnings"][0]["code"], forecast["items"].as_array().unwrap().len()]),
        json!(["prior", 12])
    );
    replay.show(polls[1].clone());
    has_stock_of(&demo, &polls[1]).await;
    demo.put_system(json!({ "name": "Ours", "schedule": "monthly" })).await.ok();
    demo.stop().await;

    replay.show(polls[2].clone());
    let demo = FeedDemo::start(&database, &["--gbfs", &replay.url]).await;
    has_stock_of(&demo, &polls[2]).await;
    assert_eq!(demo.csv("status").await.len(), 3 * 12);
    let systems = demo.items("/v1/systems").await;
    assert_eq!(
        json!([systems.len(), systems[0]["name"], systems[0]["schedule"]]),
        json!([1, "Ours", "monthly"])
    );
    demo.stop().await;
}

#[tokio::test]
async fn options_stand_in_for_what_a_feed_leaves_out_and_other_feeds_keep_their_systems() {
    let app = TestApp::start().await;
    let (bare, other) = (feed(json!({ "name": "Rad" }), 0.0).await, feed(json!({}), 0.0).await);
    let refused = async |flags: &[&str]| refusal(&mut FeedDemo::command(&app.database, flags)).await;
    assert!(refused(&["--gbfs", &bare.url]).await.contains("no system_id"));
    assert!(refused(&["--gbfs", &bare.url, "--system", "rad"]).await.contains("gives no time zone"));

    let named = format!("city={}", other.url);
    let flags = ["--gbfs", &bare.url, "--system", "rad", "--timezone", "Europe/Berlin", "--gbfs", &named];
    let demo = FeedDemo::start(&app.database, &flags).await;
    let system = demo.get("").await.json();
    assert_eq!(
        json!(["slug", "name", "timezone", "us_holidays"].map(|field| &system[field])),
        json!(["rad", "Rad", "Europe/Berlin", false])
    );
    eventually("both have stock", async || {
        (app.database.execute("select from stock_ids").await == 24).then_some(())
    })
    .await;
    demo.stop().await;
}

#[tokio::test]
async fn a_feed_is_kept_out_of_another_citys_system_and_the_simulated_one() {
    let app = TestApp::start().await;
    app.post("stations", city().station_information().to_string()).await.ok();
    let simulated = json!({ "timezone": NEW_YORK, "name": "Simulated city (not real data)" });
    app.for_system("demo").put_system(simulated).await.ok();
    app.for_system("empty").create_system("Europe/Paris").await;
    // Its id, its zone and its stations' ids are those of the stored city.
    let elsewhere = feed(json!({ "system_id": "city", "timezone": NEW_YORK }), 1.0).await.url;
    for (flags, expected) in [
        (&["--gbfs", &elsewhere][..], "another city's"),
        (&["--gbfs", &elsewhere, "--system", "empty"], "another city's"),
        (&["--gbfs", &elsewhere, "--system", "demo"], "the simulated city"),
        (&["--gbfs", &format!("demo={elsewhere}")], "the simulated city"),
    ] {
        let said = refusal(&mut FeedDemo::command(&app.database, flags)).await;
        assert!(said.contains(expected), "{said}");
    }
    assert_eq!(app.database.execute("select from stock_ids").await, 0);
}

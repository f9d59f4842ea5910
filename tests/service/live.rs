//! Forecasts, demand and risks from a feed of stock, in the simulated city with docks.

use dockcast::simulate::{City, Docks};
use dockcast_domain::time::{DAY, Hour, Span, WEEK};
use serde_json::{Value, json};

use crate::support::{Api, BINARY, Row, TestApp, eventually, span, succeed};

const POLLS_AN_HOUR: u32 = 12;

/// Five weeks of 24 stations, from Monday 7 April 2025.
struct Town {
    city: City,
    docks: Docks,
    start: Hour,
}

impl Town {
    fn new() -> Self {
        let (city, weeks) = (City::new(24, 3), span("2025-04-07", "2025-05-13"));
        Self { docks: city.docks(weeks), city, start: weeks.from }
    }

    fn days(&self, from: Hour, to: Hour) -> Span {
        Span::new(self.start + from * DAY, self.start + to * DAY)
    }

    fn time(&self, hour: Hour) -> String {
        self.city.clock.start(hour).to_string()
    }

    async fn post_counts(&self, api: &Api, span: Span) -> Value {
        api.post("records", self.docks.records_csv(span)).await.json()
    }

    async fn post_stock(&self, api: &Api, span: Span) -> Value {
        api.post("status", self.docks.status_csv(span, POLLS_AN_HOUR)).await.json()
    }

    /// The departures of each station-hour, as recorded.
    fn departures(&self, span: Span) -> Vec<f64> {
        let records = self.docks.records_csv(span);
        column(
            &csv::Reader::from_reader(records.as_bytes())
                .deserialize()
                .map(Result::unwrap)
                .collect::<Vec<_>>(),
            "departures",
        )
    }

    /// The mean departures that are forecast for each station-hour from that hour's start, in the same order.
    async fn next_hours(&self, api: &Api, span: Span, measure: &str) -> Vec<f64> {
        let mut means = Vec::new();
        for hour in span.hours() {
            let mut rows =
                api.csv(&format!("forecasts?from={}&hours=1&measure={measure}", self.time(hour))).await;
            rows.sort_by(|a, b| a["station_id"].cmp(&b["station_id"]));
            means.extend(column(&rows, "departures_mean"));
        }
        means
    }
}

fn column(rows: &[Row], name: &str) -> Vec<f64> {
    rows.iter().map(|row| row[name].parse().unwrap()).collect()
}

fn sum(values: &[f64]) -> f64 {
    values.iter().sum()
}

fn squared_error(means: &[f64], truth: &[f64]) -> f64 {
    assert_eq!(means.len(), truth.len());
    means.iter().zip(truth).map(|(mean, truth)| (mean - truth).powi(2)).sum()
}

fn codes(answer: &Value) -> Vec<&str> {
    answer["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}

async fn command(app: &TestApp, arguments: &[&str]) -> String {
    let mut command = tokio::process::Command::new(BINARY);
    succeed(
        command
            .args(arguments)
            .args(["--system", "city"])
            .env("DOCKCAST_URL", &app.url)
            .env("DOCKCAST_KEY", &app.key),
    )
    .await
}

#[tokio::test]
async fn the_stock_sharpens_forecasts_and_demand_counts_the_riders_who_are_turned_away() {
    let (town, app) = (Town::new(), TestApp::start().await);
    let blind = app.for_system("blind").create_system("America/New_York").await;
    let (before, test) = (town.days(0, 28), town.days(28, 33));
    town.post_stock(&app, before).await;
    for api in [&*app, &blind] {
        town.post_counts(api, before).await;
        api.adapt(json!({})).await;
        town.post_counts(api, test).await;
    }
    town.post_stock(&app, test).await;

    let (truth, lost) = (town.departures(test), town.docks.lost(test));
    let (trips, demand) =
        (town.next_hours(&app, test, "trips").await, town.next_hours(&app, test, "demand").await);
    let from_counts = town.next_hours(&blind, test, "trips").await;
    assert!(squared_error(&trips, &truth) < 0.95 * squared_error(&from_counts, &truth));
    assert!(trips.iter().zip(&demand).all(|(trips, demand)| trips <= demand));
    let lost_rentals: f64 = lost.iter().map(|lost| f64::from(lost[0])).sum();
    let hidden = sum(&demand) - sum(&trips);
    assert!((hidden / lost_rentals - 1.0).abs() < 0.3, "{hidden} for {lost_rentals}");

    let window = format!("from={}&to={}", town.time(test.from), town.time(test.to));
    let stations = app.csv(&format!("lost?{window}")).await;
    let true_lost = |row: &Row| f64::from(lost[row["station_id"][1..].parse::<usize>().unwrap() - 1][0]);
    let estimated = column(&stations, "lost_rentals");
    let error: f64 =
        stations.iter().zip(&estimated).map(|(row, estimated)| (estimated - true_lost(row)).abs()).sum();
    assert!(error < 0.3 * lost_rentals, "off by {error} of {lost_rentals}, with {} in all", sum(&estimated));
    assert_eq!(
        (sum(&column(&stations, "departures")), sum(&column(&stations, "hours_watched"))),
        (sum(&truth), 24.0 * 120.0)
    );
    for (by, rows) in [("day", 5), ("hour", 120)] {
        let by_time = column(&app.csv(&format!("lost?{window}&by={by}")).await, "lost_rentals");
        assert!(by_time.len() == rows && (sum(&by_time) - sum(&estimated)).abs() < 0.5);
    }
    let worst = &stations[0]["station_id"];
    assert_eq!(app.csv(&format!("lost?{window}&stations={worst}")).await, stations[..1]);
    let printed = command(&app, &["lost", "--top", "1"]).await;
    assert!(printed.contains("riders found no bike") && printed.matches("S0").count() == 1, "{printed}");

    let path = format!("stations/S001/forecast?from={}&measure=demand", town.time(test.from));
    let (answer, trips) =
        (blind.get(&path).await.json(), blind.get(&path.replace("demand", "trips")).await.json());
    assert_eq!((codes(&answer), &answer["hours"]), (vec!["demand-is-trips"], &trips["hours"]));
    assert_eq!(codes(&app.get(&path).await.json()), [""; 0]);
    blind.get("lost").await.refused(409, "no stock");
}

#[tokio::test]
async fn a_feed_keeps_forecasts_fresh_until_the_late_counts_replace_it() {
    let (town, app) = (Town::new(), TestApp::start().await);
    let (counted, late, test) = (town.days(0, 14), town.days(14, 30), town.days(30, 33));
    town.post_counts(&app, counted).await;
    app.adapt(json!({})).await;
    let (stale, truth) = (town.next_hours(&app, test, "trips").await, town.departures(test));
    let path = format!("forecasts?from={}&hours=6", town.time(test.from));
    let without_feed = app.get(&path).await.json();
    assert_eq!(codes(&without_feed), ["old-counts"]);

    let earlier = town.post_stock(&app, late).await;
    let at_start = app.get(&path).await.json();
    assert_eq!((codes(&at_start), &at_start["last_data"]), (vec!["from-feed"], &without_feed["last_data"]));
    // The poll at the test's very start is left out, since a forecast from then may use it.
    let later = town.post_stock(&app, Span::new(test.from + 1, test.to)).await;
    assert_eq!(app.get(&path).await.json()["items"], at_start["items"], "later polls are not used");
    let fresh = town.next_hours(&app, test, "trips").await;
    assert!(squared_error(&fresh, &truth) < 0.9 * squared_error(&stale, &truth));

    let app = app.restart(&[]).await;
    assert_eq!(app.get(&path).await.json()["items"], at_start["items"]);
    let counts = town.post_counts(&app, late).await;
    let replaced = app.get(&path).await.json();
    assert!(
        codes(&replaced).is_empty()
            && replaced["last_inferred"].is_null()
            && replaced["items"] != at_start["items"]
    );
    for import in [counts, later, earlier] {
        app.delete(&format!("imports/{}", import["id"])).await.ok();
    }
    assert_eq!(app.get(&path).await.json(), without_feed);
}

#[tokio::test]
async fn a_feed_alone_starts_from_a_prior_adapts_by_itself_and_scores_its_risks() {
    let (town, app) = (Town::new(), TestApp::start().await);
    app.post_json("adaptations", json!({})).await.refused(422, "no data yet");
    app.put_system(json!({ "schedule": "when-recommended" })).await.ok();
    town.post_stock(&app, Span::new(town.start, town.start + 1)).await;
    let first = app.adapt(json!({})).await["model"].take();
    assert_eq!(app.get(&format!("models/{first}")).await.json()["prior"], true);
    let risks = app.get(&format!("stock?from={}", town.time(town.start + 1))).await.json();
    assert!(codes(&risks).contains(&"prior") && risks["items"][23]["p_empty"].is_number(), "{risks}");
    app.get(&format!("models/{first}/report")).await.ok();

    let mut champion = first;
    for (from, to) in [(0, 3), (3, 21)] {
        town.post_stock(&app, town.days(from, to)).await;
        champion =
            eventually("it adapts", async || Some(app.champion().await).filter(|new| *new != champion)).await;
    }
    let test = town.days(21, 29);
    town.post_stock(&app, test).await;
    let answer = app.get(&format!("totals?from={}", town.time(test.from))).await.json();
    assert_eq!(codes(&answer), ["from-feed"]);
    let (forecast, truth) = (sum(&town.next_hours(&app, test, "trips").await), sum(&town.departures(test)));
    assert!((forecast / truth - 1.0).abs() < 0.12, "{forecast} for {truth}");

    // The last three hours' risks are scored once the feed has gone past them.
    let last = format!("select from risk_scores where to_hour >= {}", test.to - 3);
    eventually("the risks are scored", async || (app.database.execute(&last).await > 0).then_some(())).await;
    let scores = app.get("monitoring").await.json()["risks"].take();
    assert!(scores["count"].as_u64() > Some(2000) && scores["skill"].as_f64() > Some(0.4), "{scores}");
    assert!(scores["calibration"].as_f64().unwrap() < 0.08, "{scores}");
    assert!(command(&app, &["monitor"]).await.contains("chances of running empty or full"));

    let ranked = app.csv(&format!("stock?from={}&hours=4", town.time(test.from + DAY + 6))).await;
    let saved = column(&ranked, "riders_saved");
    assert!(
        saved.is_sorted_by(|a, b| a + 0.1 >= *b) && saved[0] > 1.0 && ranked[0]["bikes_to_add"] != "0",
        "{saved:?}"
    );
    let chances = async |hours: u32| {
        let mut rows = app.csv(&format!("stock?from={}&hours={hours}", town.time(test.from + 7))).await;
        rows.sort_by(|a, b| a["station_id"].cmp(&b["station_id"]));
        column(&rows, "p_empty")
    };
    let [short, long, week] = [chances(2).await, chances(9).await, chances(168).await];
    assert!((0..24).all(|station| short[station] <= long[station] && long[station] <= week[station]));
}

#[tokio::test]
async fn a_feed_that_stands_still_is_not_taken_for_a_fall_in_demand() {
    let (town, app) = (Town::new(), TestApp::start().await);
    let (moving, frozen) = (town.days(0, 15), town.days(15, 17));
    town.post_stock(&app, moving).await;
    app.adapt(json!({})).await;
    let path = format!("totals?from={}", town.time(frozen.to));
    let usual = app.total(&path, "departures_mean").await;
    let mut polls = String::from("station_id,time,bikes,docks\n");
    for (minutes, station) in
        (0..2 * 24 * 60).step_by(15).flat_map(|minutes| (1..=24).map(move |station| (minutes, station)))
    {
        let time = town.city.clock.start(frozen.from) + jiff::SignedDuration::from_mins(minutes);
        polls += &format!("S{station:03},{time},7,9\n");
    }
    app.post("status", polls).await.ok();
    assert!(codes(&app.get(&path).await.json()).contains(&"stalled-feed"));
    let total = app.total(&path, "departures_mean").await;
    assert!((total / usual - 1.0).abs() < 0.15, "{total} for {usual}");
}

#[tokio::test]
async fn a_neighbours_stations_in_the_feed_add_no_trips_and_a_few_polls_move_no_target() {
    let (town, app) = (Town::new(), TestApp::start().await);
    let counted = town.days(0, 14);
    app.post_json("gbfs", town.city.station_information()).await.ok();
    app.post(
        "stations",
        "station_id,name,lat,lon\nFAR1,Far Street,40.01,-75.2\nFAR2,Far Road,40.01,-75.19\n",
    )
    .await
    .ok();
    town.post_counts(&app, counted).await;
    town.post_stock(&app, Span::new(counted.to + WEEK, counted.to + WEEK + 5)).await;
    let target = app.adapt(json!({})).await["target"].take();
    assert_eq!(target["to"], town.city.clock.format(counted.to));

    let days = town.days(22, 25);
    let polls = town.docks.status_csv(days, POLLS_AN_HOUR);
    let own: String =
        polls.split_inclusive('\n').filter(|row| !["S001", "S002"].contains(&&row[..4])).collect();
    let (import, path) =
        (app.post("status", own).await.json(), format!("forecasts?from={}", town.time(days.to)));
    let alone = app.csv(&path).await;
    app.delete(&format!("imports/{}", import["id"])).await.ok();
    app.post("status", polls.replace("S001", "FAR1").replace("S002", "FAR2")).await.ok();
    assert_eq!(app.csv(&path).await, alone);

    let target = app.adapt(json!({ "promote": false })).await["target"].take();
    assert_eq!(
        [&target["from"], &target["to"]],
        [counted.from, days.to].map(|hour| json!(town.city.clock.format(hour))).each_ref()
    );
}

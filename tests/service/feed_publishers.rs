//! What publishers ask of a poller: pauses, keys and gzip.

use std::{
    io::Write,
    sync::Arc,
    time::{Duration, SystemTime},
};

use axum::{
    Json, Router,
    extract::{RawQuery, Request},
    http::{HeaderMap, StatusCode, header},
    middleware::{Next, from_fn},
    response::{IntoResponse, Redirect},
    routing::get,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    feeds::serve,
    support,
    support::{BINARY, Database, FeedDemo, NEW_YORK, Process, TestApp, city, eventually, refusal},
};

const QUERY_KEY: &str = "query-secret";
const HEADER_KEY: &str = "header-secret";

fn discovery(information: &str, status: &str) -> Json<Value> {
    let feeds = [("station_information", information), ("station_status", status)];
    Json(json!({ "data": { "feeds": feeds.map(|(name, url)| json!({ "name": name, "url": url })) } }))
}

fn status() -> Json<Value> {
    Json(city().station_status(city().clock.current_hour()))
}

fn gzipped(bytes: &[u8]) -> ([(header::HeaderName, &'static str); 1], Vec<u8>) {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    ([(header::CONTENT_ENCODING, "gzip")], packer.finish().unwrap())
}

/// The first line of the log that holds `text`.
async fn logged(server: &Process, text: &str) -> Value {
    let find = async || server.log().lines().find(|line| line.contains(text)).map(String::from);
    serde_json::from_str(&eventually(text, find).await).unwrap()
}

#[tokio::test]
async fn keys_go_with_every_request_to_their_origin_and_with_no_other() {
    let overheard = Arc::new(Mutex::new(Vec::new()));
    let notes = overheard.clone();
    let note = move |request: Request, next: Next| {
        notes.lock().push(format!("{} {:?}", request.uri(), request.headers()));
        next.run(request)
    };
    let other = serve(|_| {
        let information = get(Json(city().station_information()));
        Router::new().route("/information", information).route("/status", get(status())).layer(from_fn(note))
    })
    .await;
    let guard = async |request: Request, next: Next| {
        let has_key = request.uri().query().is_some_and(|query| query.contains(&format!("key={QUERY_KEY}")));
        let has_header =
            request.headers().get("x-api-key").is_some_and(|value| value == &format!("a, {HEADER_KEY}"));
        if has_key && has_header { next.run(request).await } else { StatusCode::UNAUTHORIZED.into_response() }
    };
    let own = serve(|own| {
        let listed =
            discovery(&format!("{other}/information?key={QUERY_KEY}"), &format!("{own}/moved?page=1"));
        let away = async move |RawQuery(query): RawQuery| {
            Redirect::temporary(&format!("{other}/status?{}", query.unwrap()))
        };
        Router::new()
            .route("/gbfs.json", get(listed))
            .route("/moved", get(Redirect::permanent("/away?page=2")))
            .route("/away", get(away))
            .layer(from_fn(guard))
    })
    .await;
    let (feed, header) =
        (format!("city={own}/gbfs.json?key={QUERY_KEY}"), format!("city=X-Api-Key: a, {HEADER_KEY}"));
    let app = TestApp::start().await;
    let server =
        Process::on(&app.database, &["--gbfs", &feed, "--gbfs-header", &header, "--log", "trace"]).await;
    eventually("there is stock", async || {
        (app.database.execute("select from stock_ids").await == 12).then_some(())
    })
    .await;
    let overheard = overheard.lock().join("\n");
    assert!(overheard.contains("/information") && overheard.contains("/status?page=2 "), "{overheard}");
    for text in [overheard, server.log()] {
        assert!(!text.contains(QUERY_KEY) && !text.contains(HEADER_KEY), "{text}");
    }
}

#[tokio::test]
async fn a_busy_feed_is_left_alone_for_as_long_as_it_asks() {
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_hours(24));
    let url = serve(|_| {
        let busy = |status: StatusCode, value: &str| get((status, [(header::RETRY_AFTER, value.to_owned())]));
        Router::new()
            .route("/seconds", busy(StatusCode::TOO_MANY_REQUESTS, "777"))
            .route("/date", busy(StatusCode::SERVICE_UNAVAILABLE, &tomorrow))
            .route("/broken", busy(StatusCode::INTERNAL_SERVER_ERROR, "777"))
            .route("/circle", get(Redirect::temporary("/circle")))
    })
    .await;
    let pauses = [("seconds", 777), ("date", 6 * 3600), ("broken", 15), ("circle", 15)];
    let feeds = pauses.map(|(system, _)| format!("{system}={url}/{system}")).join(" ");
    let database = Database::create().await;
    let server = Process::on(&database, &["--gbfs", &feeds]).await;
    for (system, seconds) in pauses {
        let line = logged(&server, &format!(r#""system":"{system}""#)).await;
        assert_eq!(line["message"], format!("cannot poll GBFS; trying again in {seconds} s"));
    }
}

#[tokio::test]
async fn gzip_is_read_and_the_limit_is_on_what_it_unpacks_to() {
    let url = serve(|url| {
        let packed = async |headers: HeaderMap| {
            assert_eq!(headers[header::ACCEPT_ENCODING], "gzip");
            gzipped(discovery("information", "status").to_string().as_bytes())
        };
        Router::new()
            .route("/gbfs.json", get(packed))
            .route("/information", get(gzipped(city().station_information().to_string().as_bytes())))
            .route("/status", get(Redirect::temporary(&format!("{url}/packed"))))
            .route("/packed", get(gzipped(status().to_string().as_bytes())))
            .route("/huge", get(gzipped(&vec![b' '; 65 << 20])))
    })
    .await;
    let app = TestApp::start().await;
    let server =
        Process::on(&app.database, &["--gbfs", &format!("city={url}/gbfs.json huge={url}/huge")]).await;
    assert_eq!(logged(&server, r#""system":"huge""#).await["cause"], "the document is over 64 MB");
    eventually("there is stock", async || {
        (app.database.execute("select from stock_ids").await == 12).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_manifest_is_answered_with_its_systems_as_harmless_text() {
    let dataset = |id: &str, path: &str| {
        let version =
            |version| json!({ "version": version, "url": format!("https://bikes.example/{version}/{path}") });
        json!({ "system_id": id, "versions": [version("2.3"), version("3.0")] })
    };
    let datasets = [dataset("north", "n.json"), dataset("south\u{1b}", &format!("s.json?key={QUERY_KEY}"))];
    let url =
        serve(|_| Router::new().route("/", get(Json(json!({ "data": { "datasets": datasets } }))))).await;
    let (database, url) = (Database::create().await, format!("{url}/?key={QUERY_KEY}"));
    let said = refusal(&mut FeedDemo::command(&database, &["--gbfs", &url])).await;
    let systems = "\n  north: https://bikes.example/3.0/n.json\n  south : https://bikes.example/3.0/s.json?key=[hidden]\n";
    assert!(said.ends_with(systems), "{said}");
}

#[tokio::test]
async fn open_meteo_gets_its_key_and_a_feeds_position_and_its_reason_is_shown() {
    let complain = async |RawQuery(query): RawQuery| {
        let reason = format!("Cannot serve {}", query.unwrap());
        (StatusCode::BAD_REQUEST, Json(json!({ "error": true, "reason": reason })))
    };
    let (url, app) =
        (serve(|_| Router::new().route("/v1/forecast", get(complain))).await, TestApp::start().await);
    app.post("gbfs", city().station_information().to_string()).await.ok();
    let url = format!("{url}/v1/forecast");
    let flags = ["--poll-weather", " city ,", "--open-meteo-url", &url, "--open-meteo-key", QUERY_KEY];
    let server = Process::on(&app.database, &flags).await;
    let line = logged(&server, "cannot poll Open-Meteo").await;
    let cause = line["cause"].as_str().unwrap();
    assert!(
        cause.starts_with("the answer is 400 Bad Request: Cannot serve latitude=39.95&longitude=-75."),
        "{cause}"
    );
    assert!(cause.ends_with("&apikey=[hidden]") && !server.log().contains(QUERY_KEY), "{cause}");
}

#[tokio::test]
async fn blank_settings_are_unset_and_wrong_ones_are_not_quoted() {
    let database = Database::create().await;
    let command = || {
        let mut command = support::serve(BINARY);
        command.env("DATABASE_URL", &database.url);
        command
    };
    for blank in ["", "  "] {
        let names = [
            "GBFS",
            "GBFS_HEADER",
            "POLL_WEATHER",
            "OPEN_METEO_KEY",
            "OPEN_METEO_URL",
            "CORS_ORIGINS",
            "TILES",
        ];
        let server =
            Process::start(command().envs(names.map(|name| (format!("DOCKCAST_{name}"), blank)))).await;
        server.create_system(NEW_YORK).await;
        assert!(!server.log().contains("Open-Meteo") && !server.log().contains("WARN"), "{}", server.log());
        server.stop().await;
    }
    let feed = "city=http://127.0.0.1:0/gbfs.json";
    for (flags, expected) in [
        (&["--gbfs", &format!("http://127.0.0.1:0/?key={QUERY_KEY}")][..], "SYSTEM=DISCOVERY_URL"),
        (&["--gbfs", &format!("city=gbfs.json?key={QUERY_KEY}")], "an http or https URL"),
        (&["--gbfs", feed, "--gbfs-header", &format!("city={QUERY_KEY}")], "NAME: VALUE"),
        (&["--gbfs", feed, "--gbfs-header", &format!("town=Key: {QUERY_KEY}")], "for no system"),
    ] {
        let said = refusal(command().args(flags)).await;
        assert!(said.contains(expected) && !said.contains(QUERY_KEY), "{said}");
    }
}

//! Times each feature through the API and the command line, against the release binary, on a simulated city.
//!
//! `cargo bench --bench service -- [--stations 2200] [--years 0]`. Memory is read from Linux's `/proc`.

mod feed;
mod files;
mod harness;

use std::time::Instant;

use clap::Parser;
use dockcast::{server::embedded::Embedded, simulate::City};
use dockcast_domain::time::{Span, WEEK};
use harness::{Service, median, report};
use reqwest::Method;

/// The default source grows to nine weeks where they are stored, which would hide what storage itself costs.
const SAME_SOURCE: &str = r#"{"source": {"from": "2024-05-01", "to": "2024-06-01"}}"#;

#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 2200)]
    stations: usize,
    /// Years of earlier records to store besides the two months
    #[arg(long, default_value_t = 0)]
    years: i32,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main]
async fn main() {
    let options = Options::parse();
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let database = Embedded::start(folder.path()).await.unwrap();
    let (last_year, url) = (City::new(options.stations, 11), database.url("postgres"));
    let city = last_year.drifted();
    let may = |year| {
        let [from, to] = [5, 6].map(|month| city.clock.midnight(jiff::civil::date(year, month, 1)));
        Span::new(from, to)
    };
    let (source, target) = (may(2024), may(2025));

    let mut service = Service::start(&url).await;
    service.call(Method::PUT, "", r#"{"timezone": "America/New_York"}"#).await;
    for week in (target.from - options.years * 52 * WEEK..target.from).step_by(WEEK as usize) {
        let week = Span::new(week, week + WEEK);
        if week.intersect(source).is_empty() {
            service.call(Method::POST, "records", last_year.records_csv(week)).await;
        }
    }
    service.call(Method::POST, "trips", files::trips_zip(&last_year, source).0).await;
    service.call(Method::POST, "gbfs", city.station_information().to_string()).await;

    let (file, trips) = files::trips_zip(&city, target);
    println!("{} stations; {trips} trips in a zip of {} MB", options.stations, file.len() >> 20);
    service = service.restart().await;
    let import =
        service.heavy("import a month of trips", service.json(Method::POST, "trips", file.clone())).await;
    service = service.restart().await;
    service.heavy("first adaptation", service.job("adaptations", SAME_SOURCE)).await;

    service = service.restart().await;
    report("restart until ready", service.startup, "");
    let started = Instant::now();
    service.call(Method::GET, "stations/S001/forecast", "").await;
    report("first forecast after it", started.elapsed(), "");
    service.beside_forecasts("adaptation with a contest", service.job("adaptations", SAME_SOURCE)).await;
    let again =
        service.beside_forecasts("import the month again", service.json(Method::POST, "trips", file)).await;
    service
        .heavy("undo the repeat", service.call(Method::DELETE, &format!("imports/{}", again["id"]), ""))
        .await;

    live_hours(&service, &city, target.to).await;
    reads(&service).await;
    let day = files::records_json(&city, Span::new(target.to + 10, target.to + 34));
    service.heavy("a day of records as JSON", service.call(Method::POST, "records", day)).await;
    service.heavy("adaptation with the default source", service.job("adaptations", "")).await;
    service.heavy("evaluate one method", service.job("evaluations", r#"{"methods": ["gen-rotda"]}"#)).await;
    service.heavy("evaluate nine methods", service.job("evaluations", "")).await;
    service
        .heavy("undo the month", service.call(Method::DELETE, &format!("imports/{}", import["id"]), ""))
        .await;
    feed::run(service, &city, target, options.stations).await;
}

/// From the start of an hour's upload to the end of the forecast that uses it.
async fn live_hours(service: &Service, city: &City, first: i32) {
    service.call(Method::GET, "forecasts", "").await;
    for (offset, format) in [(0, "csv"), (5, "json")] {
        let mut times = Vec::new();
        for hour in first + offset..first + offset + 5 {
            let (records, started) = (city.records_csv(Span::new(hour, hour + 1)), Instant::now());
            service.call(Method::POST, "records", records).await;
            service.call(Method::GET, &format!("forecasts?format={format}&limit=50000"), "").await;
            times.push(started.elapsed());
        }
        report(&format!("a new hour, then all stations as {format}"), median(times), "");
    }
}

async fn reads(service: &Service) {
    service
        .read_each(&[
            "forecasts?hours=168&format=csv",
            "totals?hours=168",
            "stations",
            "records?from=2025-05-01&format=csv",
            "records?from=2025-05-01",
            "coverage",
            "coverage/stations",
            "history?stations=S001",
            "pattern?stations=S001",
            "monitoring",
            "outlook",
            "outlook?stations=S001",
            "months",
            "months?stations=S001",
        ])
        .await;
    for arguments in ["forecast S001", "forecast", "forecast --format csv", "outlook", "coverage"] {
        report(&format!("dockcast {arguments}"), service.command(arguments).await, "");
    }
}

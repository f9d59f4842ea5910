//! The features that rest on a feed of stock.

use std::{io::Write, time::Instant};

use dockcast::simulate::{City, Docks};
use dockcast_domain::time::{DAY, Span};
use flate2::{Compression, write::GzEncoder};
use jiff::SignedDuration;
use reqwest::Method;

use super::harness::{Service, median, report};

/// A month is sent with about this many rows at most, so a larger city has rarer polls.
const STATUS_ROWS: usize = 35_000_000;

/// The system has no counts of `month` yet.
pub async fn run(service: Service, city: &City, month: Span, stations: usize) {
    let docks = city.docks(Span::new(month.from, month.to + DAY));
    for day in days(month) {
        service.call(Method::POST, "records", docks.records_csv(day)).await;
    }
    let polls_an_hour = (STATUS_ROWS / stations / month.len()).clamp(2, 12) as u32;
    let (file, rows) =
        (status_gzip(&docks, month, polls_an_hour), stations * month.len() * polls_an_hour as usize);
    println!("{rows} rows of status in a gzip of {} MB", file.len() >> 20);
    let mut service = service.restart().await;
    let import = service.heavy("import a month of status", service.json(Method::POST, "status", file)).await;
    service = service.restart().await;
    let windows = r#"{"source": {"from": "2024-05-01", "to": "2024-06-01"}, "target": {"from": "2025-05-04", "to": "2025-06-01"}}"#;
    service.heavy("adaptation with a feed and a contest", service.job("adaptations", windows)).await;
    service = service.restart().await;
    let start = city.clock.start(month.to);
    service
        .heavy("first risks after a restart", service.call(Method::GET, &format!("stock?from={start}"), ""))
        .await;

    let (mut polls, mut both) = (Vec::new(), Vec::new());
    for minute in 1..=30 {
        let at = start + SignedDuration::from_mins(minute);
        let (status, started) = (docks.station_status(at).to_string(), Instant::now());
        service.call(Method::POST, "gbfs", status).await;
        polls.push(started.elapsed());
        service.call(Method::GET, &format!("stock?from={at}&limit=50000"), "").await;
        both.push(started.elapsed());
    }
    report("a poll", median(polls), "");
    report("a poll, then all stations' risks", median(both), "");
    service
        .read_each(&[
            "forecasts?from=2025-06-01&measure=demand&format=csv",
            "stations/S001/stock?from=2025-06-01",
            "lost",
            "lost?from=2025-05-01&by=day",
            "status?from=2025-05-30&to=2025-05-31&format=csv",
        ])
        .await;
    for arguments in ["stock", "lost"] {
        report(&format!("dockcast {arguments}"), service.command(arguments).await, "");
    }
    service
        .heavy(
            "undo the month of status",
            service.call(Method::DELETE, &format!("imports/{}", import["id"]), ""),
        )
        .await;
}

fn days(month: Span) -> impl Iterator<Item = Span> {
    month.hours().step_by(DAY as usize).map(|from| Span::new(from, from + DAY))
}

fn status_gzip(docks: &Docks, month: Span, polls_an_hour: u32) -> Vec<u8> {
    let mut file = GzEncoder::new(Vec::new(), Compression::fast());
    for day in days(month) {
        let text = docks.status_csv(day, polls_an_hour);
        let rows = if day.from == month.from { &text } else { text.split_once('\n').unwrap().1 };
        file.write_all(rows.as_bytes()).unwrap();
    }
    file.finish().unwrap()
}

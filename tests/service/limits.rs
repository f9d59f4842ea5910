use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::{Answer, Api, PATIENCE, TestApp, Trip, eventually, load_two_years, trips_csv};

async fn send(api: &Api, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(api.url.trim_start_matches("http://")).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

/// The head of a request with a body of `length` bytes, without the empty line that ends it.
fn head(api: &Api, resource: &str, length: u64) -> String {
    let headers = format!("Host: test\r\nAuthorization: Bearer {}\r\nContent-Length: {length}", api.key);
    format!("POST /v1/systems/city/{resource} HTTP/1.1\r\n{headers}\r\n")
}

/// Announces a body, and sends none of it.
async fn announce(api: &Api, resource: &str, length: u64) -> TcpStream {
    send(api, &(head(api, resource, length) + "\r\n")).await
}

/// All that the server says before it hangs up.
async fn last_words(mut stream: impl AsyncReadExt + Unpin) -> String {
    let mut bytes = Vec::new();
    let _ = tokio::time::timeout(PATIENCE, stream.read_to_end(&mut bytes)).await.expect("it hangs up");
    String::from_utf8_lossy(&bytes).into()
}

async fn until_busy(cause: &str, mut ask: impl AsyncFnMut() -> Answer) {
    let answer =
        eventually("it is busy", async || Some(ask().await).filter(|answer| answer.status == 429)).await;
    answer.refused(429, cause);
    assert_eq!(answer.headers["retry-after"], "5");
}

/// An upload that has its place: the server asks for the body only once it has admitted the request.
async fn admitted(api: &Api, length: u64) -> TcpStream {
    let mut stream = send(api, &(head(api, "trips", length) + "Expect: 100-continue\r\n\r\n")).await;
    let mut status = [0; 12];
    stream.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 100");
    stream
}

#[tokio::test]
async fn too_many_requests_get_429_until_some_end_and_probes_still_pass() {
    let app = TestApp::with_flags(&["--max-requests", "2"]).await;
    let held = [admitted(&app, 10).await, admitted(&app, 10).await];
    until_busy("too many requests", async || app.get("/v1/me").await).await;
    app.get("/readyz").await.ok();
    drop(held);
    eventually("there is room", async || (app.get("/v1/me").await.status == 200).then_some(())).await;
}

#[tokio::test]
async fn too_many_uploads_or_jobs_get_429_and_reads_go_on() {
    let app = TestApp::with_flags(&["--role", "api", "--max-uploads", "1", "--max-queued-jobs", "3"]).await;
    load_two_years(&app).await;
    let _held = admitted(&app, 10).await;
    until_busy("too many uploads", async || app.post("calendar", "date\n2025-07-04\n").await).await;

    let answers = join_all((0..8).map(|_| app.post("adaptations", ""))).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 202).count(), 3);
    until_busy("3 unfinished jobs", async || app.post("adaptations", "").await).await;
    app.post(&format!("/v1/jobs/{}/cancel", app.items("/v1/jobs").await[0]["id"]), "").await.ok();
    app.post("adaptations", "").await.ok();
}

#[tokio::test]
async fn slow_and_oversized_requests_are_cut_off() {
    let app = TestApp::start().await.restart(&["--client-timeout-seconds", "1"]).await;
    let (dripping, mut drip) = announce(&app, "trips", 100_000).await.into_split();
    tokio::spawn(async move {
        while drip.write_all(b"x").await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        }
    });
    assert!(last_words(dripping).await.starts_with("HTTP/1.1 408"));
    let cases = [
        (announce(&app, "trips", 10).await, "HTTP/1.1 408"),
        (announce(&app, "adaptations", 10).await, "HTTP/1.1 408"),
        (announce(&app, "trips", 1 << 40).await, "HTTP/1.1 413"),
        (announce(&app, "adaptations", 1 << 20).await, "HTTP/1.1 413"),
        (send(&app, "GET /healthz HTTP/1.1\r\nHost").await, ""),
    ];
    for (stream, status) in cases {
        let answer = last_words(stream).await;
        assert!(answer.starts_with(status) && answer.is_empty() == status.is_empty(), "{answer}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_client_that_never_reads_is_dropped() {
    let app = TestApp::start().await.restart(&["--client-timeout-seconds", "1"]).await;
    // More than the buffers of both ends hold.
    let mut stream = send(&app, &"GET /assets/plotly.min.js HTTP/1.1\r\nHost: test\r\n\r\n".repeat(20)).await;
    eventually("the connection is reset", async || stream.write_all(b"\r\n").await.err()).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn large_uploads_wait_on_disk_and_leave_nothing_behind() {
    use crate::support::{BINARY, Database, NEW_YORK, Process, serve};
    const MEGABYTES_EACH: usize = 40;
    let (database, spool) = (Database::create().await, tempfile::tempdir().unwrap());
    let server =
        Process::start(serve(BINARY).env("DATABASE_URL", &database.url).env("TMPDIR", spool.path())).await;
    server.create_system(NEW_YORK).await;
    let peak_megabytes = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap()
            >> 10
    };
    let (before, megabyte, mut uploads) = (peak_megabytes(), vec![b'x'; 1 << 20], Vec::new());
    for _ in 0..6 {
        let mut upload = admitted(&server, 100 << 20).await;
        for _ in 0..MEGABYTES_EACH {
            upload.write_all(&megabyte).await.unwrap();
        }
        uploads.push(upload);
    }
    let grown = peak_megabytes() - before;
    assert!(grown < uploads.len() * MEGABYTES_EACH / 3, "it grew by {grown} MB");
    let spooled = || spool.path().read_dir().unwrap().count();
    assert_eq!(spooled(), uploads.len());
    drop(uploads);
    eventually("the files are gone", async || (spooled() == 0).then_some(())).await;
}

#[tokio::test]
async fn the_defaults_let_dashboards_and_a_bulk_client_work_at_once() {
    let app = TestApp::start().await;
    load_two_years(&app).await;
    app.adapt(json!({})).await;
    let bulk = app.for_system("bulk").create_system(crate::support::NEW_YORK).await;
    let views = ["forecasts", "stations", "stock", "totals", "history", "coverage", "monitoring", "/v1/jobs"];
    let reads = join_all(views.iter().cycle().take(96).map(|view| app.get(view)));
    let uploads = join_all((1..=31).map(|day| bulk.post("trips", trips_csv(&Trip::on_days(day..=day, 48)))));
    let (reads, uploads) = tokio::join!(reads, uploads);
    for answer in reads.iter().chain(&uploads) {
        answer.ok();
    }
}

#[tokio::test]
async fn answers_are_paged_tagged_and_compressed_on_request() {
    let app = TestApp::start().await;
    load_two_years(&app).await;
    app.adapt(json!({})).await;
    for listing in ["forecasts", "stations", "imports", "/v1/audit"] {
        let (mut items, mut after) = (Vec::new(), json!(0));
        while !after.is_null() {
            let mut page = app.get(&format!("{listing}?limit=2&after={after}")).await.json();
            assert!(page["items"].as_array().unwrap().len() <= 2);
            items.append(page["items"].as_array_mut().unwrap());
            after = page["next"].take();
        }
        assert_eq!(items, app.items(listing).await, "{listing}");
    }
    let plain = app.get("forecasts").await;
    let with =
        |name: &str, value: &str| Answer::to(app.request(Method::GET, "forecasts").header(name, value));
    assert_eq!(with("If-None-Match", plain.headers["etag"].to_str().unwrap()).await.status, 304);
    let packed = with("Accept-Encoding", "gzip").await.bytes;
    assert_eq!(std::io::read_to_string(flate2::read::GzDecoder::new(&packed[..])).unwrap(), plain.text());
}

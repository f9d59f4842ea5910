//! A server process, and the ways to time it.

use std::{
    fs,
    process::Stdio,
    time::{Duration, Instant},
};

use bytes::Bytes;
use reqwest::{Body, Method};
use serde_json::Value;
use tokio::process::{Child, Command};

const KEY: &str = "the-key-of-the-benchmark";

pub struct Service {
    process: Child,
    database: String,
    url: String,
    http: reqwest::Client,
    pub startup: Duration,
}

pub fn report(what: &str, time: Duration, detail: &str) {
    println!("{what:44} {:9.1} ms  {detail}", time.as_secs_f64() * 1e3);
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn dockcast() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dockcast"));
    command.env("DOCKCAST_OPERATOR_KEY", KEY).stdout(Stdio::null()).kill_on_drop(true);
    command
}

impl Service {
    pub async fn start(database: &str) -> Self {
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let (http, url) = (dockcast::http::client().no_proxy().build().unwrap(), format!("http://{address}"));
        let started = Instant::now();
        let mut process = dockcast()
            .args(["serve", "--listen", &address, "--database-url", database, "--log", "warn"])
            .spawn()
            .unwrap();
        while !http.get(format!("{url}/readyz")).send().await.is_ok_and(|answer| answer.status().is_success())
        {
            assert!(process.try_wait().unwrap().is_none(), "the server did not start");
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Self { process, database: database.into(), url, http, startup: started.elapsed() }
    }

    pub async fn restart(mut self) -> Self {
        self.process.kill().await.unwrap();
        Self::start(&self.database).await
    }

    /// A path without a leading slash is under the system's.
    pub async fn call(&self, method: Method, path: &str, body: impl Into<Body>) -> Bytes {
        let path = if path.starts_with('/') { path.into() } else { format!("/v1/systems/bench/{path}") };
        let request = self.http.request(method, format!("{}{}", self.url, path.trim_end_matches('/')));
        let answer = request.bearer_auth(KEY).body(body).send().await.unwrap();
        let (status, bytes) = (answer.status(), answer.bytes().await.unwrap());
        assert!(status.is_success(), "{path}: {}", String::from_utf8_lossy(&bytes));
        bytes
    }

    pub async fn json(&self, method: Method, path: &str, body: impl Into<Body>) -> Value {
        serde_json::from_slice(&self.call(method, path, body).await).unwrap()
    }

    pub async fn job(&self, path: &str, request: &'static str) {
        let mut job = self.json(Method::POST, path, request).await;
        while job["state"] != "succeeded" {
            assert!(job["error"].is_null(), "{job}");
            tokio::time::sleep(Duration::from_millis(20)).await;
            job = self.json(Method::GET, &format!("/v1/jobs/{}", job["id"]), "").await;
        }
    }

    /// Each is timed once, as nothing of it is in memory yet.
    pub async fn read_each(&self, paths: &[&str]) {
        for path in paths {
            let started = Instant::now();
            let bytes = self.call(Method::GET, path, "").await.len();
            report(&format!("GET {path}"), started.elapsed(), &format!("{} kB", bytes >> 10));
        }
    }

    pub async fn command(&self, arguments: &str) -> Duration {
        let started = Instant::now();
        assert!(
            dockcast()
                .args(arguments.split(' '))
                .args(["--url", &self.url])
                .status()
                .await
                .unwrap()
                .success()
        );
        started.elapsed()
    }

    /// Reports the work's time, and the server's peak memory during it.
    pub async fn heavy<T>(&self, what: &str, work: impl Future<Output = T>) -> T {
        const RESET_PEAK: &str = "5";
        let process = format!("/proc/{}", self.process.id().unwrap());
        let _ = fs::write(format!("{process}/clear_refs"), RESET_PEAK);
        let (started, outcome) = (Instant::now(), work.await);
        let status = fs::read_to_string(format!("{process}/status")).unwrap_or_default();
        let peak = status
            .split("VmHWM:")
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next()?.parse::<u64>().ok());
        report(
            what,
            started.elapsed(),
            &peak.map(|kilobytes| format!("peak {} MB", kilobytes >> 10)).unwrap_or_default(),
        );
        outcome
    }

    /// As `heavy`, while one station's forecast is asked for every 2 ms.
    pub async fn beside_forecasts<T>(&self, what: &str, work: impl Future<Output = T>) -> T {
        let mut times = Vec::new();
        let ask = async {
            loop {
                let started = Instant::now();
                self.call(Method::GET, &format!("stations/S{:03}/forecast", times.len() % 50 + 1), "").await;
                times.push(started.elapsed());
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        let outcome = tokio::select! {
            outcome = self.heavy(what, work) => outcome,
            () = ask => unreachable!(),
        };
        times.sort();
        report(
            "  one station's forecast meanwhile, p99",
            times[times.len() * 99 / 100],
            &format!("{} requests", times.len()),
        );
        outcome
    }
}

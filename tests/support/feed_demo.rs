//! `dockcast demo --gbfs` as a process, and a feed that replays polls to it.

use std::{process::Stdio, sync::Arc};

use axum::{Json, Router, routing::get};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use super::{Api, BINARY, Database, PATIENCE, eventually};

/// A feed on loopback, which shows one poll until it is given the next.
pub struct Replay {
    /// The address of its `gbfs.json`.
    pub url: String,
    status: Arc<Mutex<Value>>,
}

impl Replay {
    /// `about` is the `data` of its `system_information`.
    pub async fn start(about: Value, information: Value, first_poll: Value) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let replay = Self { url: format!("{origin}/gbfs.json"), status: Default::default() };
        replay.show(first_poll);
        let feeds = ["system_information", "station_information", "station_status"]
            .map(|name| json!({ "name": name, "url": format!("{origin}/{name}") }));
        let status = replay.status.clone();
        let routes = Router::new()
            .route("/gbfs.json", get(Json(json!({ "data": { "feeds": feeds } }))))
            .route("/system_information", get(Json(json!({ "data": about }))))
            .route("/station_information", get(Json(information)))
            .route("/station_status", get(async move || Json(status.lock().clone())));
        tokio::spawn(axum::serve(listener, routes).into_future());
        replay
    }

    pub fn show(&self, mut poll: Value) {
        poll["ttl"] = 0.into();
        *self.status.lock() = poll;
    }
}

/// It derefs to a client with the key and the system of the link that it printed. Dropping it kills it.
pub struct FeedDemo {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    api: Api,
}

impl FeedDemo {
    /// The command, untouched by the settings of whoever runs the tests.
    pub fn command(database: &Database, flags: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(["demo", "--listen", "127.0.0.1:0"]).args(flags).kill_on_drop(true);
        command.env_clear().env("DATABASE_URL", &database.url);
        command
    }

    /// Returns once it has printed its link.
    pub async fn start(database: &Database, flags: &[&str]) -> Self {
        let mut child = Self::command(database, flags).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut demo = Self { child, lines, api: Api::new("", "") };
        let link = demo.prints("Dashboard: ").await;
        let (url, fragment) = link.split_once("/#key=").unwrap();
        let (key, system) = fragment.split_once("&system=").unwrap();
        demo.api = Api::new(url, key).for_system(system);
        demo
    }

    /// Waits for the next line that starts with `start`, and returns the rest of it.
    pub async fn prints(&mut self, start: &str) -> String {
        loop {
            let line = tokio::time::timeout(PATIENCE, self.lines.next_line()).await.unwrap().unwrap();
            if let Some(rest) =
                line.unwrap_or_else(|| panic!("it did not print {start:?}")).strip_prefix(start)
            {
                return rest.into();
            }
        }
    }

    pub async fn stop(mut self) {
        let pid = nix::unistd::Pid::from_raw(self.child.id().unwrap() as i32);
        nix::sys::signal::kill(pid, nix::sys::signal::SIGINT).unwrap();
        assert!(self.child.wait().await.unwrap().success());
    }
}

impl std::ops::Deref for FeedDemo {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

/// Waits until the history of stock has every station of a `station_status` document, as it shows them.
pub async fn has_stock_of(api: &Api, poll: &Value) {
    let shown = |station: &Value| {
        ["station_id", "num_bikes_available", "num_docks_available"].map(|name| station[name].clone())
    };
    let time = jiff::Timestamp::from_second(poll["last_updated"].as_i64().unwrap()).unwrap();
    eventually("the poll is stored", async || {
        let mut rows = api.items("status").await;
        rows.retain(|row| row["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap() == time);
        let stored: Vec<_> =
            rows.iter().map(|row| ["station_id", "bikes", "docks"].map(|name| row[name].clone())).collect();
        poll["data"]["stations"]
            .as_array()
            .unwrap()
            .iter()
            .all(|station| stored.contains(&shown(station)))
            .then_some(())
    })
    .await;
}

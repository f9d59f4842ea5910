//! A server in a process of its own, which a test can kill, stall, and overhear.

use std::{ffi::OsStr, path::Path, process::Stdio, sync::Arc, time::Duration};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    sync::broadcast,
};

use super::{Api, Database, OPERATOR_KEY, PATIENCE};

pub const BINARY: &str = env!("CARGO_BIN_EXE_dockcast");

/// It derefs to an operator's client. Dropping it kills it.
pub struct Process {
    child: Child,
    api: Api,
    log: Arc<Mutex<String>>,
    unread: broadcast::Receiver<String>,
}

/// `dockcast serve`, untouched by the settings of whoever runs the tests.
pub fn serve(binary: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(binary);
    command.args(["serve", "--listen", "127.0.0.1:0"]).kill_on_drop(true).env_clear().envs([
        ("PATH", env!("PATH")),
        ("DOCKCAST_OPERATOR_KEY", OPERATOR_KEY),
        ("DOCKCAST_LOG", "info,dockcast=debug"),
        ("DOCKCAST_LOG_FORMAT", "json"),
    ]);
    command
}

/// What a server says when it refuses to start.
pub async fn refusal(command: &mut Command) -> String {
    let output = tokio::time::timeout(PATIENCE, command.output()).await.expect("it started").unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

impl Process {
    pub async fn on(database: &Database, flags: &[&str]) -> Self {
        Self::start(serve(BINARY).env("DATABASE_URL", &database.url).args(flags)).await
    }

    pub async fn embedded(data_dir: &Path) -> Self {
        Self::start(serve(BINARY).arg("--data-dir").arg(data_dir)).await
    }

    pub async fn start(command: &mut Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let ((sender, unread), log) = (broadcast::channel(4096), Arc::<Mutex<String>>::default());
        let (written, from_the_start) = (log.clone(), sender.subscribe());
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                written.lock().extend([&line, "\n"]);
                let _ = sender.send(line);
            }
        });
        let mut process = Self { child, api: Api::new("", OPERATOR_KEY), log, unread };
        let line: Value = serde_json::from_str(&process.logs("listening on ").await).unwrap();
        process.api.url = line["message"].as_str().unwrap().replace("listening on ", "");
        // A worker may take up a job before that line is written.
        process.unread = from_the_start;
        process
    }

    /// Waits for the next line of the log that holds `text`.
    pub async fn logs(&mut self, text: &str) -> String {
        let next = async {
            loop {
                match self.unread.recv().await {
                    Ok(line) if line.contains(text) => return Some(line),
                    Err(broadcast::error::RecvError::Closed) => return None,
                    _ => {}
                }
            }
        };
        let line = tokio::time::timeout(PATIENCE, next).await.ok().flatten();
        line.unwrap_or_else(|| panic!("it did not log {text:?}:\n{}", self.log()))
    }

    pub async fn reaches_stage(&mut self, stage: &str) {
        self.logs(&format!(r#""stage":"{stage}""#)).await;
    }

    pub fn log(&self) -> String {
        self.log.lock().clone()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap() as i32)
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    /// `kill -9`, after `delay`.
    pub async fn kill_after(mut self, delay: Duration) {
        tokio::time::sleep(delay).await;
        self.child.kill().await.unwrap();
    }

    pub async fn kill(self) {
        self.kill_after(Duration::ZERO).await;
    }

    pub async fn stop(mut self) {
        self.signal(Signal::SIGTERM);
        assert!(self.child.wait().await.unwrap().success(), "{}", self.log());
    }
}

impl std::ops::Deref for Process {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

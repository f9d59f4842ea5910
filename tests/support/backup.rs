//! The commands that reach a database without a server.

use std::{path::Path, process::Output};

use tokio::process::Command;

use super::{BINARY, Database};

/// Where a command finds its database.
#[derive(Clone, Copy)]
pub enum On<'a> {
    Embedded(&'a Path),
    Own(&'a Database),
}

impl On<'_> {
    async fn output(self, action: &str, file: &Path, flags: &[&str]) -> Output {
        let mut command = Command::new(BINARY);
        command.env_clear().env("PATH", env!("PATH")).arg(action).arg(file).args(flags);
        match self {
            Self::Embedded(folder) => command.arg("--data-dir").arg(folder),
            Self::Own(database) => command.env("DATABASE_URL", &database.url),
        };
        command.output().await.unwrap()
    }

    pub async fn run(self, action: &str, file: &Path, flags: &[&str]) {
        let output = self.output(action, file, flags).await;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub async fn refuses(self, action: &str, file: &Path, flags: &[&str], cause: &str) {
        let output = self.output(action, file, flags).await;
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(cause), "{said:?} does not mention {cause:?}");
    }
}

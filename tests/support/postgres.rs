//! PostgreSQL's own programs.

use std::path::{Path, PathBuf};

use dockcast::server::embedded::Embedded;
use tokio::process::Command;

/// A folder that the database's user can reach, also when the tests run as root.
pub fn data_folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/tmp").unwrap()
}

/// The folder of the programs that last ran the embedded database under `data_dir`.
pub fn programs(data_dir: &Path) -> PathBuf {
    let command = std::fs::read_to_string(data_dir.join("postgres/data/postmaster.opts")).unwrap();
    Path::new(command.split(" \"").next().unwrap()).parent().unwrap().into()
}

/// A database that one test has to itself.
pub async fn own_cluster() -> (tempfile::TempDir, Embedded) {
    let folder = data_folder();
    let server = Embedded::start(folder.path()).await.unwrap();
    (folder, server)
}

/// Runs a client program on the embedded database under `data_dir`, as the manual does.
pub async fn run_client(data_dir: &Path, program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(programs(data_dir).join(program));
    command.env_clear().env("PGHOST", data_dir.join("postgres")).env("PGUSER", "dockcast");
    succeed(command.args(["--dbname", "postgres"]).args(arguments)).await
}

pub async fn succeed(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

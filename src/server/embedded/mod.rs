//! The embedded database: a real PostgreSQL in a private folder, on a Unix socket, with fsync on.

mod binaries;

use std::{
    fs,
    fs::{File, Permissions},
    io::{BufRead, BufReader},
    os::unix::{
        fs::{PermissionsExt, chown},
        net::UnixStream,
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
pub use binaries::Sources;
use nix::unistd::{User, geteuid};
use sqlx::postgres::PgConnectOptions;
use tempfile::TempDir;

const SUPERUSER: &str = "dockcast";
const DATA: &str = "postgres/data";
const SOCKET: &str = ".s.PGSQL.5432";
/// The longest path of a Unix socket on macOS; Linux allows four bytes more.
const MAX_SOCKET_PATH: usize = 103;

const SUPERVISOR: &str = include_str!("supervisor.sh");

/// A running server. Dropping it shuts the server down.
pub struct Embedded {
    supervisor: Child,
    sockets: PathBuf,
    /// Holds the sockets where the data folder cannot.
    _short_folder: Option<TempDir>,
}

/// A cluster's folder, with the programs and the user to run it.
struct Cluster {
    data: PathBuf,
    bin: PathBuf,
    /// Set when this process is root, as which PostgreSQL will not run.
    user: Option<User>,
}

impl Embedded {
    /// Starts the database under `data_dir`, creating it the first time.
    pub async fn start(data_dir: &Path) -> Result<Self> {
        Self::start_from(data_dir, Sources::default()).await
    }

    pub async fn start_from(data_dir: &Path, sources: Sources) -> Result<Self> {
        fs::create_dir_all(data_dir).with_context(|| format!("cannot create {}", data_dir.display()))?;
        let data_dir = data_dir.canonicalize()?;
        let data = data_dir.join(DATA);
        let version =
            fs::read_to_string(data.join("PG_VERSION")).ok().and_then(|text| text.trim().parse().ok());
        let bin = sources.find_or_download(&data_dir, version).await?;
        let cluster = Cluster { data, bin, user: unprivileged_user()? };
        tokio::task::spawn_blocking(move || cluster.start(&data_dir)).await?
    }

    pub fn exists(data_dir: &Path) -> bool {
        data_dir.join(DATA).exists()
    }

    /// How to reach the database under `data_dir`, if another process is running it.
    pub fn running(data_dir: &Path) -> Option<PgConnectOptions> {
        live_sockets(&data_dir.canonicalize().ok()?.join(DATA)).as_deref().map(options)
    }

    pub fn options(&self) -> PgConnectOptions {
        options(&self.sockets)
    }

    /// The same as `options`, for another process.
    pub fn url(&self, database: &str) -> String {
        format!("postgres://{SUPERUSER}@localhost/{database}?host={}", self.sockets.display())
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        // Waiting closes the supervisor's standard input first.
        let _ = self.supervisor.wait();
    }
}

impl Cluster {
    fn start(&self, data_dir: &Path) -> Result<Embedded> {
        let lock = lock(data_dir)?;
        let home = data_dir.join("postgres");
        self.private_folder(&home)?;
        if let Some(user) = &self.user {
            let mode = fs::metadata(data_dir)?.permissions().mode();
            fs::set_permissions(data_dir, Permissions::from_mode(mode | 0o011))?;
            ensure!(
                self.command("test").arg("-w").arg(&home).status()?.success(),
                "as root, the database runs as {}, who may not enter {}; choose a --data-dir such as /var/lib/dockcast",
                user.name,
                data_dir.display()
            );
        }
        if !self.data.exists() {
            self.initialise(&home)?;
        }
        self.clear_last_run()?;
        let short_folder = self.short_folder(&home)?;
        let sockets = short_folder.as_ref().map_or(home, |folder| folder.path().into());
        let mut supervisor = self.command("sh");
        supervisor.args(["-c", SUPERVISOR]).env("PG_CTL", self.bin.join("pg_ctl")).env("SOCKETS", &sockets);
        // It holds the lock until the server has stopped. In a group of its own, Ctrl-C does not reach it.
        supervisor.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(lock).process_group(0);
        let mut embedded = Embedded { supervisor: supervisor.spawn()?, sockets, _short_folder: short_folder };
        let output = embedded.supervisor.stdout.take().context("the supervisor has no output")?;
        if BufReader::new(output).read_line(&mut String::new())? == 0 {
            let log = fs::read_to_string(self.data.join("server.log")).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            bail!(
                "the embedded database did not start:\n{}",
                lines[lines.len().saturating_sub(8)..].join("\n")
            );
        }
        Ok(embedded)
    }

    /// Builds the cluster beside its place, so that an interrupted start leaves no half of one.
    fn initialise(&self, home: &Path) -> Result<()> {
        let draft = tempfile::tempdir_in(home)?;
        self.private_folder(draft.path())?;
        let mut initdb = self.command(self.bin.join("initdb"));
        initdb.args(["--username", SUPERUSER, "--auth=trust", "--encoding=UTF8", "--no-locale", "--pgdata"]);
        run(initdb.arg(draft.path().join("data")))?;
        Ok(fs::rename(draft.path().join("data"), &self.data)?)
    }

    /// Stops a server that outlived its supervisor, or removes the lock files of one that is gone.
    fn clear_last_run(&self) -> Result<()> {
        if live_sockets(&self.data).is_some() {
            return run(self.command(self.bin.join("pg_ctl")).args(["stop", "--mode", "fast"]));
        }
        for stale in [self.data.join("postmaster.pid"), self.data.with_file_name(format!("{SOCKET}.lock"))] {
            let _ = fs::remove_file(stale);
        }
        Ok(())
    }

    /// A folder for the socket, if `home` is too long for one or holds what PostgreSQL's options would misread.
    fn short_folder(&self, home: &Path) -> Result<Option<TempDir>> {
        let usable = |path: &str| path.len() <= MAX_SOCKET_PATH && !path.contains(['\'', '"', ',']);
        if home.join(SOCKET).to_str().is_some_and(usable) {
            return Ok(None);
        }
        let short = tempfile::Builder::new().prefix("dockcast-").tempdir_in("/tmp")?;
        self.private_folder(short.path())?;
        Ok(Some(short))
    }

    /// The socket takes no password, so the folder's mode is what keeps others out.
    fn private_folder(&self, path: &Path) -> Result<()> {
        fs::create_dir_all(path)?;
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
        if let Some(user) = &self.user {
            chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
        }
        Ok(())
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir("/")
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("LC_ALL", "C")
            .env("PGDATA", &self.data);
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }
}

fn options(sockets: &Path) -> PgConnectOptions {
    PgConnectOptions::new_without_pgpass().socket(sockets).port(5432).username(SUPERUSER).database("postgres")
}

/// The folder of the socket of the server that is running on the cluster in `data`, if there is one.
fn live_sockets(data: &Path) -> Option<PathBuf> {
    let text = fs::read_to_string(data.join("postmaster.pid")).ok()?;
    let line = |index| text.lines().nth(index).map(Path::new);
    // A copied folder's file names the original's server. And after a reboot the pid may be anyone's,
    // unless the socket answers.
    let sockets = line(4).filter(|_| line(1) == Some(data))?;
    UnixStream::connect(sockets.join(SOCKET)).is_ok().then(|| sockets.into())
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn unprivileged_user() -> Result<Option<User>> {
    if !geteuid().is_root() {
        return Ok(None);
    }
    let user = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
    user.map(Some).context("as root, the embedded database needs a user named postgres or nobody")
}

/// Waits a little, for the server of a process that was just killed to stop.
fn lock(data_dir: &Path) -> Result<File> {
    let file = File::create(data_dir.join("lock"))
        .with_context(|| format!("cannot write to {}", data_dir.display()))?;
    let deadline = Instant::now() + Duration::from_secs(10);
    while file.try_lock().is_err() {
        ensure!(Instant::now() < deadline, "another dockcast is using {}", data_dir.display());
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(file)
}

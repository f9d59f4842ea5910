//! The embedded database: a real PostgreSQL in a private folder, on a Unix socket, with fsync on.

mod binaries;

use std::{
    fs::{self, File, Permissions},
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
use nix::unistd::{User, geteuid};
use sqlx::postgres::PgConnectOptions;

const SUPERUSER: &str = "dockcast";
const SOCKET: &str = ".s.PGSQL.5432";
/// The longest path of a Unix socket on macOS; Linux allows four bytes more.
const MAX_SOCKET_PATH: usize = 103;

/// Runs the server until its standard input closes, which it does however this process ends.
const SUPERVISOR: &str = r#""$0" start --wait --timeout 600 --silent --log "$PGDATA/server.log" \
    --options "-h '' -k '$SOCKETS'" </dev/null >/dev/null || exit
echo ready
read _
"$0" stop --silent --mode fast"#;

/// A running server. Dropping it shuts the server down.
pub struct Embedded {
    supervisor: Child,
    sockets: PathBuf,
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
        fs::create_dir_all(data_dir).with_context(|| format!("cannot create {}", data_dir.display()))?;
        let data_dir = data_dir.canonicalize()?;
        let data = data_dir.join("postgres/data");
        let version =
            fs::read_to_string(data.join("PG_VERSION")).ok().and_then(|text| text.trim().parse().ok());
        let bin = binaries::find_or_download(&data_dir, version).await?;
        let cluster = Cluster { data, bin, user: unprivileged_user()? };
        tokio::task::spawn_blocking(move || cluster.start(&data_dir)).await?
    }

    pub fn options(&self) -> PgConnectOptions {
        PgConnectOptions::new_without_pgpass()
            .socket(&self.sockets)
            .port(5432)
            .username(SUPERUSER)
            .database("postgres")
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
        self.stop_orphan()?;
        let sockets = self.socket_folder(home)?;
        let mut supervisor = self.command("sh");
        supervisor.args(["-c", SUPERVISOR]).arg(self.bin.join("pg_ctl")).env("SOCKETS", &sockets);
        // It holds the lock until the server has stopped. In a group of its own, Ctrl-C does not reach it.
        supervisor.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(lock).process_group(0);
        let mut embedded = Embedded { supervisor: supervisor.spawn()?, sockets };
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

    /// Stops a server that outlived its supervisor. Only a socket that answers shows that the pid is still its own.
    fn stop_orphan(&self) -> Result<()> {
        let pid_file = fs::read_to_string(self.data.join("postmaster.pid")).unwrap_or_default();
        if pid_file
            .lines()
            .nth(4)
            .is_some_and(|sockets| UnixStream::connect(Path::new(sockets).join(SOCKET)).is_ok())
        {
            run(self.command(self.bin.join("pg_ctl")).args(["stop", "--mode", "fast"]))?;
        }
        Ok(())
    }

    /// `home`, unless its path is too long for a socket or holds what PostgreSQL's options would misread.
    fn socket_folder(&self, home: PathBuf) -> Result<PathBuf> {
        let socket = home.join(SOCKET);
        let usable = |path: &str| path.len() <= MAX_SOCKET_PATH && !path.contains(['\'', '"', ',']);
        if socket.to_str().is_some_and(usable) {
            return Ok(home);
        }
        let short = tempfile::Builder::new().prefix("dockcast-").tempdir_in("/tmp")?.keep();
        self.private_folder(&short)?;
        Ok(short)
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

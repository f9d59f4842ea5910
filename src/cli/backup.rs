//! `dockcast backup` and `dockcast restore`. They reach the database itself, and need no server.

use std::{
    fs,
    fs::File,
    io::BufWriter,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use sqlx::{Connection, PgConnection};

use super::output;
use crate::{
    server::{config::DatabaseLocation, embedded::Embedded, keys, local_files::KEY_FILE},
    store,
    store::{backup, backup::Manifest},
};

#[derive(Args)]
pub struct Backup {
    /// The file to make, which must not exist yet
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseLocation,
}

#[derive(Args)]
pub struct Restore {
    /// A file from `dockcast backup`
    file: PathBuf,
    /// Go ahead although the database holds data, which is then lost
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    database: DatabaseLocation,
}

pub async fn save(Backup { file, database }: Backup) -> Result<()> {
    ensure!(!file.exists(), "{} exists already; choose another name", file.display());
    let data_dir = database.data_dir.path();
    ensure!(
        database.database_url.is_some() || Embedded::exists(&data_dir),
        "there is no database in {}; give --data-dir or DATABASE_URL",
        data_dir.display()
    );
    // Only its owner may read the draft, and it takes the file's name only once it is whole.
    let cannot_write = || format!("cannot write {}", file.display());
    let folder = std::path::absolute(&file)?.parent().with_context(cannot_write)?.to_owned();
    let draft = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
    let (mut connection, _embedded) = connect(&database).await?;
    let mut writer = BufWriter::new(draft.as_file());
    let manifest = backup::write(&mut connection, &mut writer).await?;
    writer
        .into_inner()
        .map_err(|error| error.into_error())
        .and_then(File::sync_all)
        .with_context(cannot_write)?;
    draft.persist_noclobber(&file).with_context(cannot_write)?;
    connection.close().await?;
    output::line(&format!("Saved {} as {}.", systems(&manifest), file.display()))
}

pub async fn restore(Restore { file, replace, database }: Restore) -> Result<()> {
    let opened = File::open(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut backup = backup::Backup::open(opened)?;
    let (mut connection, _embedded) = connect(&database).await?;
    backup.restore(&mut connection, replace).await.context("nothing was restored")?;
    if database.database_url.is_none() {
        drop_unknown_key(&mut connection, &database.data_dir.path().join(KEY_FILE)).await?;
    }
    connection.close().await?;
    let manifest = &backup.manifest;
    output::line(&format!("Restored {}, as of {:.0}.", systems(manifest), manifest.taken_at))
}

/// The embedded database is started for as long as the second value lives, unless a server is running it.
async fn connect(database: &DatabaseLocation) -> Result<(PgConnection, Option<Embedded>)> {
    let data_dir = database.data_dir.path();
    let (options, embedded) = match database.own()?.or_else(|| Embedded::running(&data_dir)) {
        Some(options) => (options, None),
        None => Embedded::start(&data_dir).await.map(|embedded| (embedded.options(), Some(embedded)))?,
    };
    Ok((store::connect(&options).await?, embedded))
}

/// Removes the local key's file if the backup does not know that key, so that the next start makes one that works.
async fn drop_unknown_key(connection: &mut PgConnection, path: &Path) -> Result<()> {
    let Ok(secret) = fs::read_to_string(path) else { return Ok(()) };
    let digest = keys::digest(secret.trim());
    if !store::keys::list(connection).await?.iter().any(|key| key.sha256 == digest) {
        fs::remove_file(path)?;
    }
    Ok(())
}

fn systems(manifest: &Manifest) -> String {
    match &manifest.systems[..] {
        [] => "a database without systems".into(),
        [only] => format!("the system {only}"),
        several => format!("the systems {}", several.join(", ")),
    }
}

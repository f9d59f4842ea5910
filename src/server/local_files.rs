//! Files in the data folder, by which the local command line finds the server and its key.

use std::{fs, io::Write, os::unix::fs::OpenOptionsExt, path::Path};

use anyhow::Result;

use super::keys;
use crate::{
    store,
    store::keys::{NewKey, Role},
};

pub const KEY_FILE: &str = "operator.key";
pub const URL_FILE: &str = "server.url";

/// Only where the file is missing, so that a revoked local key stays revoked.
pub async fn create_local_key(pool: &sqlx::PgPool, data_dir: &Path) -> Result<()> {
    let path = data_dir.join(KEY_FILE);
    if !path.exists() {
        let secret = keys::new_secret()?;
        let key = NewKey { name: "local", role: Role::Operator, system: None, sha256: keys::digest(&secret) };
        store::keys::create(pool, key, "the server").await?;
        writeln!(fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?, "{secret}")?;
        tracing::info!("made an operator key, in {}", path.display());
    }
    Ok(())
}

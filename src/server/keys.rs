//! Who is calling: keys, their roles, and the copy of them that each server holds in memory.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;
use sha2::{Digest, Sha256};
use sqlx::PgPool;

use crate::{
    error::{Error, Result},
    store,
    store::keys::{Key, Role},
};

#[derive(Debug)]
pub struct Caller {
    /// As the audit trail names it.
    pub name: String,
    pub role: Role,
    /// The one system that the key is limited to.
    pub system: Option<String>,
}

impl Caller {
    pub fn may_see(&self, system: &str) -> bool {
        self.system.as_ref().is_none_or(|own| own == system)
    }

    pub fn require_system(&self, system: &str) -> Result<()> {
        self.may_see(system).then_some(()).ok_or(Error::Forbidden("this key is for another system".into()))
    }

    pub fn require_operator(&self) -> Result<()> {
        let refusal = || Error::Forbidden("this needs a key with the operator role".into());
        (self.role == Role::Operator).then_some(()).ok_or_else(refusal)
    }

    pub fn require_all_systems(&self) -> Result<()> {
        let refusal = || Error::Forbidden("this needs a key that is not limited to one system".into());
        self.system.is_none().then_some(()).ok_or_else(refusal)
    }
}

impl From<Key> for Caller {
    fn from(key: Key) -> Self {
        Self { name: format!("{} (key {})", key.name, key.id), role: key.role, system: key.system }
    }
}

pub fn new_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(format!("dc_{}", hex::encode(bytes)))
}

/// Secrets are long and random, so a fast hash is enough.
pub fn digest(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

type Callers = HashMap<Vec<u8>, Arc<Caller>>;

pub struct Keyring {
    configured: Callers,
    stored: RwLock<Callers>,
    /// Keeps an older reading from replacing a newer one, which would revive a revoked key.
    reloading: tokio::sync::Mutex<()>,
}

impl Keyring {
    /// `operators` are the names and secrets of keys that are not in the database.
    pub fn new<'a>(operators: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let entry = |(name, secret): (&str, &str)| {
            (
                digest(secret).to_vec(),
                Arc::new(Caller { name: name.into(), role: Role::Operator, system: None }),
            )
        };
        let configured = operators.into_iter().map(entry).collect();
        Self { configured, stored: RwLock::default(), reloading: Default::default() }
    }

    pub async fn reload(&self, pool: &PgPool) -> Result<()> {
        let _turn = self.reloading.lock().await;
        let valid = store::keys::list(pool).await?.into_iter().filter(|key| key.revoked_at.is_none());
        *self.stored.write() = valid.map(|key| (key.sha256.clone(), Arc::new(key.into()))).collect();
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.configured.is_empty() && self.stored.read().is_empty()
    }

    pub fn find(&self, secret: &str) -> Option<Arc<Caller>> {
        let digest = &digest(secret)[..];
        self.configured.get(digest).cloned().or_else(|| self.stored.read().get(digest).cloned())
    }
}

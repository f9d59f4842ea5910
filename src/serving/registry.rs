//! The current revision of each system, as one server holds it.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use foldhash::HashMap;
use parking_lot::RwLock;
use sqlx::PgPool;

use super::Forecaster;
use crate::{error::Result, history::History, store};

pub struct Registry {
    pool: PgPool,
    slots: RwLock<HashMap<String, Arc<Slot>>>,
}

#[derive(Default)]
struct Slot {
    /// Counts the times that the system was found to have changed.
    wanted: AtomicU64,
    /// The forecaster, and what `wanted` was before it was read.
    loaded: RwLock<Option<(u64, Arc<Forecaster>)>>,
    loading: tokio::sync::Mutex<()>,
}

impl Slot {
    fn current(&self) -> Option<Arc<Forecaster>> {
        let loaded = self.loaded.read();
        let (asked, forecaster) = loaded.as_ref()?;
        (*asked == self.wanted.load(Ordering::SeqCst)).then(|| forecaster.clone())
    }

    fn latest(&self) -> Option<Arc<Forecaster>> {
        self.loaded.read().as_ref().map(|(_, forecaster)| forecaster.clone())
    }
}

impl Registry {
    pub fn new(pool: PgPool) -> Self {
        Self { pool, slots: RwLock::default() }
    }

    /// Touches the database only if the system has changed.
    pub async fn forecaster(&self, slug: &str) -> Result<Arc<Forecaster>> {
        let current = self.slots.read().get(slug).and_then(|slot| slot.current());
        match current {
            Some(forecaster) => Ok(forecaster),
            // Boxed, so that the common case does not carry this future's size.
            None => Box::pin(self.reload(slug)).await,
        }
    }

    /// As `forecaster`, but with what other servers have only just changed.
    pub async fn latest_forecaster(&self, slug: &str) -> Result<Arc<Forecaster>> {
        self.catch_up().await?;
        self.forecaster(slug).await
    }

    pub async fn history(&self, slug: &str) -> Result<Arc<History>> {
        Ok(self.forecaster(slug).await?.history.clone())
    }

    /// As `history`, but with what other servers have only just changed.
    pub async fn latest_history(&self, slug: &str) -> Result<Arc<History>> {
        Ok(self.latest_forecaster(slug).await?.history.clone())
    }

    async fn reload(&self, slug: &str) -> Result<Arc<Forecaster>> {
        if !self.slots.read().contains_key(slug) {
            // A slug that does not exist must not take up a slot.
            store::systems::get(&self.pool, slug).await?;
        }
        let slot = self.slots.write().entry(slug.into()).or_default().clone();
        let _turn = slot.loading.lock().await;
        if let Some(forecaster) = slot.current() {
            return Ok(forecaster);
        }
        let asked = slot.wanted.load(Ordering::SeqCst);
        let stored = store::systems::get(&self.pool, slug).await?;
        // A notification often comes after the change has been read. Reading it again would lose the forecasts in memory.
        let forecaster = match slot.latest() {
            Some(held)
                if (held.history.system.id, held.history.system.revision) == (stored.id, stored.revision) =>
            {
                held
            }
            held => Arc::new(Forecaster::load(&self.pool, slug, held.as_deref()).await?),
        };
        *slot.loaded.write() = Some((asked, forecaster.clone()));
        Ok(forecaster)
    }

    pub fn invalidate(&self, slug: &str) {
        if let Some(slot) = self.slots.read().get(slug) {
            slot.wanted.fetch_add(1, Ordering::SeqCst);
        }
    }

    /// Invalidates the systems that have changed, and forgets those that are gone.
    pub async fn catch_up(&self) -> Result<()> {
        let systems = store::systems::list(&self.pool).await?;
        let stored: HashMap<_, _> =
            systems.iter().map(|system| (&system.slug, (system.id, system.revision))).collect();
        self.slots.write().retain(|slug, slot| {
            // A revision that is being read may already be too old, too.
            let held = slot
                .latest()
                .map(|forecaster| (forecaster.history.system.id, forecaster.history.system.revision));
            if held.as_ref() != stored.get(slug) {
                slot.wanted.fetch_add(1, Ordering::SeqCst);
            }
            stored.contains_key(slug)
        });
        Ok(())
    }
}

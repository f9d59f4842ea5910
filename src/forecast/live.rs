//! The current view of each system.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use foldhash::HashMap;
use parking_lot::RwLock;
use sqlx::PgPool;

use super::View;
use crate::{error::Result, store};

pub struct Live {
    pool: PgPool,
    slots: RwLock<HashMap<String, Arc<Slot>>>,
}

#[derive(Default)]
struct Slot {
    /// Counts the times that the system was found to have changed.
    wanted: AtomicU64,
    /// The view, and what `wanted` was before it was read.
    loaded: RwLock<Option<(u64, Arc<View>)>>,
    loading: tokio::sync::Mutex<()>,
}

impl Slot {
    fn current(&self) -> Option<Arc<View>> {
        let loaded = self.loaded.read();
        let (asked, view) = loaded.as_ref()?;
        (*asked == self.wanted.load(Ordering::SeqCst)).then(|| view.clone())
    }

    fn latest(&self) -> Option<Arc<View>> {
        self.loaded.read().as_ref().map(|(_, view)| view.clone())
    }
}

impl Live {
    pub fn new(pool: PgPool) -> Self {
        Self { pool, slots: RwLock::default() }
    }

    /// Touches the database only if the system has changed.
    pub async fn view(&self, slug: &str) -> Result<Arc<View>> {
        let current = self.slots.read().get(slug).and_then(|slot| slot.current());
        match current {
            Some(view) => Ok(view),
            // Boxed, so that the common case does not carry this future's size.
            None => Box::pin(self.reload(slug)).await,
        }
    }

    /// As `view`, but with what other servers have only just changed.
    pub async fn latest_view(&self, slug: &str) -> Result<Arc<View>> {
        self.catch_up().await?;
        self.view(slug).await
    }

    async fn reload(&self, slug: &str) -> Result<Arc<View>> {
        store::systems::get(&self.pool, slug).await?;
        let slot = self.slots.write().entry(slug.into()).or_default().clone();
        let _turn = slot.loading.lock().await;
        if let Some(view) = slot.current() {
            return Ok(view);
        }
        let asked = slot.wanted.load(Ordering::SeqCst);
        let view = Arc::new(View::load(&self.pool, slug, slot.latest().as_deref()).await?);
        *slot.loaded.write() = Some((asked, view.clone()));
        Ok(view)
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
            // A view that is being read may already be too old, too.
            let held = slot.latest().map(|view| (view.system.id, view.system.revision));
            if held.as_ref() != stored.get(slug) {
                slot.wanted.fetch_add(1, Ordering::SeqCst);
            }
            stored.contains_key(slug)
        });
        Ok(())
    }
}

//! What the handlers and workers of one server share, and how it is kept in step with the database.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::RwLock;
use sqlx::PgPool;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use super::{config::Config, keys::Keyring};
use crate::{
    error::Result,
    serving::Registry,
    store,
    store::{
        Change,
        notifications::{Listener, Topic},
    },
};

/// The longest that a server goes without asking for changes, should a notification be lost.
const POLL: Duration = Duration::from_secs(1);
/// A large file takes its memory while it is read and stored, so only this many are at once.
const LARGE_IMPORTS: usize = 2;
/// Writers wait on a system's lock holding a connection: they must leave some for the rest.
const WRITERS: usize = store::CONNECTIONS as usize / 2;
/// Reads that hold weeks of counts in memory.
const LARGE_READS: usize = 4;

/// Lets only so many tasks do a kind of work at once.
pub struct Turns(Semaphore);

impl Turns {
    fn new(at_once: usize) -> Self {
        Self(Semaphore::new(at_once))
    }

    /// The turn lasts until the permit is dropped.
    pub async fn wait(&self) -> SemaphorePermit<'_> {
        self.0.acquire().await.expect("the semaphore is never closed")
    }
}

pub struct App {
    pub config: Config,
    pub pool: PgPool,
    pub systems: Registry,
    pub keys: Keyring,
    pub requests: Semaphore,
    pub uploads: Arc<Semaphore>,
    pub large_imports: Turns,
    pub writers: Turns,
    pub large_reads: Turns,
    /// Wakes idle workers.
    pub job_queued: Notify,
    pub shutdown: CancellationToken,
    last_contact: RwLock<Instant>,
}

impl App {
    pub fn new(config: Config, pool: PgPool, keys: Keyring) -> Arc<Self> {
        Arc::new(Self {
            systems: Registry::new(pool.clone()),
            requests: Semaphore::new(config.max_requests),
            uploads: Arc::new(Semaphore::new(config.max_uploads)),
            large_imports: Turns::new(LARGE_IMPORTS),
            writers: Turns::new(WRITERS),
            large_reads: Turns::new(LARGE_READS),
            job_queued: Notify::new(),
            shutdown: CancellationToken::new(),
            last_contact: RwLock::new(Instant::now()),
            config,
            pool,
            keys,
        })
    }

    /// Commits a change, so that this server's next answer reflects it.
    pub async fn commit(&self, change: Change) -> Result<()> {
        let slug = change.system.slug.clone();
        let outcome = change.commit().await;
        self.systems.invalidate(&slug);
        outcome
    }

    /// Whether keys and forecasts in memory are too old to trust.
    pub fn is_out_of_touch(&self) -> bool {
        self.last_contact.read().elapsed().as_secs() >= self.config.outage_seconds.into()
    }

    /// Picks up what other servers have changed.
    pub async fn catch_up(&self) -> Result<()> {
        self.keys.reload(&self.pool).await?;
        self.systems.catch_up().await?;
        *self.last_contact.write() = Instant::now();
        Ok(())
    }

    /// Catches up at each notification, and at least every `POLL`.
    pub async fn follow_database(&self, listener: Listener) {
        let notified = Notify::new();
        let listen = async {
            let mut connected = Some(listener);
            loop {
                if let Some(mut listener) = connected {
                    while let Some(topic) = listener.next().await {
                        match topic {
                            Topic::Jobs => self.job_queued.notify_waiters(),
                            Topic::Data => notified.notify_one(),
                        }
                    }
                }
                tokio::time::sleep(POLL).await;
                connected = Listener::connect(&self.pool).await.ok();
            }
        };
        let poll = async {
            let mut was_reachable = true;
            loop {
                let _ = tokio::time::timeout(POLL, notified.notified()).await;
                let reachable = store::promptly(self.catch_up()).await.is_ok();
                match (was_reachable, reachable) {
                    (true, false) => tracing::warn!("the database is away"),
                    (false, true) => tracing::info!("the database is back"),
                    _ => {}
                }
                was_reachable = reachable;
            }
        };
        tokio::join!(listen, poll);
    }
}

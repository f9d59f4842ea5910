//! How servers tell each other of changes.

use sqlx::{PgExecutor, PgPool, postgres::PgListener};

use crate::error::Result;

const CHANNEL: &str = "dockcast";

/// What a notification is about.
#[derive(Clone, Copy)]
pub enum Topic {
    Data,
    Jobs,
}

/// Tells every server, once the transaction commits.
pub(super) async fn notify(db: impl PgExecutor<'_>, topic: Topic) -> Result<()> {
    let payload = if matches!(topic, Topic::Jobs) { "jobs" } else { "data" };
    sqlx::query("select pg_notify($1, $2)").bind(CHANNEL).bind(payload).execute(db).await?;
    Ok(())
}

/// A server's connection for notifications. While it is open, no restore can start.
pub struct Listener(PgListener);

impl Listener {
    pub async fn connect(pool: &PgPool) -> Result<Self> {
        let mut listener = PgListener::connect_with(pool).await?;
        super::locks::hold_as_server(&mut listener).await?;
        listener.listen(CHANNEL).await?;
        Ok(Self(listener))
    }

    /// `None` once the connection is lost.
    pub async fn next(&mut self) -> Option<Topic> {
        let notification = self.0.try_recv().await.ok()??;
        Some(if notification.payload() == "jobs" { Topic::Jobs } else { Topic::Data })
    }
}

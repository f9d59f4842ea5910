//! The transaction in which a system is changed.

use dockcast_domain::time::{Hour, Span};
use sqlx::{PgConnection, PgExecutor, PgPool, PgTransaction};

use super::{audit, notifications::Topic, systems::SystemRow};
use crate::error::Result;

/// Holds the system's lock, so its writers take turns. Dropping it changes nothing.
pub struct Change {
    transaction: PgTransaction<'static>,
    pub system: SystemRow,
    pub actor: String,
    outdated_from: Option<Hour>,
}

impl Change {
    pub async fn begin(pool: &PgPool, slug: &str, actor: &str) -> Result<Self> {
        let mut transaction = pool.begin().await?;
        // A server that freezes while it holds the lock must not stop the others for good.
        sqlx::query("set local idle_in_transaction_session_timeout = '60s'")
            .execute(&mut *transaction)
            .await?;
        let system = super::systems::lock(&mut transaction, slug).await?;
        Ok(Self { transaction, system, actor: actor.into(), outdated_from: None })
    }

    pub fn db(&mut self) -> &mut PgConnection {
        &mut self.transaction
    }

    /// Running state that has taken in `hour` must be rebuilt.
    pub(super) fn outdates(&mut self, hour: Hour) {
        self.outdated_from = Some(self.outdated_from.map_or(hour, |earlier| earlier.min(hour)));
    }

    /// As `outdates`; and forecasts issued for these hours must be scored again.
    pub(super) async fn recounts(&mut self, span: Span) -> Result<()> {
        self.outdates(span.from);
        let query = sqlx::query(
            "update issued_forecasts set scores = null
             where system_id = $1 and to_hour > $2 and from_hour < $3 and scores is not null",
        );
        query.bind(self.system.id).bind(span.from).bind(span.to).execute(self.db()).await?;
        Ok(())
    }

    /// The earliest hour that this change has touched so far; `Hour::MAX` if none.
    pub fn outdated_from(&self) -> Hour {
        self.outdated_from.unwrap_or(Hour::MAX)
    }

    pub async fn audit(&mut self, action: &str) -> Result<()> {
        audit::record(&mut *self.transaction, Some(&self.system.slug), &self.actor, action).await
    }

    pub async fn commit(mut self) -> Result<()> {
        sqlx::query(
            "with bumped as (update systems set revision = revision + 1 where id = $1 returning id, revision)
             insert into changes (system_id, revision, from_hour) select id, revision, $2 from bumped",
        )
        .bind(self.system.id)
        .bind(self.outdated_from)
        .execute(&mut *self.transaction)
        .await?;
        super::notifications::notify(&mut *self.transaction, Topic::Data).await?;
        Ok(self.transaction.commit().await?)
    }
}

/// The earliest hour that has changed since revision `known`; `Hour::MAX` if none has.
pub async fn outdated_since(db: impl PgExecutor<'_>, system: &SystemRow, known: i64) -> Result<Hour> {
    let (changes, earliest): (i64, Option<Hour>) =
        sqlx::query_as("select count(*), min(from_hour) from changes where system_id = $1 and revision > $2")
            .bind(system.id)
            .bind(known)
            .fetch_one(db)
            .await?;
    let none_forgotten = known + changes == system.revision;
    Ok(if none_forgotten { earliest.unwrap_or(Hour::MAX) } else { Hour::MIN })
}

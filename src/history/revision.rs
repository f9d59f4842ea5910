//! One revision of one system: its settings, its stations, and which of its hours are demand.

use std::sync::Arc;

use dockcast_domain::time::{ACCEPTED, Clock, DAY, Hour, Span, Spans, hull};
use sqlx::{PgConnection, PgPool};

use super::{closures::Closures, screening::Screening, stations::Stations};
use crate::{
    compute,
    error::Result,
    store,
    store::{Change, confirmations::ConfirmationRow, counts::HourSummary, systems::SystemRow},
};

/// A system whose counts and stock are both older than this is an archive.
const ARCHIVE_AFTER: Hour = 45 * DAY;

/// What is stored of a system, as of one revision. Counts, weather and the calendar are read through it.
#[derive(Clone)]
pub struct History {
    pub pool: PgPool,
    pub system: SystemRow,
    pub clock: Clock,
    pub stations: Arc<Stations>,
    /// Every stored hour's totals, in order.
    pub hours: Arc<Vec<HourSummary>>,
    /// The hours that have a poll of stock after their start, and at or before their end.
    pub feed_hours: Arc<Spans>,
    pub closures: Arc<Closures>,
    pub confirmations: Arc<Vec<ConfirmationRow>>,
    pub screening: Arc<Screening>,
    /// From the first to the last covered hour, strays aside.
    pub data: Option<Span>,
}

impl History {
    /// Reads the present revision. Also returns the earliest hour for which a model would be given anything else
    /// than by `previous`, which is `Hour::MAX` if there is none.
    pub async fn load(pool: &PgPool, slug: &str, previous: Option<&Self>) -> Result<(Self, Hour)> {
        let mut db = store::snapshot(pool).await?;
        let system = store::systems::get(&mut *db, slug).await?;
        let rows = store::stations::list(&mut *db, system.id).await?;
        let stock = store::stock::latest(&mut db, system.id).await?;
        let dockless = store::stock::dockless(&mut *db, system.id).await?;
        let previous = previous.filter(|previous| previous.system.id == system.id);
        let outdated = match previous {
            Some(previous) => store::outdated_since(&mut *db, &system, previous.system.revision).await?,
            None => Hour::MIN,
        };
        let hours = hours_since(&mut db, system.id, previous, outdated).await?;
        let feed_hours = feed_hours_since(&mut db, &system, previous, outdated).await?.into();
        let declared = store::closures::list(&mut *db, system.id).await?;
        let reported = store::feed_closures::list(&mut *db, system.id, Hour::MIN).await?;
        let confirmations = store::confirmations::list(&mut *db, system.id).await?;
        db.commit().await?;

        let (pool, clock) = (pool.clone(), system.clock()?);
        let history = compute::briefly(move || {
            let (stations, closures) =
                (Stations::new(rows, stock, &dockless).into(), Arc::new(Closures { declared, reported }));
            let screening = Arc::new(Screening::new(&hours, &closures, &confirmations));
            let (hours, confirmations, data) = (hours.into(), confirmations.into(), screening.data);
            Self {
                pool,
                system,
                clock,
                stations,
                hours,
                feed_hours,
                closures,
                confirmations,
                screening,
                data,
            }
        })
        .await?;
        let is_comparable = previous.is_some_and(|previous| previous.stations.look_alike(&history.stations));
        Ok((history, if is_comparable { outdated } else { Hour::MIN }))
    }

    /// The screening as it will be once `change`, which adds or removes counts, is committed.
    pub async fn screen_change(&self, change: &mut Change) -> Result<Screening> {
        let (system, touched) = (change.system.clone(), change.outdated_from());
        let previous = Some(self).filter(|previous| previous.system.id == system.id);
        let outdated = store::outdated_since(change.db(), &system, self.system.revision).await?.min(touched);
        let hours = hours_since(change.db(), system.id, previous, outdated).await?;
        Ok(Screening::new(&hours, &self.closures, &self.confirmations))
    }

    /// The same, but with hours judged plausible or not by the counts before `until` alone.
    pub fn as_of(&self, until: Hour) -> Self {
        let earlier = &self.hours[..self.hours.partition_point(|hour| hour.hour < until)];
        if earlier.len() == self.hours.len() {
            return self.clone();
        }
        Self {
            screening: Screening::new(earlier, &self.closures, &self.confirmations).into(),
            ..self.clone()
        }
    }

    /// Where the counts end, or the polls if there are no counts, if neither are recent.
    pub fn archive_end(&self) -> Option<Hour> {
        let is_old = |hour: Hour| self.clock.current_hour() - hour > ARCHIVE_AFTER;
        let has_feed = self.stations.newest_report.is_some_and(|at| !is_old(self.clock.hour_at(at)));
        self.data.or(self.feed_hours.extent()).map(|data| data.to).filter(|&end| is_old(end) && !has_feed)
    }

    /// The current hour or, for an archive, the hour after its counts end.
    pub fn default_from(&self) -> Hour {
        self.archive_end().unwrap_or_else(|| self.clock.current_hour())
    }

    /// The last four weeks of usable hours, or of the clock where there are none.
    pub fn recent(&self) -> Span {
        let end = self.extent(ACCEPTED).map_or_else(|| self.clock.current_hour(), |usable| usable.to);
        self.clock.days_before(end, 28)
    }

    /// The span from the first to the last usable hour within `span`.
    pub fn extent(&self, span: Span) -> Option<Span> {
        hull(self.screening.usable(span).next(), self.screening.usable(span).next_back())
    }

    pub fn usable_hours(&self, span: Span) -> usize {
        self.screening.usable(span).map(Span::len).sum()
    }

    /// The totals of the stored hours within `span`.
    pub fn hours_within(&self, span: Span) -> &[HourSummary] {
        let [first, end] =
            [span.from, span.to].map(|bound| self.hours.partition_point(|hour| hour.hour < bound));
        &self.hours[first..end.max(first)]
    }

    /// The same, as if the system had no feed.
    pub fn without_feed(&self) -> Self {
        Self { feed_hours: Spans::default().into(), ..self.clone() }
    }

    /// The hours within `span` whose trips a feed can tell: those that are over, and have polls, as the hour before has.
    pub fn inferable(&self, span: Span) -> Spans {
        let span = span.intersect(Span::new(ACCEPTED.from, self.clock.current_hour()));
        Spans::new(
            self.feed_hours
                .within(Span::new(span.from - 1, span.to))
                .map(|run| Span::new(run.from + 1, run.to)),
        )
    }

    /// The hours within `span` that a model can be fitted on: they are usable, or else inferable.
    pub fn learnable(&self, span: Span) -> Spans {
        Spans::new(self.screening.usable(span).chain(self.inferable(span).runs().iter().copied()))
    }

    /// From the first to the last hour within `span` that has usable counts or any poll.
    pub fn observed(&self, span: Span) -> Option<Span> {
        self.feed_hours.within(span).fold(self.extent(span), |all, run| hull(all, Some(run)))
    }
}

/// Every hour's totals. Those before `outdated` are taken from `previous`, so that a new hour costs one row.
async fn hours_since(
    db: &mut PgConnection,
    system_id: i32,
    previous: Option<&History>,
    outdated: Hour,
) -> Result<Vec<HourSummary>> {
    let (known, outdated) = previous.map_or((&[][..], Hour::MIN), |previous| (&previous.hours[..], outdated));
    let kept = &known[..known.partition_point(|hour| hour.hour < outdated)];
    Ok([kept, &store::counts::summaries(db, system_id, outdated).await?].concat())
}

/// As `hours_since`, for the hours that have polls.
async fn feed_hours_since(
    db: &mut PgConnection,
    system: &SystemRow,
    previous: Option<&History>,
    outdated: Hour,
) -> Result<Spans> {
    let (known, outdated) =
        previous.map_or((&[][..], Hour::MIN), |previous| (previous.feed_hours.runs(), outdated));
    let kept =
        known.iter().map(|run| run.intersect(Span::new(Hour::MIN, outdated))).filter(|run| !run.is_empty());
    let read = store::stock::polled_hours(db, system, outdated).await?;
    Ok(Spans::new(kept.chain(read.into_iter().map(|hour| Span::new(hour, hour + 1)))))
}

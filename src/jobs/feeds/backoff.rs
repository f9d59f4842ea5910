//! How long to leave a feed alone after a failure.

use std::time::Duration;

use anyhow::Result;

use super::source::{Refusal, Source};

const FIRST_PAUSE: Duration = Duration::from_secs(15);
/// Polls that are missed cannot be had later, so a feed that is back must be noticed soon.
const LONGEST_PAUSE: Duration = Duration::from_mins(15);
/// A mistaken `Retry-After` must not end the polling for good.
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(6);

/// A failure on this side, such as a system that does not exist yet. The feed is not backed off for it.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct NotReady(pub anyhow::Error);

/// The wait that the publisher asked for, if it did.
pub fn retry_after(cause: &anyhow::Error) -> Option<Duration> {
    Some(cause.downcast_ref::<Refusal>()?.retry_after?.min(LONGEST_RETRY_AFTER))
}

pub struct Backoff<'a> {
    feed: &'static str,
    system: &'a str,
    source: &'a Source,
    /// The feed's failures since its last success.
    failures: u32,
}

impl<'a> Backoff<'a> {
    pub fn new(feed: &'static str, system: &'a str, source: &'a Source) -> Self {
        Self { feed, system, source, failures: 0 }
    }

    /// A success holds its own pause. A failure is logged and counted.
    pub fn pause_after(&mut self, outcome: Result<Duration>) -> Duration {
        let cause = match outcome {
            Ok(pause) => {
                self.failures = 0;
                return pause;
            }
            Err(cause) => cause,
        };
        let mut pause = FIRST_PAUSE;
        if !cause.is::<NotReady>() {
            let doubled = FIRST_PAUSE * 2_u32.saturating_pow(self.failures);
            pause = doubled.min(LONGEST_PAUSE).max(retry_after(&cause).unwrap_or_default());
            self.failures = self.failures.saturating_add(1);
        }
        // The cause may quote the feed. As a field it is escaped, so a terminal does not act on it.
        let (system, cause) = (self.system, self.source.redact(&format!("{cause:#}")));
        tracing::warn!(system, cause, "cannot poll {}; trying again in {} s", self.feed, pause.as_secs());
        metrics::counter!("dockcast_poll_failures_total", "feed" => self.feed).increment(1);
        pause
    }
}

#[cfg(test)]
mod tests {
    use anyhow::{Context, anyhow};

    use super::*;

    /// The pause after each outcome, in seconds.
    fn pauses(outcomes: impl IntoIterator<Item = Result<Duration>>) -> Vec<u64> {
        let source = Source::new("http://127.0.0.1/".parse().unwrap(), Default::default()).unwrap();
        let mut backoff = Backoff::new("GBFS", "city", &source);
        outcomes.into_iter().map(|outcome| backoff.pause_after(outcome).as_secs()).collect()
    }

    fn down() -> Result<Duration> {
        Err(anyhow!("it is down"))
    }

    #[test]
    fn pauses_double_up_to_a_quarter_of_an_hour_and_start_anew_after_a_success() {
        let pauses = pauses((0..100).map(|_| down()).chain([Ok(Duration::from_secs(60)), down()]));
        assert_eq!(pauses[..8], [15, 30, 60, 120, 240, 480, 900, 900]);
        assert_eq!(pauses[99..], [900, 60, 15]);
    }

    #[test]
    fn retry_after_lengthens_a_pause_up_to_its_cap_and_never_shortens_one() {
        let busy = |seconds| {
            let (status, retry_after) =
                (reqwest::StatusCode::TOO_MANY_REQUESTS, Some(Duration::from_secs(seconds)));
            Err(Refusal { status, retry_after, reason: None }).context("station_status")
        };
        assert_eq!(pauses([3000, 0, u64::MAX].map(busy)), [3000, 30, 6 * 3600]);
    }

    #[test]
    fn failures_on_this_side_do_not_back_the_feed_off() {
        let early = || Err(NotReady(anyhow!("there is no such system"))).context("station_status");
        assert_eq!(pauses([early(), early(), early(), down()]), [15; 4]);
    }
}

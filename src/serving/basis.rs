//! What a forecast rests on, and what should be known before acting on it.

use dockcast_domain::time::{ACCEPTED, DAY, Hour, LocalTime, Span};
use dockcast_model::{Implausibility, feed::FeedState};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{model::StoredModel, state::RunningState};
use crate::history::History;

/// With older counts than this, a forecast knows nothing of the last day's ups and downs.
const FRESH_HOURS: Hour = DAY;
const FRESH_MODEL_HOURS: Hour = 400 * DAY;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WarningCode {
    Archive,
    NoCounts,
    OldCounts,
    ImplausibleCounts,
    OldModel,
    FittedOnLaterHours,
    NoStock,
    MissingStock,
    OldStock,
    FromFeed,
    StalledFeed,
    Prior,
    DemandIsTrips,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    /// For programs. More may be added.
    pub code: WarningCode,
    /// For people, in plain words and in ASCII.
    pub message: String,
}

/// What a forecast rests on.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Basis {
    pub model: i64,
    pub from: LocalTime,
    /// The last hour whose counts were used.
    pub last_data: Option<LocalTime>,
    /// From the end of that hour to `from`.
    pub counts_age_hours: Option<Hour>,
    /// The last hour whose trips were inferred from a feed, where that is later than `last_data`.
    pub last_inferred: Option<LocalTime>,
    /// From the feed's newest report to `from`. Null without one; in a forecast of trips, also where it is from a later hour.
    pub stock_age_minutes: Option<i64>,
    /// The model was fitted on hours at or after `from`, so this is no fair test of it.
    pub fitted_on_later_hours: bool,
    pub warnings: Vec<Warning>,
}

/// For an age of two hours or more.
pub fn age_in_words(hours: i64) -> String {
    let day = i64::from(DAY);
    if hours < 3 * day { format!("{hours} hours") } else { format!("{} days", hours / day) }
}

impl Basis {
    /// The same, for an answer that gives trips where demand was asked for.
    pub fn with_trips_for_demand(&self) -> Self {
        let message = "The model has no feed to tell when stations are empty or full, so demand is given as the trips that will be recorded.";
        let mut basis = self.clone();
        basis.warnings.push(Warning { code: WarningCode::DemandIsTrips, message: message.into() });
        basis
    }

    /// `history` is as of `from`.
    pub fn new(
        history: &History,
        model: &StoredModel,
        from: Hour,
        state: &RunningState,
        starts_at_archive_end: bool,
    ) -> Self {
        let (clock, fitted_until) = (&history.clock, model.recipe.target.to);
        let (last_data, feed) = (state.presence.last_data, state.model.feed());
        let last_inferred = feed.and_then(FeedState::last_inferred).filter(|&hour| Some(hour) > last_data);
        let age = last_inferred.or(last_data).map(|hour| from - hour - 1);
        let fitted_on_later_hours = fitted_until > from && !model.recipe.is_prior;
        let counts_age_hours = last_data.map(|hour| from - hour - 1);
        let newest_report = history.stations.newest_report.filter(|&at| clock.hour_at(at) <= from);
        let since_last_data = Span::new(last_data.unwrap_or(ACCEPTED.from), from);
        let silence = history
            .screening
            .implausible_within(since_last_data)
            .find(|hours| hours.reason == Implausibility::Silence);
        let warnings = [
            (WarningCode::Archive, starts_at_archive_end.then(|| {
                format!("This is not now: there are no recent counts or stock, so it starts on {}, where the data ends.", clock.date(from))
            })),
            (WarningCode::Prior, model.recipe.is_prior.then(|| "The model is a prior, fitted on nothing of this system's. It learns from each hour of the feed, and can be adapted after two days.".into())),
            (WarningCode::NoCounts, age.is_none().then(|| "There are no counts from before this forecast, so it is little more than a guess.".into())),
            (WarningCode::OldCounts, age.filter(|&age| age > FRESH_HOURS).map(|age| {
                let age = age_in_words(age.into());
                let kind = if last_inferred.is_some() { "counts that the feed implies" } else { "usable counts" };
                format!("The newest {kind} are {age} old, so it knows nothing of what has changed since.")
            })),
            (WarningCode::FromFeed, last_inferred.filter(|_| counts_age_hours.is_none_or(|age| age > FRESH_HOURS)).map(|_| {
                let since = last_data.map(|hour| format!(" since {}", clock.date(hour))).unwrap_or_default();
                format!("There are no counts{since}, so trips are inferred from the feed's changes of stock.")
            })),
            (WarningCode::StalledFeed, feed.and_then(FeedState::stalled_since).map(|hour| {
                format!("No station's stock has changed since {}, so the feed is taken to have stalled, and is not learnt from.", clock.format(hour))
            })),
            (WarningCode::ImplausibleCounts, silence.map(|hours| {
                format!(
                    "No trips, or next to none, are recorded from {}, where many were expected. This forecast is for an open system: declare a closure if it is closed.",
                    clock.window(hours.span)
                )
            })),
            (WarningCode::OldModel, (from - fitted_until > FRESH_MODEL_HOURS).then(|| {
                format!("The model was fitted on counts up to {}, over a year before.", clock.date(fitted_until - 1))
            })),
            (WarningCode::FittedOnLaterHours, fitted_on_later_hours.then(|| "The model was fitted on hours after this forecast's start, so this is no fair test of it.".into())),
        ];
        Self {
            model: model.id,
            from: clock.show(from),
            last_data: last_data.map(|hour| clock.show(hour)),
            counts_age_hours,
            last_inferred: last_inferred.map(|hour| clock.show(hour)),
            stock_age_minutes: newest_report.map(|at| clock.start(from).duration_since(at).as_mins().max(0)),
            fitted_on_later_hours,
            warnings: warnings
                .into_iter()
                .filter_map(|(code, message)| Some(Warning { code, message: message? }))
                .collect(),
        }
    }
}

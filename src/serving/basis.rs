//! What a forecast rests on, and what should be known before acting on it.

use dockcast_domain::time::{ACCEPTED, DAY, Hour, LocalTime, Span};
use dockcast_model::Implausibility;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::model::StoredModel;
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
    /// `history` is as of `from`.
    pub fn new(
        history: &History,
        model: &StoredModel,
        from: Hour,
        last_data: Option<Hour>,
        starts_at_archive_end: bool,
    ) -> Self {
        let (clock, fitted_until) = (&history.clock, model.recipe.target.to);
        let counts_age_hours = last_data.map(|hour| from - hour - 1);
        let newest_report = history.stations.newest_report.filter(|&at| clock.hour_at(at) <= from);
        let since_last_data = Span::new(last_data.unwrap_or(ACCEPTED.from), from);
        let silence = history
            .screening
            .implausible_within(since_last_data)
            .find(|hours| hours.reason == Implausibility::Silence);
        let warnings = [
            (WarningCode::Archive, starts_at_archive_end.then(|| {
                format!("This is not now: there are no recent counts or stock, so it starts on {}, where the counts end.", clock.date(from))
            })),
            (WarningCode::NoCounts, last_data.is_none().then(|| "There are no counts from before this forecast, so it is little more than a guess.".into())),
            (WarningCode::OldCounts, counts_age_hours.filter(|&age| age > FRESH_HOURS).map(|age| {
                let age = age_in_words(age.into());
                format!("The newest usable counts are {age} old, so it knows nothing of what has changed since.")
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
            (WarningCode::FittedOnLaterHours, (fitted_until > from).then(|| "The model was fitted on hours after this forecast's start, so this is no fair test of it.".into())),
        ];
        Self {
            model: model.id,
            from: clock.show(from),
            last_data: last_data.map(|hour| clock.show(hour)),
            counts_age_hours,
            stock_age_minutes: newest_report.map(|at| clock.start(from).duration_since(at).as_mins().max(0)),
            fitted_on_later_hours: fitted_until > from,
            warnings: warnings
                .into_iter()
                .filter_map(|(code, message)| Some(Warning { code, message: message? }))
                .collect(),
        }
    }
}

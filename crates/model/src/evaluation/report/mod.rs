//! What an adaptation found and did.

mod ranking;
mod shift;
mod trimming;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What an adaptation found in the departures, and what it did about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = AdaptationReport)]
pub struct Report {
    /// The sizes of the samples.
    pub rows: RowCounts,
    /// How the target differs from the source; absent where there is no earlier year.
    pub shift: Option<Shift>,
    /// What the generator did; absent for methods without one.
    pub generator: Option<GeneratorReport>,
    /// What transport did; absent for methods without it.
    pub transport: Option<TransportReport>,
    /// The loss as each stage is added.
    pub stages: Vec<StageLoss>,
    /// Which loss that is, and on which rows it was measured.
    pub stage_loss: String,
}

/// The station-hours that were sampled for the fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RowCounts {
    /// Rows of the source.
    pub source: usize,
    /// Rows of the target whose counts were used.
    pub labelled: usize,
    /// Rows of the target whose counts were not used.
    pub unlabelled: usize,
}

/// How the target differs from the source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shift {
    /// The shift in each feature.
    pub features: Vec<FeatureShift>,
    /// The dates that `hours` and the stations are compared on. It is absent, and they are empty, where the source
    /// lacks the target's dates. Releases before it was added compared the whole windows.
    #[serde(default)]
    pub dates: Option<LikeDates>,
    /// The shift in each hour of the day, on weekdays and at weekends.
    pub hours: Vec<HourShift>,
    /// The 25 stations that moved most, of those in use in both years.
    pub stations: Vec<StationShift>,
    /// The stations that were in use on the target's dates only, busiest first.
    #[serde(default)]
    pub opened: Vec<StationShift>,
    /// The stations that were in use on the source's dates only, busiest first.
    #[serde(default)]
    pub closed: Vec<StationShift>,
}

/// The target's dates, beside the same weekdays at the same time of the source's year. Only hours that have
/// counts in both years, and are a holiday in both or in neither, are compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LikeDates {
    /// The source's first date, as YYYY-MM-DD.
    pub source_first: String,
    /// The source's last date.
    pub source_last: String,
    /// The target's first date.
    pub target_first: String,
    /// The target's last date.
    pub target_last: String,
    /// How many hours were compared.
    pub hours: usize,
}

/// One feature of the sampled rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FeatureShift {
    /// The feature's name.
    pub feature: String,
    /// The mean in the source.
    pub source_mean: f64,
    /// The mean in the target.
    pub target_mean: f64,
    /// The difference, in pooled standard deviations.
    pub standardised_shift: f64,
}

/// The system's trips in one local hour of the day.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HourShift {
    /// Whether the hour is on Saturdays and Sundays.
    pub weekend: bool,
    /// On the local clock, 0 to 23.
    pub hour_of_day: u8,
    /// The mean in the source.
    pub source_mean: f64,
    /// The mean in the target.
    pub target_mean: f64,
}

/// A station's trips an hour.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StationShift {
    /// The station's id.
    pub station_id: String,
    /// The mean in the source.
    pub source_mean: f64,
    /// The mean in the target.
    pub target_mean: f64,
}

/// The squared maximum mean discrepancy between source and target, before and after the generator.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GeneratorReport {
    /// Of the source's rows as they were.
    pub mmd_before: f64,
    /// Of the rows that the generator moved.
    pub mmd_after: f64,
    /// The minibatches that it was trained on.
    pub steps: u32,
}

/// How well the transport was solved, and what trimming dropped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TransportReport {
    /// Sinkhorn's iterations, in the batch that needed most.
    pub iterations: u32,
    /// The L1 error of the plan's marginals, in the worst batch.
    pub marginal_error: f64,
    /// The share of the plan's mass that was dropped.
    pub trimmed_mass: f64,
    /// Source rows that lost all their mass, and so were not transported.
    pub emptied_rows: usize,
    /// The days that the trimmed mass came from.
    pub trimmed_days: Vec<TrimmedDay>,
    /// The 25 stations that most of the trimmed mass came from.
    pub trimmed_stations: Vec<TrimmedStation>,
}

/// One of the two windows of an adaptation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = AdaptationPeriod)]
pub enum Domain {
    /// The earlier window.
    Source,
    /// The recent window.
    Target,
}

/// A day that trimmed mass came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrimmedDay {
    /// The local date, as YYYY-MM-DD.
    pub date: String,
    /// The window that the day is in.
    pub period: Domain,
    /// The day's share of the trimmed mass. Each period's shares add up to 1.
    pub share: f64,
}

/// A station that trimmed mass came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrimmedStation {
    /// The station's id.
    pub station_id: String,
    /// The station's share of the trimmed mass, over both periods.
    pub share: f64,
}

/// The loss with all stages up to one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StageLoss {
    /// The stage's name.
    pub stage: String,
    /// The loss that the report's `stage_loss` describes.
    pub loss: f64,
}

/// Where a sampled row came from: a row and a column of its panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StationHour {
    pub hour: usize,
    pub station: usize,
}

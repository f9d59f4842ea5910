//! What an adaptation found and did.

use std::collections::BTreeMap;

use dockcast_domain::time::date_of_day;
use ndarray::{ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Dataset, Panel, transport::Transported};

const LISTED_STATIONS: usize = 25;

/// What an adaptation found in the departures, and what it did about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = AdaptationReport)]
pub struct Report {
    pub rows: RowCounts,
    /// Absent where there is no earlier year.
    pub shift: Option<Shift>,
    /// Absent for methods without a generator.
    pub generator: Option<GeneratorReport>,
    /// Absent for methods without transport.
    pub transport: Option<TransportReport>,
    /// The loss as each stage is added.
    pub stages: Vec<StageLoss>,
    /// Which loss that is, and on which rows it was measured.
    pub stage_loss: String,
}

/// The station-hours that were sampled for the fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RowCounts {
    pub source: usize,
    pub labelled: usize,
    pub unlabelled: usize,
}

/// How the target differs from the source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shift {
    pub features: Vec<FeatureShift>,
    pub hours: Vec<HourShift>,
    /// The 25 stations that moved most.
    pub stations: Vec<StationShift>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FeatureShift {
    pub feature: String,
    pub source_mean: f64,
    pub target_mean: f64,
    /// The difference, in pooled standard deviations.
    pub standardised_shift: f64,
}

/// The system's trips in one local hour of the day.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HourShift {
    pub weekend: bool,
    pub hour_of_day: u8,
    pub source_mean: f64,
    pub target_mean: f64,
}

/// A station's trips an hour.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StationShift {
    pub station_id: String,
    pub source_mean: f64,
    pub target_mean: f64,
}

/// The squared maximum mean discrepancy between source and target, before and after the generator.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GeneratorReport {
    pub mmd_before: f64,
    pub mmd_after: f64,
    pub steps: u32,
}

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
    pub trimmed_days: Vec<TrimmedDay>,
    /// The 25 stations that most of the trimmed mass came from.
    pub trimmed_stations: Vec<TrimmedStation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = AdaptationPeriod)]
pub enum Period {
    Source,
    Target,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrimmedDay {
    /// The local date, as YYYY-MM-DD.
    pub date: String,
    pub period: Period,
    /// The day's share of the trimmed mass. Each period's shares add up to 1.
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrimmedStation {
    pub station_id: String,
    /// The station's share of the trimmed mass, over both periods.
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StageLoss {
    pub stage: String,
    pub loss: f64,
}

/// Where a sampled row came from: a row and a column of its panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub hour: usize,
    pub station: usize,
}

/// The mean of the values that are known.
#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    count: u32,
}

impl Mean {
    fn add(&mut self, value: f32) {
        self.sum += f64::from(if value.is_nan() { 0.0 } else { value });
        self.count += u32::from(!value.is_nan());
    }

    fn value(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / f64::from(self.count))
    }
}

/// Mean departures of the system by weekend and hour of day, and of each station.
fn mean_departures(panel: &Panel) -> (BTreeMap<(bool, u8), Mean>, Vec<Mean>) {
    let (mut hours, mut stations) = (BTreeMap::new(), vec![Mean::default(); panel.departures.ncols()]);
    for (covariates, counts) in panel.covariates.iter().zip(panel.departures.rows()) {
        let mut system = Mean::default();
        for (station, &count) in stations.iter_mut().zip(counts) {
            station.add(count);
            system.add(count);
        }
        if system.count > 0 {
            let slot: &mut Mean = hours.entry((covariates.weekday >= 5, covariates.hour_of_day)).or_default();
            slot.add(system.sum as f32);
        }
    }
    (hours, stations)
}

impl Shift {
    /// Compares the panels, and samples of their residual features, `[row, feature]`. None without a source.
    pub fn measure(
        dataset: &Dataset,
        names: &[&str],
        source: ArrayView2<f32>,
        target: ArrayView2<f32>,
    ) -> Option<Shift> {
        let (old_hours, old_stations) = mean_departures(dataset.source.as_ref()?);
        let (new_hours, new_stations) = mean_departures(&dataset.target);
        let hours = old_hours.into_iter().filter_map(|(slot @ (weekend, hour_of_day), old)| {
            Some(HourShift {
                weekend,
                hour_of_day,
                source_mean: old.value()?,
                target_mean: new_hours.get(&slot)?.value()?,
            })
        });
        let stations = dataset.stations.iter().zip(old_stations).zip(new_stations).filter_map(
            |((station, old), new)| {
                Some(StationShift {
                    station_id: station.id().to_owned(),
                    source_mean: old.value()?,
                    target_mean: new.value()?,
                })
            },
        );
        let columns = source.axis_iter(Axis(1)).zip(target.axis_iter(Axis(1)));
        Some(Shift {
            features: names
                .iter()
                .zip(columns)
                .filter_map(|(name, (old, new))| FeatureShift::new(name, old, new))
                .collect(),
            hours: hours.collect(),
            stations: largest(stations.collect(), |station| {
                (station.target_mean - station.source_mean).abs()
            }),
        })
    }
}

impl FeatureShift {
    fn new(name: &str, source: ArrayView1<f32>, target: ArrayView1<f32>) -> Option<Self> {
        let (source, target) = (source.mapv(f64::from), target.mapv(f64::from));
        let (source_mean, target_mean) = (source.mean()?, target.mean()?);
        let spread = source.var(0.0).midpoint(target.var(0.0)).sqrt().max(1e-6);
        let standardised_shift = (target_mean - source_mean) / spread;
        standardised_shift.is_finite().then(|| Self {
            feature: name.into(),
            source_mean,
            target_mean,
            standardised_shift,
        })
    }
}

impl TransportReport {
    /// `source` and `target` say where the transport's rows came from, in its order.
    pub fn new(transported: &Transported, dataset: &Dataset, source: &[Cell], target: &[Cell]) -> Self {
        let kept = &transported.source_kept;
        let trimmed_mass = 1.0 - kept.iter().copied().map(f64::from).sum::<f64>() / kept.len().max(1) as f64;
        // Whole plans lose this much to rounding.
        let trimmed_mass = if trimmed_mass < 1e-4 { 0.0 } else { trimmed_mass };
        let sides = [
            (Period::Source, dataset.source.as_ref(), source, kept),
            (Period::Target, Some(&dataset.target), target, &transported.target_kept),
        ];
        let (mut days, mut stations) = (BTreeMap::new(), BTreeMap::new());
        for (period, panel, cells, kept) in sides {
            let Some(panel) = panel.filter(|_| trimmed_mass > 0.0) else { continue };
            let total: f64 = kept.iter().map(|&kept| f64::from(1.0 - kept)).sum();
            for (cell, &kept) in cells.iter().zip(kept) {
                let share = f64::from(1.0 - kept) / total.max(f64::MIN_POSITIVE);
                *days.entry((period, panel.covariates[cell.hour].day)).or_default() += share;
                *stations.entry(cell.station).or_default() += share / 2.0;
            }
        }
        let day = |((period, day), share)| TrimmedDay { date: date_of_day(day).to_string(), period, share };
        let station = |(index, share): (usize, f64)| TrimmedStation {
            station_id: dataset.stations[index].id().to_owned(),
            share,
        };
        Self {
            iterations: transported.iterations,
            marginal_error: transported.marginal_error,
            trimmed_mass,
            emptied_rows: transported.emptied_rows,
            trimmed_days: days.into_iter().map(day).collect(),
            trimmed_stations: largest(stations.into_iter().map(station).collect(), |station| station.share),
        }
    }
}

fn largest<T>(mut stations: Vec<T>, size: impl Fn(&T) -> f64) -> Vec<T> {
    stations.sort_by(|a, b| size(b).total_cmp(&size(a)));
    stations.truncate(LISTED_STATIONS);
    stations
}

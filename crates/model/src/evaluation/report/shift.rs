//! Measures how the target differs from the source.

use std::collections::BTreeMap;

use ndarray::{ArrayView1, ArrayView2, Axis};

use super::{FeatureShift, HourShift, Shift, StationShift, ranking::largest};
use crate::{Dataset, Panel};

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
    pub(crate) fn measure(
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

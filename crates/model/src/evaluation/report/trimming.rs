//! Traces the mass that trimming dropped back to its days and stations.

use std::collections::BTreeMap;

use dockcast_domain::time::date_of_day;

use super::{Domain, StationHour, TransportReport, TrimmedDay, TrimmedStation, ranking::largest};
use crate::{Dataset, transport::Transported};

impl TransportReport {
    /// `source` and `target` say where the transport's rows came from, in its order.
    pub(crate) fn new(
        transported: &Transported,
        dataset: &Dataset,
        source: &[StationHour],
        target: &[StationHour],
    ) -> Self {
        let kept = &transported.source_kept;
        let trimmed_mass = 1.0 - kept.iter().copied().map(f64::from).sum::<f64>() / kept.len().max(1) as f64;
        // Whole plans lose this much to rounding.
        let trimmed_mass = if trimmed_mass < 1e-4 { 0.0 } else { trimmed_mass };
        let sides = [
            (Domain::Source, dataset.source.as_ref(), source, kept),
            (Domain::Target, Some(&dataset.target), target, &transported.target_kept),
        ];
        let (mut days, mut stations) = (BTreeMap::new(), BTreeMap::new());
        for (domain, panel, cells, kept) in sides {
            let Some(panel) = panel.filter(|_| trimmed_mass > 0.0) else { continue };
            let total: f64 = kept.iter().map(|&kept| f64::from(1.0 - kept)).sum();
            for (cell, &kept) in cells.iter().zip(kept) {
                let share = f64::from(1.0 - kept) / total.max(f64::MIN_POSITIVE);
                *days.entry((domain, panel.covariates[cell.hour].day)).or_default() += share;
                *stations.entry(cell.station).or_default() += share / 2.0;
            }
        }
        let day =
            |((domain, day), share)| TrimmedDay { date: date_of_day(day).to_string(), period: domain, share };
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

//! Samples of station-hours, as the forests are fitted on them.

use dockcast_domain::time::DAY;
use ndarray::{Array1, Array2, aview2};

use super::{
    features::{self, LAGS, STABLE},
    lags::LastWeek,
};
use crate::{
    Covariates, Panel,
    evaluation::report::StationHour,
    numerics::{
        random::{Random, sample},
        trees::Ensemble,
    },
};

/// Station-hours whose count and lags are all known.
pub struct Rows {
    pub cells: Vec<StationHour>,
    pub stable: Array2<f32>,
    pub lags: Array2<f32>,
    pub log_counts: Array1<f32>,
}

impl Rows {
    /// Draws at most `amount` rows of the `wanted` stations, in random order. `counts` is `[hour, station]`.
    pub fn sample(
        covariates: &[Covariates],
        counts: &Array2<f32>,
        positions: &[[f32; 2]],
        wanted: &[bool],
        amount: usize,
        random: &mut Random,
    ) -> Self {
        // All lags of a station-hour are known if it ends a run of 25 known hours.
        let (mut run, mut whole) = (vec![0; positions.len()], Vec::new());
        for (index, count) in counts.iter().enumerate() {
            let station = index % positions.len();
            let run = &mut run[station];
            *run = if count.is_nan() { 0 } else { *run + 1 };
            whole.extend((*run > DAY && wanted[station]).then_some(index as u32));
        }
        let cell = |pick: usize| StationHour {
            hour: whole[pick] as usize / positions.len(),
            station: whole[pick] as usize % positions.len(),
        };
        let cells: Vec<_> = sample(random, whole.len(), amount).into_iter().map(cell).collect();

        let mut by_hour = vec![Vec::new(); covariates.len()];
        cells.iter().enumerate().for_each(|(row, cell)| by_hour[cell.hour].push(row));
        let (mut last_week, mut lags) =
            (LastWeek::new(positions.len()), vec![[0.0; LAGS.len()]; cells.len()]);
        for (rows, counts) in by_hour.into_iter().zip(counts.rows()) {
            rows.into_iter().for_each(|row| lags[row] = last_week.lags(cells[row].station));
            last_week.push(counts.iter().map(|count| count.ln_1p()));
        }
        let stable: Vec<[f32; STABLE]> = cells
            .iter()
            .map(|cell| features::stable(&covariates[cell.hour])(positions[cell.station]))
            .collect();
        let log_counts = cells.iter().map(|cell| counts[[cell.hour, cell.station]].ln_1p()).collect();
        Self { cells, stable: aview2(&stable).to_owned(), lags: aview2(&lags).to_owned(), log_counts }
    }

    /// What `anchor` leaves unexplained of each row's `log(1 + trips)`.
    pub fn residuals(&self, anchor: &Ensemble) -> Array1<f32> {
        &self.log_counts - &Array1::from(anchor.predict(self.stable.view()))
    }
}

/// A panel's departures for `flow` 0, and its arrivals, if any, for 1.
pub fn flow_counts(panel: &Panel, flow: usize) -> Option<&Array2<f32>> {
    if flow == 0 { Some(&panel.departures) } else { panel.arrivals.as_ref() }
}

//! Measures how the target differs from the source.

use std::collections::BTreeMap;

use dockcast_domain::{
    stations::Station,
    time::{DAY, date_of_day},
};
use ndarray::{ArrayView1, ArrayView2, Axis};

use super::{FeatureShift, HourShift, LikeDates, Shift, StationShift, ranking::largest};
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

/// With fewer like hours than a day has, the years are not compared.
const FEWEST_LIKE_HOURS: usize = DAY as usize;
const WEEKS_A_YEAR: f64 = 365.2425 / 7.0;
/// A station with this many trips in one year, and none in the other, was not merely quiet.
const FEWEST_TRIPS_IN_USE: f64 = 10.0;

/// Pairs of rows, the source's and the target's, that are the same hour a whole number of years apart, to the
/// nearest week. Where the windows are long, the nearest of the years that have most such pairs is taken.
fn like_rows([source, target]: [&Panel; 2]) -> Vec<[usize; 2]> {
    let known = |panel: &Panel| -> BTreeMap<(i32, u8, bool), usize> {
        let rows = panel.covariates.iter().zip(panel.departures.rows()).enumerate();
        let rows = rows.filter(|(_, (_, counts))| counts.iter().any(|count| !count.is_nan()));
        rows.map(|(row, (at, _))| ((at.day, at.hour_of_day, at.holiday), row)).collect()
    };
    let (old, new) = (known(source), known(target));
    let Some((first, last)) = old.keys().next().zip(new.keys().next_back()) else { return Vec::new() };
    let pairs = |years: i32| -> Vec<[usize; 2]> {
        let days = 7 * (f64::from(years) * WEEKS_A_YEAR).round() as i32;
        new.iter()
            .filter_map(|(&(day, hour, holiday), &row)| Some([*old.get(&(day - days, hour, holiday))?, row]))
            .collect()
    };
    let most = (1..=(last.0 - first.0) / 364).rev().map(pairs).max_by_key(Vec::len);
    most.filter(|pairs| pairs.len() >= FEWEST_LIKE_HOURS).unwrap_or_default()
}

fn hour_shifts(panels: [&Panel; 2], like: &[[usize; 2]]) -> Vec<HourShift> {
    let mut slots = BTreeMap::<(bool, u8), [Mean; 2]>::new();
    for rows in like {
        let at = &panels[1].covariates[rows[1]];
        for ((mean, panel), &row) in
            slots.entry((at.weekday >= 5, at.hour_of_day)).or_default().iter_mut().zip(panels).zip(rows)
        {
            mean.add(panel.departures.row(row).iter().filter(|count| !count.is_nan()).sum());
        }
    }
    let shift = |((weekend, hour_of_day), [old, new]): (_, [Mean; 2])| {
        Some(HourShift { weekend, hour_of_day, source_mean: old.value()?, target_mean: new.value()? })
    };
    slots.into_iter().filter_map(shift).collect()
}

/// The stations that were in use in both years, those that opened, and those that closed.
fn station_shifts(stations: &[Station], panels: [&Panel; 2], like: &[[usize; 2]]) -> [Vec<StationShift>; 3] {
    let mut means = vec![[Mean::default(); 2]; stations.len()];
    for (year, row) in like.iter().flat_map(|rows| rows.iter().enumerate()) {
        means
            .iter_mut()
            .zip(panels[year].departures.row(*row))
            .for_each(|(mean, &count)| mean[year].add(count));
    }
    let is_absent =
        |own: Mean, other: Mean| own.count == 0 || (own.sum == 0.0 && other.sum >= FEWEST_TRIPS_IN_USE);
    let [mut both, mut opened, mut closed] = [const { Vec::new() }; 3];
    for (station, [old, new]) in stations.iter().zip(means).filter(|(_, [old, new])| old.sum + new.sum > 0.0)
    {
        let [source_mean, target_mean] = [old, new].map(|mean| mean.value().unwrap_or(0.0));
        let list = match (is_absent(old, new), is_absent(new, old)) {
            (true, _) => &mut opened,
            (_, true) => &mut closed,
            _ => &mut both,
        };
        list.push(StationShift { station_id: station.id().to_owned(), source_mean, target_mean });
    }
    let change = |station: &StationShift| (station.target_mean - station.source_mean).abs();
    for list in [&mut opened, &mut closed] {
        list.sort_by(|a, b| change(b).total_cmp(&change(a)));
    }
    [largest(both, change), opened, closed]
}

impl Shift {
    /// Compares the panels, and samples of their residual features, `[row, feature]`. None without a source.
    pub(crate) fn measure(
        dataset: &Dataset,
        names: &[&str],
        source: ArrayView2<f32>,
        target: ArrayView2<f32>,
    ) -> Option<Shift> {
        let panels = [dataset.source.as_ref()?, &dataset.target];
        let like = like_rows(panels);
        let date =
            |year: usize, rows: &[usize; 2]| date_of_day(panels[year].covariates[rows[year]].day).to_string();
        let dates = like.first().zip(like.last()).map(|(first, last)| LikeDates {
            source_first: date(0, first),
            source_last: date(0, last),
            target_first: date(1, first),
            target_last: date(1, last),
            hours: like.len(),
        });
        let [stations, opened, closed] = station_shifts(&dataset.stations, panels, &like);
        let columns = source.axis_iter(Axis(1)).zip(target.axis_iter(Axis(1)));
        let features =
            names.iter().zip(columns).filter_map(|(name, (old, new))| FeatureShift::new(name, old, new));
        Some(Shift {
            features: features.collect(),
            dates,
            hours: hour_shifts(panels, &like),
            stations,
            opened,
            closed,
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

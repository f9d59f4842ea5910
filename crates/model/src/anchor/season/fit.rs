//! Learns the seasons from the years before the target's end.

use std::sync::Arc;

use rayon::prelude::*;

use super::{
    cycle::Climate,
    days::DayTotal,
    dynamics::Scales,
    filter::DailyFilter,
    nodes::Nodes,
    past::Past,
    sample::fit_stations,
    shape::SeasonalShape,
    state::{Normals, Seasons},
    stations::StationSeasons,
};
use crate::{
    anchor::{shares::neighbours::finite_position, total::filter::TotalFilter},
    data::Dataset,
    numerics::search::{Scaling, coordinate_search},
};

const SCALINGS: [Scaling<Scales>; 3] = [
    |scales, by| scales.weather *= by,
    |scales, by| scales.roughness *= by,
    |scales, by| scales.growth *= by,
];
/// The log likelihood that scaling a setting by a factor of e must gain.
const RIDGE_PENALTY: f64 = 0.8;
/// The last days on which the scales are fitted, which bounds the cost.
const SCALED_DAYS: usize = 2 * 365;

/// The seasons as they stood at the target's start. `departures` is the hourly filter at its end, whose calendar and
/// weather effects are taken out of every day.
pub fn fit_seasons(dataset: &Dataset, departures: &TotalFilter, flows: usize) -> Seasons {
    let target = &dataset.target.covariates;
    let nodes = Nodes { fitted_on: target[target.len() - 1].day };
    let climate = Climate { latitude: latitude(dataset) };
    let of_system = || {
        let Past { days, hours, weather } = Past::read(dataset, climate, departures);
        let before = &days[..days.partition_point(|day| day.day < target[0].day)];
        (replay(climate, fit_scales(climate, &days), before).0, SeasonalShape::fit(nodes, &hours), weather)
    };
    let of_stations = |flow: usize| {
        let sample = dataset.years.sample.as_ref()?;
        let counts = sample.flows()[flow]?;
        Some(fit_stations(nodes, &sample.covariates, counts.view()))
    };
    let or_none = |flow| of_stations(flow).unwrap_or_else(|| StationSeasons::new(dataset.stations.len()));
    let ((filter, shape, weather), stations) =
        rayon::join(of_system, || (0..flows).into_par_iter().map(or_none).collect());
    Seasons::new(filter, Arc::new(Normals { nodes, weather, shape, stations }))
}

/// The scales under which the last of `days` are likeliest.
pub fn fit_scales(climate: Climate, days: &[DayTotal]) -> Scales {
    let days = &days[days.len().saturating_sub(SCALED_DAYS)..];
    coordinate_search(Scales::default(), &SCALINGS, RIDGE_PENALTY, |&scales| replay(climate, scales, days).1)
}

/// The filter after `days`, and their negative log likelihood.
fn replay(climate: Climate, scales: Scales, days: &[DayTotal]) -> (DailyFilter, f64) {
    let mut filter = DailyFilter::new(climate, scales);
    let loss = days.iter().map(|day| filter.observe(day)).sum();
    (filter, loss)
}

/// The stations' median latitude.
fn latitude(dataset: &Dataset) -> Option<f64> {
    let mut latitudes: Vec<f64> =
        dataset.stations.iter().filter_map(finite_position).map(|[lat, _]| lat).collect();
    latitudes.sort_by(f64::total_cmp);
    latitudes.get(latitudes.len() / 2).copied().or(dataset.years.latitude)
}

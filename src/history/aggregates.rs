//! Sums and means of past demand.

use dockcast_domain::time::{Span, Spans, WEEK};
use dockcast_model::Covariates;
use ndarray::Array2;

use super::{History, panels, screening};
use crate::error::Result;

/// Departures, then arrivals.
type Flows<T> = [T; 2];

/// By hour: the sums of the counts that are known, over `stations` or else all.
pub async fn hourly_sums(
    history: &History,
    span: Span,
    stations: Option<&[usize]>,
) -> Result<Vec<(Covariates, Flows<Option<u64>>)>> {
    let panel = panels::with_hindsight(history, span).await?.panel;
    let all: Vec<_> = (0..history.stations.len()).collect();
    let sum = |counts: &Array2<f32>, row: usize| {
        let counts = stations.unwrap_or(&all).iter().map(|&station| counts[[row, station]]);
        counts.filter(|count| !count.is_nan()).map(|count| count as u64).reduce(|a, b| a + b)
    };
    let flows = panel.flows();
    let rows = panel.covariates.iter().enumerate();
    Ok(rows.map(|(row, &covariates)| (covariates, flows.map(|counts| sum(counts?, row)))).collect())
}

/// Mean trips in each of the week's 168 hours, from Monday 00:00; `None` where nothing is known.
pub async fn weekly_means(
    history: &History,
    span: Span,
    stations: Option<&[usize]>,
) -> Result<Flows<Vec<Option<f32>>>> {
    let hours = hourly_sums(history, span, stations).await?;
    Ok([0, 1].map(|flow| {
        let mut slots = [(0, 0); WEEK as usize];
        for (at, count) in hours.iter().filter_map(|(at, counts)| Some((at, counts[flow]?))) {
            let (trips, hours) = &mut slots[at.hour_of_week()];
            (*trips, *hours) = (*trips + count, *hours + 1);
        }
        slots.map(|(trips, hours)| (hours > 0).then(|| trips as f32 / hours as f32)).to_vec()
    }))
}

/// What is stored of one local day.
pub struct DaySum {
    pub day: Span,
    pub covered_hours: usize,
    pub implausible_hours: usize,
    pub closed_hours: usize,
    pub departures: i64,
}

/// Each day from the first with a stored count in `span` to the last, gaps included.
pub fn daily_sums(history: &History, span: Span) -> Vec<DaySum> {
    let (hours, closed) = (history.hours_within(span), Spans::new(history.closures.of_system()));
    let (mut rest, mut days) = (hours, Vec::new());
    let mut start = hours.first().map_or(0, |first| first.hour);
    while !rest.is_empty() {
        let day = history.clock.day_around(start);
        start = day.to.max(start + 1);
        let within;
        (within, rest) = rest.split_at(rest.partition_point(|hour| hour.hour < start));
        days.push(DaySum {
            day,

            covered_hours: within.iter().filter(|hour| hour.covered).count(),
            implausible_hours: history
                .screening
                .implausible_within(day)
                .map(|hours| {
                    within.iter().filter(|hour| hour.covered && hours.span.contains(hour.hour)).count()
                })
                .sum(),
            closed_hours: closed.hours_within(day),
            departures: within.iter().map(screening::departures).sum::<u64>().cast_signed(),
        });
    }
    days
}

/// What is known of one station in a window.
#[derive(Clone)]
pub struct StationSum {
    pub known_hours: usize,
    pub departures: u64,
    /// By local day from the window's first; `None` where nothing is known.
    pub daily_departures: Vec<Option<u32>>,
}

/// By station. `span` is not empty.
pub async fn station_sums(history: &History, span: Span) -> Result<Vec<StationSum>> {
    let panel = panels::with_hindsight(history, span).await?.panel;
    let (first_day, last_day) = (panel.covariates[0].day, panel.covariates[span.len() - 1].day);
    let daily_departures = vec![None; (last_day - first_day + 1) as usize];
    let mut stations =
        vec![StationSum { known_hours: 0, departures: 0, daily_departures }; history.stations.len()];
    for (at, counts) in panel.covariates.iter().zip(panel.departures.outer_iter()) {
        for (station, &count) in stations.iter_mut().zip(counts).filter(|(_, count)| !count.is_nan()) {
            station.known_hours += 1;
            station.departures += count as u64;
            let day = &mut station.daily_departures[(at.day - first_day) as usize];
            *day = Some(day.unwrap_or(0).saturating_add(count as u32));
        }
    }
    Ok(stations)
}

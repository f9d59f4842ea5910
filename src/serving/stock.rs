//! Which stations will run empty or full.

use dockcast_model::{stock, stock::Assessment};

use super::ServedForecast;
use crate::history::Stations;

/// The chain's cost grows with the square of the docks, and no real station comes near this.
const MAX_DOCKS: u32 = 1000;

pub struct StationStock {
    pub capacity: Option<u32>,
    /// Absent without a capacity, without a forecast of arrivals, and for a station that is closed.
    pub assessment: Option<Assessment>,
}

pub fn assess(stations: &Stations, forecast: &ServedForecast, station: usize, hours: usize) -> StationStock {
    let report = stations.stock[station].as_ref();
    let bikes = report.map(|report| report.bikes.cast_unsigned());
    // Broken bikes and docks take up room, so what the feed counts is nearer the truth than the listed capacity.
    let usable = report.and_then(|report| Some(report.bikes.saturating_add(report.docks?).cast_unsigned()));
    let listed = stations[station].capacity;
    let positive = |docks: &u32| *docks > 0;
    let room = usable.filter(positive).or(listed.filter(positive)).map(|docks| docks.max(bikes.unwrap_or(0)));
    let open = report.is_none_or(|report| report.installed && report.renting);

    let flows = &forecast.flows;
    let room = room.filter(|&room| open && room <= MAX_DOCKS);
    let assessment = room.zip(flows.arrivals.as_ref()).map(|(room, arrivals)| {
        let [departures, arrivals] =
            [&flows.departures, arrivals].map(|flow| flow.mean.row(station).to_vec());
        stock::assess(room, bikes, &departures[..hours], &arrivals[..hours])
    });
    StationStock { capacity: listed.filter(positive).or(usable), assessment }
}

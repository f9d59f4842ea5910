//! Writes forecasts as JSON and CSV.

use std::sync::Arc;

use dockcast_domain::time::LocalTime;
use dockcast_model::{FlowForecast, NegativeBinomial};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use super::parameters::Detail;
use crate::{
    api::{basis, csv::CsvWriter, listing::rounded},
    error::Result,
    history::History,
    serving::{Measure, ServedForecast, basis::Basis},
};

/// Trips in one hour.
#[derive(Serialize, ToSchema)]
pub struct Demand<'a> {
    mean: f32,
    /// By level: `p10`, `p50`, `p97.5`.
    #[schema(value_type = BTreeMap<String, u32>)]
    quantiles: Quantiles<'a>,
    /// With `explain`: the trips that the anchor expects.
    #[serde(skip_serializing_if = "Option::is_none")]
    anchor: Option<f32>,
    /// With `explain`: the trips that the residual predictor adds to the anchor.
    #[serde(skip_serializing_if = "Option::is_none")]
    residual: Option<f32>,
}

struct Quantiles<'a>(&'a Writer, NegativeBinomial);

impl Quantiles<'_> {
    fn with_values<T>(&self, use_values: impl FnOnce(&[u32]) -> T) -> T {
        let Self(writer, distribution) = self;
        let mut values = [0; 99];
        let values = &mut values[..writer.levels.len()];
        distribution.quantiles(&writer.levels, values);
        use_values(values)
    }
}

impl Serialize for Quantiles<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_values(|values| serializer.collect_map(self.0.labels.iter().zip(values)))
    }
}

#[derive(Serialize, ToSchema)]
pub struct HourForecast<'a> {
    hour: &'a LocalTime,
    departures: Demand<'a>,
    /// Absent for a system with departures only.
    #[serde(skip_serializing_if = "Option::is_none")]
    arrivals: Option<Demand<'a>>,
    /// Present, and true, where no bike can be taken: in a declared closure, or while a feed says so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    closed: bool,
}

#[derive(Serialize, ToSchema)]
pub struct StationForecast<'a> {
    station_id: &'a str,
    name: Option<&'a str>,
    /// It has no history, and is forecast from its neighbours.
    from_neighbours: bool,
    /// It has had no trips where many were expected, so it is taken to be closed, and forecast near zero until it has one.
    found_closed: bool,
    hours: Vec<HourForecast<'a>>,
}

#[derive(Serialize, ToSchema)]
pub struct StationAnswer<'a> {
    #[serde(flatten)]
    basis: &'a Basis,
    /// If not, this is what it would see if it were open.
    active: bool,
    #[serde(flatten)]
    station: StationForecast<'a>,
}

#[derive(Serialize, ToSchema)]
pub struct ForecastPage<'a> {
    #[serde(flatten)]
    basis: &'a Basis,
    /// Pass it as `after` for the next page; null on the last.
    next: Option<i64>,
    items: Vec<StationForecast<'a>>,
}

#[derive(Serialize, ToSchema)]
pub struct Totals<'a> {
    #[serde(flatten)]
    basis: &'a Basis,
    /// How many stations were summed.
    stations: usize,
    hours: Vec<HourForecast<'a>>,
}

pub struct Writer {
    history: Arc<History>,
    forecast: Arc<ServedForecast>,
    hours: usize,
    levels: Vec<f32>,
    labels: Vec<String>,
    explain: bool,
    measure: Measure,
    /// Where it is not the forecast's own.
    basis: Option<Basis>,
}

impl Writer {
    pub fn new(
        history: &Arc<History>,
        forecast: &Arc<ServedForecast>,
        hours: usize,
        levels: Vec<f64>,
        detail: &Detail,
    ) -> Self {
        let measure = detail.measure.unwrap_or_default();
        let lacks_demand = measure == Measure::Demand && forecast.flows.demand.is_none();
        Self {
            measure,
            basis: lacks_demand.then(|| forecast.basis.with_trips_for_demand()),
            history: history.clone(),
            forecast: forecast.clone(),
            hours,
            labels: levels.iter().map(|&level| crate::api::quantiles::label(level)).collect(),
            levels: levels.into_iter().map(|level| level as f32).collect(),
            explain: detail.explain == Some(true),
        }
    }

    pub fn basis(&self) -> &Basis {
        self.basis.as_ref().unwrap_or(&self.forecast.basis)
    }

    /// The hours of one station, or of the sum of several.
    fn hours<'a>(&'a self, stations: &'a [usize]) -> impl Iterator<Item = HourForecast<'a>> {
        let (departures, arrivals) = self.forecast.flows_of(self.measure);
        let demand = move |flow: &FlowForecast, hour: usize| {
            let distribution =
                if let [station] = stations { flow.at(*station, hour) } else { flow.total(stations, hour) };
            let mean = rounded(distribution.mean);
            let anchor = self
                .explain
                .then(|| rounded(stations.iter().map(|&station| flow.anchor[[station, hour]]).sum()));
            Demand {
                mean,
                quantiles: Quantiles(self, distribution),
                anchor,
                residual: anchor.map(|anchor| rounded(mean - anchor)),
            }
        };
        self.forecast.hours[..self.hours].iter().enumerate().map(move |(index, hour)| HourForecast {
            hour,
            departures: demand(departures, index),
            arrivals: arrivals.map(|flow| demand(flow, index)),
            closed: !stations.is_empty()
                && stations.iter().all(|&station| self.forecast.is_closed(station, index)),
        })
    }

    fn station<'a>(&'a self, station: &'a usize) -> StationForecast<'a> {
        StationForecast {
            station_id: self.history.stations.id(*station),
            name: self.history.stations[*station].name.as_deref(),
            from_neighbours: self.forecast.flows.from_neighbours[*station],
            found_closed: self.forecast.flows.found_closed[*station],
            hours: self.hours(std::slice::from_ref(station)).collect(),
        }
    }

    pub fn json_station(&self, station: usize, active: bool) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&StationAnswer {
            basis: self.basis(),
            active,
            station: self.station(&station),
        })?)
    }

    pub fn json_totals(&self, stations: &[usize]) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&Totals {
            basis: self.basis(),
            stations: stations.len(),
            hours: self.hours(stations).collect(),
        })?)
    }

    /// A page's text before and after its items, which are its last field.
    pub fn json_frame(&self, next: Option<i64>) -> Result<(Vec<u8>, Vec<u8>)> {
        let mut start = serde_json::to_vec(&ForecastPage { basis: self.basis(), next, items: Vec::new() })?;
        let end = start.split_off(start.len() - "]}".len());
        Ok((start, end))
    }

    pub fn json_items(&self, stations: &[usize], is_first_chunk: bool) -> Result<Vec<u8>> {
        let mut text = Vec::with_capacity(stations.len() * self.hours * 200);
        for station in stations {
            if !(is_first_chunk && text.is_empty()) {
                text.push(b',');
            }
            serde_json::to_writer(&mut text, &self.station(station))?;
        }
        Ok(text)
    }

    pub fn csv_header(&self, by_station: bool) -> Vec<u8> {
        let flows =
            ["departures"].into_iter().chain(self.forecast.flows.arrivals.as_ref().map(|_| "arrivals"));
        let explained = ["anchor", "residual"].into_iter().filter(|_| self.explain);
        let fields = ["mean"].into_iter().chain(self.labels.iter().map(String::as_str)).chain(explained);
        let mut writer = CsvWriter::default();
        if by_station {
            writer.field("station_id");
        }
        writer.field("hour");
        flows.for_each(|flow| fields.clone().for_each(|field| writer.field(&format!("{flow}_{field}"))));
        if by_station {
            writer.field("from_neighbours");
            writer.field("found_closed");
        }
        writer.field("closed");
        basis::COLUMNS.into_iter().for_each(|column| writer.field(column));
        writer.end_row();
        writer.finish()
    }

    pub fn csv_rows(&self, stations: &[usize]) -> Vec<u8> {
        let (mut writer, basis) = (CsvWriter::default(), basis::fields(self.basis()));
        for &station in stations {
            for hour in self.hours(&[station]) {
                writer.text(self.history.stations.id(station));
                hour.write_csv(&mut writer);
                writer.flag(self.forecast.flows.from_neighbours[station]);
                writer.flag(self.forecast.flows.found_closed[station]);
                hour.end_row(&mut writer, &basis);
            }
        }
        writer.finish()
    }

    pub fn csv_totals(&self, stations: &[usize]) -> Vec<u8> {
        let (mut writer, basis) = (CsvWriter::default(), basis::fields(self.basis()));
        for hour in self.hours(stations) {
            hour.write_csv(&mut writer);
            hour.end_row(&mut writer, &basis);
        }
        writer.finish()
    }
}

impl HourForecast<'_> {
    fn end_row(&self, writer: &mut CsvWriter, basis: &[String]) {
        writer.flag(self.closed);
        basis.iter().for_each(|field| writer.field(field));
        writer.end_row();
    }

    fn write_csv(&self, writer: &mut CsvWriter) {
        let (mut integer, mut decimal) = (itoa::Buffer::new(), zmij::Buffer::new());
        writer.field(&self.hour.0);
        for demand in [Some(&self.departures), self.arrivals.as_ref()].into_iter().flatten() {
            writer.field(decimal.format(demand.mean));
            demand
                .quantiles
                .with_values(|values| values.iter().for_each(|&value| writer.field(integer.format(value))));
            for part in demand.anchor.into_iter().chain(demand.residual) {
                writer.field(decimal.format(part));
            }
        }
    }
}

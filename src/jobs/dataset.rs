//! Reads what a model is fitted on.

use dockcast_domain::time::{Hour, Span};
use dockcast_model::{Dataset, Panel, Preset, Years};
use ndarray::Array2;

use crate::{
    error::{Error, Result},
    history::{History, Presence, panels, stock, years},
};

/// The hours that a model is fitted on.
#[derive(Clone, Copy, PartialEq)]
pub struct Windows {
    pub source: Option<Span>,
    pub lead_in: Option<Span>,
    pub target: Span,
}

/// A dataset of only the stations that were open at some time in it.
pub struct Training {
    pub dataset: Dataset,
    pub windows: Windows,
    /// Each of the dataset's stations, as an index into the system's.
    pub stations: Vec<usize>,
    /// By the operator's own ids.
    pub open_at_start: Vec<String>,
    /// As of the target's end.
    pub presence: Presence,
}

impl Training {
    /// `years` are the system's, up to the target's end or further.
    pub async fn load(history: &History, windows: Windows, years: &Years) -> Result<Self> {
        let read = async |span: Span| {
            let (mut weeks, stock) =
                tokio::try_join!(panels::with_hindsight(history, span), stock::digests(history, span))?;
            weeks.panel.stock = stock;
            Ok::<_, Error>(weeks)
        };
        let optional = async |span: Option<Span>| match span {
            Some(span) => read(span).await.map(|weeks| Some(weeks.panel)),
            None => Ok(None),
        };
        let (earlier, lead_in, mut later) =
            tokio::try_join!(optional(windows.source), optional(windows.lead_in), read(windows.target))?;
        if later.panel.arrivals.as_ref().is_some_and(|counts| !counts.iter().any(|&count| count > 0.0)) {
            later.panel.arrivals = None;
        }
        let mut known = vec![false; history.stations.len()];
        for row in earlier.iter().chain([&later.panel]).flat_map(|panel| panel.departures.outer_iter()) {
            known.iter_mut().zip(row).for_each(|(known, count)| *known |= !count.is_nan());
        }
        for digest in earlier.iter().chain([&later.panel]).flat_map(|panel| &panel.stock) {
            known.iter_mut().enumerate().for_each(|(station, known)| *known |= digest.is_watched(station));
        }
        let mut stations: Vec<_> = (0..known.len()).filter(|&station| known[station]).collect();
        // So that the order of imports does not decide which rows a seed draws.
        stations.sort_by_key(|&station| history.stations.id(station));
        let dataset = Dataset {
            stations: stations.iter().map(|&station| history.stations[station].clone()).collect(),
            source: earlier.map(|panel| columns(&panel, &stations)),
            lead_in: lead_in.map(|panel| columns(&panel, &stations)),
            target: columns(&later.panel, &stations),
            years: years_until(years, windows.target.to, &stations),
        };
        let own_id = |&station: &usize| history.stations[station].own_ids().next().map(Into::into);
        let open_at_start = later.open_at_start.iter().filter_map(own_id).collect();
        Ok(Self { dataset, windows, stations, open_at_start, presence: later.presence })
    }
}

/// The years before `end`, if the preset learns from them.
pub async fn years_for(history: &History, preset: Preset, end: Hour) -> Result<Years> {
    if preset == Preset::Full { years::read(history, end).await } else { Ok(Years::default()) }
}

fn years_until(years: &Years, end: Hour, stations: &[usize]) -> Years {
    let hours = years.hours.iter().take_while(|hour| hour.covariates.hour < end).copied().collect();
    let sample = years.sample.as_ref().map(|sample| {
        first_rows(sample, sample.covariates.partition_point(|covariates| covariates.hour < end), stations)
    });
    Years { latitude: years.latitude, hours, sample }
}

pub fn columns(panel: &Panel, stations: &[usize]) -> Panel {
    first_rows(panel, panel.covariates.len(), stations)
}

fn first_rows(panel: &Panel, rows: usize, stations: &[usize]) -> Panel {
    let select = |counts: &Array2<f32>| {
        Array2::from_shape_fn((rows, stations.len()), |(row, column)| counts[[row, stations[column]]])
    };
    let covariates = panel.covariates[..rows].to_vec();
    let mut columns = vec![None; panel.departures.ncols()];
    stations.iter().enumerate().for_each(|(column, &station)| columns[station] = Some(column));
    let stock = panel
        .stock
        .iter()
        .take(rows)
        .map(|digest| digest.reindexed(stations.len(), |station| columns[station]))
        .collect();
    Panel {
        covariates,
        departures: select(&panel.departures),
        arrivals: panel.arrivals.as_ref().map(select),
        stock,
    }
}

//! Reads what a model is fitted on.

use dockcast_domain::time::Span;
use dockcast_model::{Dataset, Panel};
use ndarray::Array2;

use crate::{
    error::Result,
    history::{History, Presence, panels},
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
    pub async fn load(history: &History, windows: Windows) -> Result<Self> {
        let optional = async |span: Option<Span>| match span {
            Some(span) => panels::with_hindsight(history, span).await.map(|weeks| Some(weeks.panel)),
            None => Ok(None),
        };
        let (earlier, lead_in, mut later) = tokio::try_join!(
            optional(windows.source),
            optional(windows.lead_in),
            panels::with_hindsight(history, windows.target)
        )?;
        if later.panel.arrivals.as_ref().is_some_and(|counts| !counts.iter().any(|&count| count > 0.0)) {
            later.panel.arrivals = None;
        }
        let mut known = vec![false; history.stations.len()];
        for row in earlier.iter().chain([&later.panel]).flat_map(|panel| panel.departures.outer_iter()) {
            known.iter_mut().zip(row).for_each(|(known, count)| *known |= !count.is_nan());
        }
        let mut stations: Vec<_> = (0..known.len()).filter(|&station| known[station]).collect();
        // So that the order of imports does not decide which rows a seed draws.
        stations.sort_by_key(|&station| history.stations.id(station));
        let dataset = Dataset {
            stations: stations.iter().map(|&station| history.stations[station].clone()).collect(),
            source: earlier.map(|panel| columns(panel, &stations)),
            lead_in: lead_in.map(|panel| columns(panel, &stations)),
            target: columns(later.panel, &stations),
        };
        let own_id = |&station: &usize| history.stations[station].own_ids().next().map(Into::into);
        let open_at_start = later.open_at_start.iter().filter_map(own_id).collect();
        Ok(Self { dataset, windows, stations, open_at_start, presence: later.presence })
    }
}

pub fn columns(panel: Panel, stations: &[usize]) -> Panel {
    let select = |counts: Array2<f32>| {
        Array2::from_shape_fn((counts.nrows(), stations.len()), |(row, column)| {
            counts[[row, stations[column]]]
        })
    };
    Panel { departures: select(panel.departures), arrivals: panel.arrivals.map(select), ..panel }
}

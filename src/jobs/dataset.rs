//! Reads what a model is fitted on.

use ndarray::Axis;

use crate::{
    error::Result,
    forecast::{View, history::Presence},
    model::{Dataset, Panel},
    time::Span,
};

/// A dataset of only the stations that were open at some time in it.
pub struct Training {
    pub dataset: Dataset,
    pub source: Option<Span>,
    pub target: Span,
    /// The roster's index of each site.
    pub stations: Vec<usize>,
    pub open_at_start: Vec<String>,
    /// As of the target's end.
    pub presence: Presence,
}

impl Training {
    pub async fn load(view: &View, source: Option<Span>, target: Span) -> Result<Self> {
        let earlier = async {
            match source {
                Some(span) => view.period(span).await.map(|period| Some(period.panel)),
                None => Ok(None),
            }
        };
        let (earlier, mut later) = tokio::try_join!(earlier, view.period(target))?;
        if later.panel.arrivals.as_ref().is_some_and(|counts| !counts.iter().any(|&count| count > 0.0)) {
            later.panel.arrivals = None;
        }
        let mut known = vec![false; view.roster.size()];
        for row in earlier.iter().chain([&later.panel]).flat_map(|panel| panel.departures.outer_iter()) {
            known.iter_mut().zip(row).for_each(|(known, count)| *known |= !count.is_nan());
        }
        let stations: Vec<_> = (0..known.len()).filter(|&station| known[station]).collect();
        let dataset = Dataset {
            sites: stations.iter().map(|&station| view.roster.sites[station].clone()).collect(),
            source: earlier.map(|panel| columns(panel, &stations)),
            target: columns(later.panel, &stations),
        };
        let open_at_start =
            later.open_at_start.iter().map(|&station| view.roster.id(station).into()).collect();
        Ok(Self { dataset, source, target, stations, open_at_start, presence: later.presence })
    }
}

/// `stations` ascend.
pub fn columns(panel: Panel, stations: &[usize]) -> Panel {
    if stations.len() == panel.departures.ncols() {
        return panel;
    }
    let select =
        |counts: &ndarray::Array2<f32>| counts.select(Axis(1), stations).as_standard_layout().into_owned();
    Panel { departures: select(&panel.departures), arrivals: panel.arrivals.as_ref().map(select), ..panel }
}

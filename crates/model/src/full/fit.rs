//! One adaptation, from counts to a model.

use std::sync::Arc;

use dockcast_domain::{
    stations::Remembered,
    time::{ACCEPTED, DAY, WEEK},
};
use ndarray::Array2;

use super::{
    forecast::{FlowPredictor, FullState, Predictors},
    model::FullModel,
    replay,
    state::{LearntState, SystemState},
};
use crate::{
    anchor::{
        fit::{TrainingWindow, tune},
        season::fit::fit_seasons,
        shares::{neighbours::finite_position, state::is_known},
        total::weather::WeatherState,
    },
    data::{Dataset, Panel},
    error::{ModelError, Progress, portion},
    evaluation::report::Report,
    feed::{FeedState, fit::fit_feed, forecast::FeedModel},
    numerics::random::stream,
    predictor::flow::FlowState,
    settings::{Method, Settings},
    transfer::transfer,
};

/// A system that counts departures only is forecast arrivals once a feed has shown this many hours of them.
const FEWEST_INFERRED_HOURS: usize = 40;

/// Fits on the counts and, where a feed has hours without any, on the trips that it implies. Then learns what the stock
/// adds.
pub fn fit(
    dataset: &Dataset,
    settings: &Settings,
    progress: Progress,
) -> Result<(FullModel, Report), ModelError> {
    check_shapes(dataset)?;
    let Dataset { stations, source, lead_in, target, years } = dataset;
    if source.iter().chain(lead_in).chain([target]).all(|panel| panel.stock.is_empty()) {
        return fit_counts(dataset, settings, progress);
    }
    progress("feed", 0.0)?;
    let mut feed = FeedState::new(stations.len());
    let [source, lead_in] = [source, lead_in].map(|panel| panel.as_ref().map(|panel| feed.complete(panel)));
    let mut inferred = feed.clone().complete(target);
    if !inferred.departures.iter().any(|&count| is_known(count)) {
        return Err(ModelError::TooLittleData("the target window has no counts, and no station in two polls that are near enough in time to infer any".into()));
    }
    let known_hours = |counts: &Array2<f32>| {
        counts.rows().into_iter().filter(|hour| hour.iter().any(|&count| is_known(count))).count()
    };
    inferred.arrivals.take_if(|arrivals| {
        target.arrivals.is_none()
            && known_hours(arrivals) < FEWEST_INFERRED_HOURS.min(known_hours(&inferred.departures))
    });
    let completed =
        Dataset { stations: stations.clone(), source, lead_in, target: inferred, years: years.clone() };
    let (mut model, report) = fit_counts(&completed, settings, &portion(progress, 0.05, 0.6))?;
    let state = FullState { feed: Some(feed), ..model.prior_state_since(stations, ACCEPTED) };
    let learnt = fit_feed(state, target, &portion(progress, 0.6, 1.0))?;
    if !learnt.is_valid() {
        return Err(ModelError::Numerical("what was learnt from the feed is out of range".into()));
    }
    Arc::make_mut(&mut model.predictors).feed = learnt;
    Ok((model, report))
}

/// Fits the anchor on both windows, replays them for training rows, and runs stages 2 to 4 for each flow.
fn fit_counts(
    dataset: &Dataset,
    settings: &Settings,
    progress: Progress,
) -> Result<(FullModel, Report), ModelError> {
    let (stations, target) = (&dataset.stations, &dataset.target);
    let source = dataset.source.as_ref().filter(|source| first_known_hour(source).is_some());
    let Some(target_start) = first_known_hour(target) else {
        return Err(ModelError::TooLittleData("the target window has no counts".into()));
    };
    let panels: Vec<&Panel> = source.into_iter().chain([target]).collect();
    let mut warm_ups = vec![target_start; panels.len()];
    warm_ups[0] = warm_up(panels[0]);

    let flow_count = 1 + usize::from(target.arrivals.is_some());
    let mut flows = Vec::new();
    // `[window][flow]`
    let mut cleaned = vec![Vec::new(); panels.len()];
    for flow in 0..flow_count {
        progress("anchor", 0.25 * flow as f32 / flow_count as f32)?;
        let unknown = source.filter(|source| flow == 1 && source.arrivals.is_none());
        let unknown =
            unknown.map(|source| Array2::from_elem(source.departures.dim(), f32::NAN)).unwrap_or_default();
        let windows: Vec<TrainingWindow> = (panels.iter().enumerate())
            .map(|(index, panel)| TrainingWindow {
                covariates: &panel.covariates,
                counts: panel.flows()[flow].unwrap_or(&unknown).view(),
                warm_up: warm_ups[index],
                weight: window_weight(settings, index + 1 == panels.len(), source.is_some()),
            })
            .collect();
        let (smoothing, dynamics, counts) = tune(stations.len(), &windows);
        flows.push(FlowState::new(smoothing, dynamics, stations.len()));
        cleaned.iter_mut().zip(counts).for_each(|(window, counts)| window.push(counts));
    }

    progress("anchor", 0.25)?;
    let mut system = SystemState::new(LearntState { flows, weather: WeatherState::default() }, stations);
    let mut random = stream(settings.seed, "rows");
    let source_rows = match source {
        Some(source) => {
            replay::replay(&mut system, source, &cleaned[0], warm_ups[0], settings.source_rows, &mut random)
        }
        None => vec![Vec::new(); flow_count],
    };
    if let Some(lead_in) = dataset.lead_in.as_ref().filter(|lead_in| first_known_hour(lead_in).is_some()) {
        system.learnt.flows.iter_mut().for_each(|flow| flow.resume_at(&lead_in.covariates[0]));
        for (row, covariates) in lead_in.covariates.iter().enumerate() {
            system.observe(covariates, lead_in.flows_in(row));
        }
    }
    system.learnt.flows.iter_mut().for_each(|flow| flow.resume_at(&target.covariates[0]));
    let prior = system.learnt.clone();
    progress("anchor", 0.4)?;
    let (last, wanted) = (panels.len() - 1, settings.labelled_rows + settings.unlabelled_rows);
    let target_rows =
        replay::replay(&mut system, target, &cleaned[last], warm_ups[last], wanted, &mut random);

    let seasons = Some(fit_seasons(dataset, &system.learnt.flows[0].total, flow_count));

    let (mut mappings, mut predictors, mut reports) = (Vec::new(), Vec::new(), Vec::new());
    for (flow, (source, target)) in source_rows.iter().zip(&target_rows).enumerate() {
        let [from, to] = [flow, flow + 1].map(|done| 0.45 + 0.55 * done as f32 / flow_count as f32);
        let done = transfer(dataset, source, target, settings, &portion(progress, from, to))?;
        mappings.push(done.mapping);
        predictors.push(FlowPredictor { correction: done.correction, dispersion: done.dispersion });
        reports.push(done.report);
    }
    progress("predictor", 1.0)?;
    let stations = stations.iter().map(|station| Remembered {
        ids: station.own_ids().map(Into::into).collect(),
        position: finite_position(station),
    });
    let predictors = Predictors {
        anchor_only: settings.method == Method::AnchorOnly,
        flows: predictors,
        feed: FeedModel::default(),
    };
    let model = FullModel {
        stations: stations.collect(),
        prior,
        seasons,
        mappings,
        predictors: Arc::new(predictors),
    };
    if !model.is_valid() {
        return Err(ModelError::Numerical("the fitted state is out of range".into()));
    }
    Ok((model, reports.swap_remove(0)))
}

fn check_shapes(dataset: &Dataset) -> Result<(), ModelError> {
    let fits = |panel: &Panel| {
        let mut flows = panel.arrivals.iter().chain([&panel.departures]);
        flows.all(|counts| counts.dim() == (panel.covariates.len(), dataset.stations.len()))
            && [0, panel.covariates.len()].contains(&panel.stock.len())
    };
    let optional = [&dataset.source, &dataset.lead_in, &dataset.years.sample];
    let sound = optional.into_iter().flatten().chain([&dataset.target]).all(fits);
    sound
        .then_some(())
        .ok_or_else(|| ModelError::Invalid("counts must have a row an hour and a column a station".into()))
}

fn first_known_hour(panel: &Panel) -> Option<usize> {
    panel.departures.rows().into_iter().position(|counts| counts.iter().any(|&count| is_known(count)))
}

/// The hours in which a history's first forecasts rest on too little to learn from.
fn warm_up(panel: &Panel) -> usize {
    let start = first_known_hour(panel).unwrap_or(0);
    let known = panel.covariates.len() - start;
    start + (known / 5).clamp(DAY as usize, WEEK as usize).min(known / 2)
}

/// How much a window's hours count in fitting decay rates.
fn window_weight(settings: &Settings, is_target: bool, has_source: bool) -> f64 {
    match settings.method {
        Method::SourceOnly if is_target && has_source => 0.0,
        Method::TargetOnly if !is_target => 0.0,
        _ if is_target => 1.0,
        _ => 1.0 / f64::from(settings.target_weight).max(1.0),
    }
}

//! The job that backtests methods, and stores no model.

use std::sync::Arc;

use dockcast_domain::time::{Span, Window, WindowRequest};
use dockcast_model::{self, Experiment, Method, MethodScores, Preset, Settings, Tuning};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Origin, dataset,
    dataset::{Training, Windows},
    status::Status,
    windows,
};
use crate::{
    error::{Error, Result},
    history::{History, panels},
    server::app::App,
    store,
    store::{
        Change,
        jobs::{Job, JobKind},
    },
};

const MAX_SEEDS: u32 = 20;
const MAX_LIST: usize = 12;

/// Everything is optional.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EvaluationRequest {
    /// By default, the target's season in the latest earlier year that has it.
    pub source: Option<WindowRequest>,
    /// By default, the four weeks before the test.
    pub target: Option<WindowRequest>,
    /// By default, all data after the target or, without a target, the newest week.
    pub test: Option<WindowRequest>,
    pub preset: Option<Preset>,
    /// By default, all nine.
    #[schema(min_items = 1, max_items = 12)]
    pub methods: Option<Vec<Method>>,
    /// How many seeds to average over; 1 by default.
    #[schema(minimum = 1, maximum = 20)]
    pub seeds: Option<u32>,
    /// Shares of the unlabelled target rows to corrupt, from 0 to 1; `[0]` by default.
    #[schema(min_items = 1, max_items = 12)]
    pub abnormal: Option<Vec<f32>>,
    /// Hours ahead, from 1 to 168; the overall scores are those of the first. `[1, 24]` by default, and `[1]` in preset `paper`.
    #[schema(min_items = 1, max_items = 12)]
    pub horizons: Option<Vec<u32>>,
    pub tuning: Option<Tuning>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EvaluationResult {
    pub preset: Preset,
    pub source: Option<Window>,
    pub target: Window,
    pub test: Window,
    /// How many stations were scored: those that were active at the target's end.
    pub stations: usize,
    pub seeds: u32,
    /// A row for each method and abnormal share.
    pub scores: Vec<MethodScores>,
    /// The hour-of-week average and the seasonal naive forecast.
    pub baselines: Vec<MethodScores>,
}

#[derive(Serialize, Deserialize)]
struct Plan {
    source: Option<Span>,
    target: Span,
    test: Span,
}

impl EvaluationRequest {
    fn experiment(&self) -> Result<Experiment> {
        let preset = self.preset.unwrap_or_default();
        let usual_horizons = if matches!(preset, Preset::Paper) { vec![1] } else { vec![1, 24] };
        let experiment = Experiment {
            preset,
            tuning: self.tuning.clone().unwrap_or_default(),
            methods: list("methods", self.methods.as_deref().unwrap_or(&Method::ALL), "a method", |_| true)?,
            seeds: self.seeds.unwrap_or(1),
            abnormal: list("abnormal", self.abnormal.as_deref().unwrap_or(&[0.0]), "from 0 to 1", |share| {
                (0.0..=1.0).contains(share)
            })?,
            horizons: list(
                "horizons",
                self.horizons.as_deref().unwrap_or(&usual_horizons),
                "from 1 to 168",
                |hours| (1..=168).contains(hours),
            )?,
        };
        if !(1..=MAX_SEEDS).contains(&experiment.seeds) {
            return Err(Error::Invalid(format!(
                "`seeds` is {}; it must be from 1 to {MAX_SEEDS}",
                experiment.seeds
            )));
        }
        Settings::new(experiment.methods[0], preset, 0, &experiment.tuning)?;
        Ok(experiment)
    }
}

fn list<T: Clone>(field: &str, values: &[T], rule: &str, is_valid: impl Fn(&T) -> bool) -> Result<Vec<T>> {
    if !(1..=MAX_LIST).contains(&values.len()) || !values.iter().all(is_valid) {
        return Err(Error::Invalid(format!("`{field}` must hold 1 to {MAX_LIST} values, each {rule}")));
    }
    Ok(values.to_vec())
}

pub async fn start(
    app: &App,
    history: &History,
    request: &EvaluationRequest,
    origin: Origin<'_>,
) -> Result<Job> {
    request.experiment()?;
    // Methods are compared on counts, since inferred trips are partly a forecast themselves.
    let history = &history.without_feed();
    let end = windows::all_data(history)?.to;
    let asked_target =
        request.target.as_ref().map(|window| history.clock.parse_window("target", window)).transpose()?;
    let rest =
        Span::new(asked_target.map_or(history.clock.days_before(end, 7).from, |target| target.to), end);
    let test = windows::choose(history, "test", request.test.as_ref(), rest, 1)?;
    let target = windows::target(history, request.target.as_ref(), test.from)?;
    windows::require_order(history, ("target", target), ("test", test))?;
    let source = windows::source(history, request.source.as_ref(), target)?;
    super::queue::enqueue(app, history, JobKind::Evaluation, (request, Plan { source, target, test }), origin)
        .await
}

pub(super) async fn run(app: &App, history: &History, job: &Job, status: &Arc<Status>) -> Result<()> {
    let history = &history.without_feed();
    let Plan { source, target, test } = serde_json::from_value(job.plan.clone())?;
    let experiment = serde_json::from_value::<EvaluationRequest>(job.request.clone())?.experiment()?;
    let (preset, seeds) = (experiment.preset, experiment.seeds);
    let years = dataset::years_for(history, preset, target.to).await?;
    let mut training = Training::load(history, Windows { source, lead_in: None, target }, &years).await?;
    drop(years);
    let in_use = training.presence.in_use(history);
    let active: Vec<_> = training.stations.iter().map(|&station| in_use[station]).collect();
    let stations = active.iter().filter(|&&active| active).count();
    let after = panels::read(history, Span::new(target.to, test.to), &mut training.presence).await?;
    let evaluation = status.compute(0.0..1.0, move |progress| {
        let (after, first_test_row) =
            (dataset::columns(&after, &training.stations), (test.from - target.to) as usize);
        dockcast_model::evaluate(&training.dataset, &after, first_test_row, &active, &experiment, progress)
    });
    let dockcast_model::Evaluation { scores, baselines } = evaluation.await??;
    let (source, [target, test]) = (
        source.map(|span| history.clock.window(span)),
        [target, test].map(|span| history.clock.window(span)),
    );
    let result = serde_json::to_value(EvaluationResult {
        preset,
        source,
        target,
        test,
        stations,
        seeds,
        scores,
        baselines,
    })?;
    let mut change = Change::begin(&app.pool, &job.slug, &job.created_by).await?;
    store::jobs::succeed(&mut change, job, &result).await?;
    app.commit(change).await
}

//! The job that fits a model, and decides whether it becomes the champion.

mod contest;

use std::{ops::Range, sync::Arc};

use contest::HeldBack;
pub use contest::{Contest, Rank};
use dockcast_domain::time::{Span, Window, WindowRequest};
use dockcast_model::{
    Method, ModelError, Preset, Report, Settings, Tuning, {self},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Origin, dataset::Training, windows, worker::Status};
use crate::{
    app::App,
    error::{Error, Result},
    forecast::{StoredModel, View},
    store::{
        Change,
        jobs::{Job, JobKind},
        models::Recipe,
        promotions::PromotionReason,
        {self},
    },
};

/// Everything is optional.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AdaptationRequest {
    /// The earlier year. By default, the target's season in the latest earlier year that has it.
    pub source: Option<WindowRequest>,
    /// By default, the newest four weeks of data.
    pub target: Option<WindowRequest>,
    /// One of the nine methods, or `auto` for the one that does best on held-back target hours.
    #[schema(schema_with = method_schema, required = false)]
    pub method: Option<String>,
    pub preset: Option<Preset>,
    /// The same data and seed give the same model.
    pub seed: Option<u32>,
    pub tuning: Option<Tuning>,
}

fn method_schema() -> utoipa::openapi::Object {
    let names = Method::ALL.iter().map(Method::to_string).chain(["auto".into()]);
    utoipa::openapi::ObjectBuilder::new()
        .schema_type(utoipa::openapi::Type::String)
        .description(Some(
            "`gen-rotda` by default; `auto` picks the one that does best on held-back target hours.",
        ))
        .enum_values(Some(names))
        .build()
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AdaptationResult {
    /// The stored model's id.
    pub model: i64,
    pub method: Method,
    pub source: Option<Window>,
    /// The hours that the stored model was fitted on. A refused model is not refitted with the held-back ones.
    pub target: Window,
    pub promoted: bool,
    /// What was decided and why, in plain words.
    pub decision: String,
    /// The figures behind the decision; absent for a system's first model.
    pub contest: Option<Contest>,
    /// For `auto`, the methods from best to worst.
    pub ranking: Vec<Rank>,
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Plan {
    source: Option<Span>,
    target: Span,
    /// More than one for `auto`.
    candidates: Vec<Settings>,
}

struct Fitted {
    model: StoredModel,
    report: Report,
}

pub async fn start(app: &App, view: &View, request: &AdaptationRequest, origin: Origin<'_>) -> Result<Job> {
    let methods = match request.method.as_deref() {
        None => vec![Method::default()],
        Some("auto") => Method::ALL.to_vec(),
        Some(name) => vec![name.parse().map_err(|_| {
            let known = Method::ALL.map(|method| method.to_string()).join(", ");
            Error::Invalid(format!("`method` is {name:?}; choose auto or one of {known}"))
        })?],
    };
    let (preset, tuning) = (request.preset.unwrap_or_default(), request.tuning.clone().unwrap_or_default());
    let settings = |method| Settings::new(method, preset, request.seed.unwrap_or(0).into(), &tuning);
    let candidates = methods.into_iter().map(settings).collect::<Result<_, _>>()?;
    let target = windows::target(view, request.target.as_ref(), windows::all_data(view)?.to).await?;
    let source = windows::source(view, request.source.as_ref(), target).await?;
    super::enqueue(app, view, JobKind::Adaptation, (request, Plan { source, target, candidates }), origin)
        .await
}

pub(super) async fn run(app: &App, view: &View, job: &Job, status: &Arc<Status>) -> Result<()> {
    let plan: Plan = serde_json::from_value(job.plan.clone())?;
    let (settings, ranking, done) = match &plan.candidates[..] {
        [only] => (only.clone(), Vec::new(), 0.0),
        _ => {
            contest::rank(view, &plan, status, 0.0..0.8).await.map(|(best, ranking)| (best, ranking, 0.8))?
        }
    };
    let mut notes = Vec::new();
    if plan.source.is_none() {
        notes.push("No earlier year has this season, so the model was fitted on the target alone.".into());
    }
    let (fitted, promoted, decision, contest) = match view.system.champion_id {
        None => {
            let fitted = fit_on(view, &plan, plan.target, &settings, status, done..1.0).await?;
            (fitted, true, "Promoted: it is the system's first model.".into(), None)
        }
        Some(_) => challenge(view, &plan, &settings, status, done).await?,
    };

    status.reach("storing", 1.0);
    let (recipe, artifacts) = (&fitted.model.recipe, fitted.model.model.to_artifacts());
    let mut change = Change::begin(&app.pool, &job.slug, &job.created_by).await?;
    let model = store::models::add(&mut change, recipe, &fitted.report, &artifacts).await?;
    let (source, target) =
        (recipe.source.map(|span| view.clock.window(span)), view.clock.window(recipe.target));
    let method = settings.method;
    let mut result =
        AdaptationResult { model, method, source, target, promoted, decision, contest, ranking, notes };
    if promoted && change.system.champion_id != view.system.champion_id {
        result.promoted = false;
        result.decision = "Not promoted: another model became the champion while this one was fitted.".into();
    } else if promoted {
        let reason = if result.contest.is_some() { PromotionReason::Won } else { PromotionReason::First };
        store::promotions::promote(&mut change, model, reason).await?;
    }
    store::jobs::succeed(&mut change, job, &serde_json::to_value(result)?).await?;
    app.commit(change).await
}

/// Fits without the newest hours, and meets the champion on them. A winner is refitted with them.
async fn challenge(
    view: &View,
    plan: &Plan,
    settings: &Settings,
    status: &Arc<Status>,
    done: f32,
) -> Result<(Fitted, bool, String, Option<Contest>)> {
    let halfway = f32::midpoint(done, 1.0);
    let champion = view.model(None).await;
    // A champion that cannot be opened serves nobody, and has no say.
    let champion = match champion {
        Err(Error::Conflict(_)) => None,
        champion => Some(champion?),
    };
    let held_back = HeldBack::newest(view, plan.target, champion.as_deref())?;
    let trial_target = Span::new(plan.target.from, plan.target.to.min(held_back.span.from));
    if trial_target.len() < windows::FEWEST_TARGET_HOURS {
        let fitted = fit_on(view, plan, plan.target, settings, status, done..1.0).await?;
        let decision =
            "Not promoted: the target is too short to hold hours back for a comparison. Promote it by hand.";
        return Ok((fitted, false, decision.into(), None));
    }
    let trial = fit_on(view, plan, trial_target, settings, status, done..halfway).await?;
    status.reach("comparing", halfway);
    let contest = held_back.contest(view, &trial.model, champion.as_deref()).await?;
    let (won, decision) = contest.verdict();
    let fitted = match won && trial_target != plan.target {
        true => fit_on(view, plan, plan.target, settings, status, halfway..1.0).await?,
        false => trial,
    };
    Ok((fitted, won, decision, Some(contest)))
}

async fn fit_on(
    view: &View,
    plan: &Plan,
    target: Span,
    settings: &Settings,
    status: &Arc<Status>,
    part: Range<f32>,
) -> Result<Fitted> {
    let training = Arc::new(Training::load(view, plan.source, target).await?);
    Ok(fit(view, training, settings, status, part).await??)
}

async fn fit(
    view: &View,
    training: Arc<Training>,
    settings: &Settings,
    status: &Arc<Status>,
    part: Range<f32>,
) -> Result<Result<Fitted, ModelError>> {
    let recipe = Recipe {
        settings: settings.clone(),
        source: training.source,
        target: training.target,
        data_end: windows::all_data(view)?.to,
        open_at_start: training.open_at_start.clone(),
    };
    let fit = move |progress: dockcast_model::Progress| {
        let (model, report) = dockcast_model::adapt(&training.dataset, &recipe.settings, progress)?;
        // It has no id until it is stored.
        Ok(Fitted { model: StoredModel { id: 0, recipe, model }, report })
    };
    status.compute(part, fit).await
}

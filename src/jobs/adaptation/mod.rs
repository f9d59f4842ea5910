//! The job that fits a model, and decides whether it becomes the champion.

mod contest;
mod fitting;

use std::sync::Arc;

use contest::HeldBack;
pub use contest::{Contest, Rank};
use dockcast_domain::time::{Span, Window, WindowRequest};
use dockcast_model::{Method, Preset, Settings, Tuning};
use fitting::{Fitted, Plan, fit_on};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Origin, status::Status, windows};
use crate::{
    error::{Error, Result},
    history::History,
    server::app::App,
    serving::Forecaster,
    store,
    store::{
        Change,
        jobs::{Job, JobKind},
        promotions::PromotionReason,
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

pub async fn start(
    app: &App,
    history: &History,
    request: &AdaptationRequest,
    origin: Origin<'_>,
) -> Result<Job> {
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
    let target = windows::target(history, request.target.as_ref(), windows::all_data(history)?.to).await?;
    let source = windows::source(history, request.source.as_ref(), target).await?;
    super::queue::enqueue(
        app,
        history,
        JobKind::Adaptation,
        (request, Plan { source, target, candidates }),
        origin,
    )
    .await
}

pub(super) async fn run(app: &App, forecaster: &Forecaster, job: &Job, status: &Arc<Status>) -> Result<()> {
    let history = &*forecaster.history;
    let plan: Plan = serde_json::from_value(job.plan.clone())?;
    let (settings, ranking, done) = match &plan.candidates[..] {
        [only] => (only.clone(), Vec::new(), 0.0),
        _ => contest::rank(history, &plan, status, 0.0..0.8)
            .await
            .map(|(best, ranking)| (best, ranking, 0.8))?,
    };
    let mut notes = Vec::new();
    if plan.source.is_none() {
        notes.push("No earlier year has this season, so the model was fitted on the target alone.".into());
    }
    let (fitted, promoted, decision, contest) = match history.system.champion_id {
        None => {
            let fitted = fit_on(history, &plan, plan.target, &settings, status, done..1.0).await?;
            (fitted, true, "Promoted: it is the system's first model.".into(), None)
        }
        Some(_) => challenge(forecaster, &plan, &settings, status, done).await?,
    };

    status.reach("storing", 1.0);
    let (recipe, artifacts) = (&fitted.model.recipe, fitted.model.model.to_artifacts());
    let mut change = Change::begin(&app.pool, &job.slug, &job.created_by).await?;
    let model = store::models::add(&mut change, recipe, &fitted.report, &artifacts).await?;
    let (source, target) =
        (recipe.source.map(|span| history.clock.window(span)), history.clock.window(recipe.target));
    let method = settings.method;
    let mut result =
        AdaptationResult { model, method, source, target, promoted, decision, contest, ranking, notes };
    if promoted && change.system.champion_id != history.system.champion_id {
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
    forecaster: &Forecaster,
    plan: &Plan,
    settings: &Settings,
    status: &Arc<Status>,
    done: f32,
) -> Result<(Fitted, bool, String, Option<Contest>)> {
    let halfway = f32::midpoint(done, 1.0);
    let (history, champion) = (&*forecaster.history, forecaster.model(None).await);
    // A champion that cannot be opened serves nobody, and has no say.
    let champion = match champion {
        Err(Error::Conflict(_)) => None,
        champion => Some(champion?),
    };
    let held_back = HeldBack::newest(history, plan.target, champion.as_deref())?;
    let trial_target = Span::new(plan.target.from, plan.target.to.min(held_back.span.from));
    if trial_target.len() < windows::FEWEST_TARGET_HOURS {
        let fitted = fit_on(history, plan, plan.target, settings, status, done..1.0).await?;
        let decision =
            "Not promoted: the target is too short to hold hours back for a comparison. Promote it by hand.";
        return Ok((fitted, false, decision.into(), None));
    }
    let trial = fit_on(history, plan, trial_target, settings, status, done..halfway).await?;
    status.reach("comparing", halfway);
    let contest = held_back.contest(history, &trial.model, champion.as_deref()).await?;
    let (won, decision) = contest.verdict();
    let fitted = match won && trial_target != plan.target {
        true => fit_on(history, plan, plan.target, settings, status, halfway..1.0).await?,
        false => trial,
    };
    Ok((fitted, won, decision, Some(contest)))
}

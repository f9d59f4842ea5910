//! The job that fits a model, and decides whether it becomes the champion.

mod contest;
mod fitting;
mod holdout;
mod ranking;

use std::sync::Arc;

pub use contest::Contest;
use contest::Verdict;
use dockcast_domain::time::{Window, WindowRequest};
use dockcast_model::{Method, Preset, Settings, Tuning};
use fitting::{Adaptation, Plan, fit_on};
pub use ranking::Rank;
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
    /// By default, the newest four weeks of counts, and the hours that a feed has shown since.
    pub target: Option<WindowRequest>,
    /// One of the nine methods, or `auto` for the one that does best on held-back target hours.
    #[schema(schema_with = method_schema, required = false)]
    pub method: Option<String>,
    pub preset: Option<Preset>,
    /// The same data and seed give the same model.
    pub seed: Option<u32>,
    pub tuning: Option<Tuning>,
    /// False stores the model and compares it with the champion, but never promotes it. True by default.
    pub promote: Option<bool>,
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
    let candidates: Vec<_> = methods.into_iter().map(settings).collect::<Result<_, _>>()?;
    let is_plain = request.target.is_none()
        && request.source.is_none()
        && candidates.len() == 1
        && preset == Preset::Full;
    let prior = windows::of_prior(history).filter(|_| is_plain && history.system.champion_id.is_none());
    let (source, lead_in, target) = match prior {
        Some(target) => (None, None, target),
        None => {
            let target = windows::target(history, request.target.as_ref(), windows::all_data(history)?.to)?;
            let source = windows::source(history, request.source.as_ref(), target)?;
            (source, windows::lead_in(history, source, target).filter(|_| request.target.is_none()), target)
        }
    };
    let plan = Plan {
        source,
        lead_in,
        target,
        candidates,
        is_experiment: request.promote == Some(false),
        is_prior: prior.is_some(),
    };
    super::queue::enqueue(app, history, JobKind::Adaptation, (request, plan), origin).await
}

pub(super) async fn run(app: &App, forecaster: &Forecaster, job: &Job, status: &Arc<Status>) -> Result<()> {
    let history = &*forecaster.history;
    let adaptation = Adaptation::begin(history, serde_json::from_value(job.plan.clone())?).await?;
    let plan = &adaptation.plan;
    let (settings, ranking, done) = match &plan.candidates[..] {
        [only] => (only.clone(), Vec::new(), 0.0),
        _ => {
            ranking::rank(&adaptation, status, 0.0..0.8).await.map(|(best, ranking)| (best, ranking, 0.8))?
        }
    };
    let mut notes = Vec::new();
    if plan.is_prior {
        notes.push("There are under two days of data, so the model is a prior, which learns from the feed as it comes.".into());
    } else if plan.source.is_none() {
        notes.push("No earlier year has this season, so the model was fitted on the target alone.".into());
    }
    let unopposed = async |grounds: &str| {
        let fitted = match plan.is_prior {
            true => fitting::prior(plan),
            false => fit_on(&adaptation, plan.target, &settings, status, done..1.0).await?,
        };
        Ok::<_, Error>(Verdict { fitted, wins: true, grounds: grounds.into(), contest: None })
    };
    let Verdict { fitted, wins, grounds, contest } = match forecaster.model(None).await {
        _ if history.system.champion_id.is_none() => unopposed("it is the system's first model.").await?,
        Err(Error::Conflict(_)) => unopposed("the champion cannot be opened, and so serves nobody.").await?,
        _ if plan.is_prior => {
            Verdict { wins: false, ..unopposed("it is a prior, and the system now has a model.").await? }
        }
        Ok(champion) if champion.recipe.is_prior => unopposed("the champion was a prior.").await?,
        champion => contest::challenge(&adaptation, &*champion?, &settings, status, done).await?,
    };
    let promoted = wins && !plan.is_experiment;
    let decision = match (plan.is_experiment, wins) {
        (true, _) => format!("Not promoted, as asked; {grounds}"),
        (false, true) => format!("Promoted: {grounds}"),
        (false, false) => format!("Not promoted: {grounds}"),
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
        let reason =
            if history.system.champion_id.is_some() { PromotionReason::Won } else { PromotionReason::First };
        store::promotions::promote(&mut change, model, reason).await?;
    }
    store::jobs::succeed(&mut change, job, &serde_json::to_value(result)?).await?;
    app.commit(change).await
}

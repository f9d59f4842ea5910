//! Fits one model for an adaptation.

use std::{ops::Range, sync::Arc};

use dockcast_domain::time::Span;
use dockcast_model::{Model, ModelError, Preset, Report, Settings, Years};
use serde::{Deserialize, Serialize};

use crate::{
    error::Result,
    history::History,
    jobs::{
        dataset::{Training, Windows, years_for},
        status::Status,
        windows,
    },
    serving::StoredModel,
    store::models::Recipe,
};

/// What a queued adaptation is to do.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub source: Option<Span>,
    #[serde(default)]
    pub lead_in: Option<Span>,
    pub target: Span,
    /// More than one for `auto`.
    pub candidates: Vec<Settings>,
    /// The model is not to be promoted, however good.
    #[serde(default)]
    pub is_experiment: bool,
    /// There is too little to fit on, so the model is a prior that learns from the start of `target`.
    #[serde(default)]
    pub is_prior: bool,
}

/// A plan that is being carried out. Its fits share the earlier years, which are read once.
pub struct Adaptation<'a> {
    pub history: &'a History,
    pub plan: Plan,
    years: Years,
}

impl<'a> Adaptation<'a> {
    pub async fn begin(history: &'a History, plan: Plan) -> Result<Self> {
        let years = years_for(history, plan.candidates[0].preset, plan.target.to).await?;
        Ok(Self { history, plan, years })
    }

    /// The plan's windows, with this target.
    pub async fn training(&self, target: Span) -> Result<Arc<Training>> {
        let windows = Windows { source: self.plan.source, lead_in: self.plan.lead_in, target };
        Training::load(self.history, windows, &self.years).await.map(Arc::new)
    }

    /// What another recipe is fitted on.
    pub async fn training_of(&self, windows: Windows, preset: Preset) -> Result<Arc<Training>> {
        let is_read = preset == self.plan.candidates[0].preset && windows.target.to <= self.plan.target.to;
        let own =
            if is_read { None } else { Some(years_for(self.history, preset, windows.target.to).await?) };
        Training::load(self.history, windows, own.as_ref().unwrap_or(&self.years)).await.map(Arc::new)
    }
}

pub struct Fitted {
    pub model: StoredModel,
    pub report: Report,
}

pub fn prior(plan: &Plan) -> Fitted {
    let (model, report) = Model::unfitted();
    let recipe = Recipe {
        settings: plan.candidates[0].clone(),
        source: None,
        lead_in: None,
        target: plan.target,
        data_end: plan.target.from,
        open_at_start: Vec::new(),
        is_prior: true,
    };
    Fitted { model: StoredModel { id: 0, recipe, model }, report }
}

pub async fn fit_on(
    adaptation: &Adaptation<'_>,
    target: Span,
    settings: &Settings,
    status: &Arc<Status>,
    part: Range<f32>,
) -> Result<Fitted> {
    Ok(fit(adaptation.history, adaptation.training(target).await?, settings, status, part).await??)
}

pub async fn fit(
    history: &History,
    training: Arc<Training>,
    settings: &Settings,
    status: &Arc<Status>,
    part: Range<f32>,
) -> Result<Result<Fitted, ModelError>> {
    let recipe = Recipe {
        settings: settings.clone(),
        source: training.windows.source,
        lead_in: training.windows.lead_in,
        target: training.windows.target,
        data_end: windows::all_data(history)?.to,
        open_at_start: training.open_at_start.clone(),
        is_prior: false,
    };
    let fit = move |progress: dockcast_model::Progress| {
        let (model, report) = dockcast_model::adapt(&training.dataset, &recipe.settings, progress)?;
        // It has no id until it is stored.
        Ok(Fitted { model: StoredModel { id: 0, recipe, model }, report })
    };
    status.compute(part, fit).await
}

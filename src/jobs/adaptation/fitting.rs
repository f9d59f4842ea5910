//! Fits one model for an adaptation.

use std::{ops::Range, sync::Arc};

use dockcast_domain::time::Span;
use dockcast_model::{ModelError, Report, Settings};
use serde::{Deserialize, Serialize};

use crate::{
    error::Result,
    history::History,
    jobs::{
        dataset::{Training, Windows},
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
}

impl Plan {
    /// Its windows, with this target.
    pub fn windows(&self, target: Span) -> Windows {
        Windows { source: self.source, lead_in: self.lead_in, target }
    }
}

pub struct Fitted {
    pub model: StoredModel,
    pub report: Report,
}

pub async fn fit_on(
    history: &History,
    plan: &Plan,
    target: Span,
    settings: &Settings,
    status: &Arc<Status>,
    part: Range<f32>,
) -> Result<Fitted> {
    let training = Arc::new(Training::load(history, plan.windows(target)).await?);
    Ok(fit(history, training, settings, status, part).await??)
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
    };
    let fit = move |progress: dockcast_model::Progress| {
        let (model, report) = dockcast_model::adapt(&training.dataset, &recipe.settings, progress)?;
        // It has no id until it is stored.
        Ok(Fitted { model: StoredModel { id: 0, recipe, model }, report })
    };
    status.compute(part, fit).await
}

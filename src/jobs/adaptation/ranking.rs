//! Chooses among methods, for `auto`.

use std::{ops::Range, sync::Arc};

use dockcast_domain::time::Span;
use dockcast_model::{Method, Scores, Settings};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    fitting::{Adaptation, fit},
    holdout,
    holdout::Holdout,
};
use crate::{
    error::{Error, Result},
    jobs::status::Status,
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Rank {
    pub method: Method,
    pub scores: Scores,
}

/// Fits each candidate without the target's last hours, and scores it on them. Returns the best first.
pub(super) async fn rank(
    adaptation: &Adaptation<'_>,
    status: &Arc<Status>,
    part: Range<f32>,
) -> Result<(Settings, Vec<Rank>)> {
    let Adaptation { history, plan, .. } = adaptation;
    let mut held_back = Holdout::new(history, holdout::before(plan.target.to, plan.target));
    let training = adaptation.training(Span::new(plan.target.from, held_back.span.from)).await?;
    let step = (part.end - part.start) / plan.candidates.len() as f32;
    let (mut ranked, mut last_failure) = (Vec::new(), Error::Internal);
    for (index, settings) in plan.candidates.iter().enumerate() {
        let from = part.start + step * index as f32;
        // A method that cannot be fitted on this data, as for want of a source, drops out.
        match fit(history, training.clone(), settings, status, from..from + step).await? {
            Ok(fitted) => {
                let scores = holdout::pooled(&held_back.score(&fitted.model).await?);
                ranked.push((settings, Rank { method: settings.method, scores }));
            }
            Err(cause) => last_failure = cause.into(),
        }
    }
    let loss = |rank: &Rank| rank.scores.pinball.unwrap_or(f64::INFINITY);
    ranked.sort_by(|(_, a), (_, b)| loss(a).total_cmp(&loss(b)));
    let best = ranked.first().ok_or(last_failure)?.0.clone();
    Ok((best, ranked.into_iter().map(|(_, rank)| rank).collect()))
}

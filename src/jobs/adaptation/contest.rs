//! Compares models on hours that none of them was fitted on.

use std::{ops::Range, sync::Arc};

use dockcast_domain::time::{DAY, Hour, Span, WEEK, Window};
use dockcast_model::{self, Method, Panel, Scores, Settings};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::fitting::{Plan, fit};
use crate::{
    compute,
    error::{Error, Result},
    history::{FOUR_WEEKS, History, panels},
    jobs::{dataset::Training, status::Status, windows},
    serving::{RunningState, StoredModel},
};

/// Departures one hour and one day ahead, on held-back hours. The lower pinball loss wins.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Contest {
    pub window: Window,
    /// The champion that was met; absent where it had seen these hours, and the hour-of-week average stood in.
    pub champion: Option<i64>,
    pub challenger: Scores,
    pub rival: Scores,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Rank {
    pub method: Method,
    pub scores: Scores,
}

impl Contest {
    pub(super) fn verdict(&self) -> (bool, String) {
        let rival =
            self.champion.map_or("the hour-of-week average".into(), |id| format!("the champion, model {id}"));
        let Some((ours, theirs)) = self.challenger.pinball.zip(self.rival.pinball) else {
            return (false, "Not promoted: the held-back hours have no counts to compare on.".into());
        };
        let outcome = if ours <= theirs { "Promoted" } else { "Not promoted" };
        (
            ours <= theirs,
            format!(
                "{outcome}: its pinball loss on held-back hours is {ours:.4}, against {theirs:.4} for {rival}."
            ),
        )
    }
}

pub(super) struct HeldBack {
    pub span: Span,
}

/// The hours to score, with the stations that were in use before them.
struct Test {
    panel: Panel,
    active: Vec<bool>,
}

impl HeldBack {
    /// The week before `end`, but at most a quarter of the target.
    fn before(end: Hour, target: Span) -> Self {
        let last_quarter = target.to - target.len() as Hour / 4;
        Self { span: Span::new((end - WEEK).max(last_quarter), end) }
    }

    /// The newest hours of data; only those that the champion has not seen, if that leaves a day.
    pub fn newest(history: &History, target: Span, champion: Option<&StoredModel>) -> Result<Self> {
        let Self { mut span } = Self::before(windows::all_data(history)?.to, target);
        if let Some(seen_until) =
            champion.map(|model| model.recipe.target.to).filter(|&hour| hour <= span.to - DAY)
        {
            span.from = span.from.max(seen_until);
        }
        Ok(Self { span })
    }

    pub async fn contest(
        &self,
        history: &History,
        challenger: &StoredModel,
        champion: Option<&StoredModel>,
    ) -> Result<Contest> {
        let (ours, test) = self.score(history, challenger, None).await?;
        let champion = champion.filter(|model| model.recipe.target.to <= self.span.from);
        let rival = match champion {
            Some(champion) => self.score(history, champion, Some(test)).await?.0,
            None => self.score_baseline(history, challenger.recipe.source, test).await?,
        };
        let (window, champion) = (history.clock.window(self.span), champion.map(|model| model.id));
        Ok(Contest { window, champion, challenger: ours, rival })
    }

    /// Reads the test through this model's state, unless it has been read already.
    async fn score(
        &self,
        history: &History,
        model: &StoredModel,
        test: Option<Arc<Test>>,
    ) -> Result<(Scores, Arc<Test>)> {
        let mut state = RunningState::first(history, model, self.span.from)
            .await?
            .advance(history, self.span.from)
            .await?;
        let test = match test {
            Some(test) => test,
            None => {
                let active = state.presence.in_use();
                Arc::new(Test { panel: panels::read(history, self.span, &mut state.presence).await?, active })
            }
        };
        compute::in_background(move || {
            (dockcast_model::held_out_scores(state.model, &test.panel, &test.active), test)
        })
        .await
    }

    async fn score_baseline(
        &self,
        history: &History,
        source: Option<Span>,
        test: Arc<Test>,
    ) -> Result<Scores> {
        let start = (self.span.from - 2 * FOUR_WEEKS).max(source.map_or(Hour::MIN, |span| span.to));
        let mut earlier = Vec::new();
        for span in source.into_iter().chain(history.extent(Span::new(start, self.span.from)).await?) {
            earlier.push(panels::with_hindsight(history, span).await?.panel);
        }
        let score = move || {
            dockcast_model::held_out_baseline(&earlier.iter().collect::<Vec<_>>(), &test.panel, &test.active)
        };
        compute::in_background(score).await
    }
}

/// Fits each candidate without the target's last hours, and scores it on them. Returns the best first.
pub(super) async fn rank(
    history: &History,
    plan: &Plan,
    status: &Arc<Status>,
    part: Range<f32>,
) -> Result<(Settings, Vec<Rank>)> {
    let held_back = HeldBack::before(plan.target.to, plan.target);
    let training = Arc::new(
        Training::load(history, plan.source, Span::new(plan.target.from, held_back.span.from)).await?,
    );
    let step = (part.end - part.start) / plan.candidates.len() as f32;
    let (mut ranked, mut test, mut last_failure) = (Vec::new(), None, Error::Internal);
    for (index, settings) in plan.candidates.iter().enumerate() {
        let from = part.start + step * index as f32;
        // A method that cannot be fitted on this data, as for want of a source, drops out.
        match fit(history, training.clone(), settings, status, from..from + step).await? {
            Ok(fitted) => {
                let (scores, read) = held_back.score(history, &fitted.model, test).await?;
                test = Some(read);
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

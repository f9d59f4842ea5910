//! Hours that are held back from a fit, and how models do on them.

use std::sync::Arc;

use dockcast_domain::time::{Hour, Span, WEEK};
use dockcast_model::{Panel, Scorer, Scores};

use crate::{
    compute,
    error::Result,
    history::{History, stock},
    serving::{RunningState, StoredModel},
};

/// The last week before `end`, but at most a quarter of the target.
pub fn before(end: Hour, target: Span) -> Span {
    let last_quarter = target.to - target.len() as Hour / 4;
    Span::new((end - WEEK).max(last_quarter), end)
}

/// Scores any number of models on the same station-hours.
pub struct Holdout<'a> {
    history: &'a History,
    pub span: Span,
    test: Option<Arc<Test>>,
}

/// The hours to score, with the stations that were active before them.
struct Test {
    panel: Panel,
    active: Vec<bool>,
}

impl<'a> Holdout<'a> {
    pub fn new(history: &'a History, span: Span) -> Self {
        Self { history, span, test: None }
    }

    /// Each day that has counts, by its number, with its scores. The first model's state tells zeros from closed stations.
    pub async fn score(&mut self, model: &StoredModel) -> Result<Vec<(i32, Scorer)>> {
        let (history, from) = (self.history, self.span.from);
        let mut state = RunningState::first(history, model, from).await?.advance(history, from).await?;
        let test = match self.test.clone() {
            Some(test) => test,
            None => {
                let active = state.presence.active(history);
                let mut panel = stock::panel(history, self.span, &mut state.presence).await?;
                // Hours without counts are scored on the trips that the feed implies, which favour no model.
                if let Some(mut feed) = state.model.feed().cloned() {
                    panel = compute::in_background(move || Panel {
                        stock: panel.stock.clone(),
                        ..feed.complete(&panel)
                    })
                    .await?;
                }
                self.test.insert(Arc::new(Test { panel, active })).clone()
            }
        };
        compute::in_background(move || dockcast_model::held_out_days(state.model, &test.panel, &test.active))
            .await
    }
}

pub fn pooled(days: &[(i32, Scorer)]) -> Scores {
    days.iter().map(|(_, day)| *day).sum::<Scorer>().scores()
}

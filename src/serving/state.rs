//! A model's running state. It is a function of the model and of the counts and polls before its hour, and nothing else.

use dockcast_domain::time::{ACCEPTED, Hour, Span, WEEK};
use dockcast_model::{Implausible, ModelState};

use super::model::StoredModel;
use crate::{
    compute,
    error::Result,
    history::{FOUR_WEEKS, History, Presence, covariates, panels, stock},
};

#[derive(Clone)]
pub struct RunningState {
    /// Every earlier hour has been taken in.
    pub next: Hour,
    pub model: ModelState,
    pub presence: Presence,
    /// The hours before `next` that were passed over as implausible. Later counts can change that verdict.
    implausible: Vec<Implausible>,
}

impl RunningState {
    /// The earliest state from which `model` can advance to `until`.
    pub async fn first(history: &History, model: &StoredModel, until: Hour) -> Result<Self> {
        let data_end = history.extent(Span::new(ACCEPTED.from, until)).map_or(until, |data| data.to);
        let (start, stations) = (model.recipe.target.from, &history.stations);
        let mut presence = Presence::new(stations.len());
        let (next, mut model) = if until >= start {
            // Which stations are active may depend on hours before the target. The extra week is for checkpoints.
            if let Some(before) = history.extent(Span::new(data_end - FOUR_WEEKS - WEEK, start)) {
                panels::read(history, before, &mut presence).await?;
            }
            presence.open_only(stations.in_use_under(&model.recipe.open_at_start, start));
            presence.allow_for_closures_from(start);
            let fitted_on = Span::new(
                model.recipe.source.map_or(start, |source| source.from.min(start)),
                model.recipe.target.to,
            );
            (start, model.model.prior_state_since(stations, fitted_on))
        } else {
            // The model's prior may hold counts from after `until`, so the state starts empty.
            let end =
                history.learnable(Span::new(ACCEPTED.from, until)).extent().map_or(until, |data| data.to);
            (end - 2 * FOUR_WEEKS, model.model.blank_state(stations))
        };
        if history.feed_hours.extent().is_some() {
            model.follow(stock::feed_at(history, next).await?.0);
        }
        Ok(Self { next, model, presence, implausible: implausible_before(history, next) })
    }

    /// Whether it passed over the very hours that `history` finds implausible.
    pub fn agrees_with(&self, history: &History) -> bool {
        self.implausible == implausible_before(history, self.next)
    }

    /// Takes in the stored hours before `until`, a week at a time so that memory stays bounded.
    pub async fn advance(mut self, history: &History, until: Hour) -> Result<Self> {
        while self.next < until {
            let rest = Span::new(self.next, until);
            let data_start = history.observed(rest).map_or(until, |data| data.from);
            let gap = Span::new(self.next, data_start);
            let data = Span::new(data_start, data_start + WEEK).intersect(rest);
            let passed = if gap.is_empty() { Vec::new() } else { covariates::read(history, gap).await? };
            let panel = if data.is_empty() {
                None
            } else {
                Some(stock::panel(history, data, &mut self.presence).await?)
            };
            self.next = data.to;
            self = compute::briefly(move || {
                passed.iter().for_each(|covariates| self.model.pass(covariates));
                panel.iter().for_each(|panel| self.model.replay(panel));
                self
            })
            .await?;
        }
        self.implausible = implausible_before(history, self.next);
        Ok(self)
    }
}

fn implausible_before(history: &History, hour: Hour) -> Vec<Implausible> {
    history.screening.implausible_within(Span::new(ACCEPTED.from, hour)).collect()
}

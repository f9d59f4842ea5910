//! What a server keeps in memory of a system's models and their states.

use std::{collections::VecDeque, sync::Arc};

use dockcast_domain::time::{DAY, Hour};

use super::{ServedForecast, flows::Flows, model::StoredModel, state::RunningState};
use crate::history::History;

/// The last `N` values that were added.
#[derive(Clone)]
pub struct Recent<T, const N: usize>(VecDeque<T>);

impl<T, const N: usize> Default for Recent<T, N> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T, const N: usize> Recent<T, N> {
    pub fn add(&mut self, value: T) {
        self.0.push_front(value);
        self.0.truncate(N);
    }

    /// Newest first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}

/// Opened models and their states, each state with its model's id. It outlasts a revision, as far as it still holds.
#[derive(Clone, Default)]
pub struct ModelCache {
    pub models: Recent<Arc<StoredModel>, 3>,
    /// States at UTC midnights, from which a late correction is replayed.
    pub checkpoints: Recent<(i64, Arc<RunningState>), 5>,
    /// States at which forecasts were asked for.
    pub origins: Recent<(i64, Arc<RunningState>), 3>,
    /// Forecasts of the days over which old reports of stock are projected. A poll seldom changes their flows.
    pub days: Recent<Arc<ServedForecast>, 4>,
    /// Those of the last forecasts, which a poll each minute would otherwise have made again.
    pub flows: Recent<Arc<Flows>, 3>,
}

impl ModelCache {
    /// What still holds once the hours from `outdated` on have changed. Other models than the champion may be deleted.
    pub fn carried_over(&self, champion: Option<i64>, outdated: Hour) -> Self {
        let mut cache = self.clone();
        cache.models.0.retain(|model| Some(model.id) == champion);
        cache.checkpoints.0.retain(|(_, state)| state.next <= outdated);
        cache.origins.0.retain(|(_, state)| state.next <= outdated);
        cache.flows.0.retain(|flows| flows.inputs.state.next <= outdated);
        cache.days.0.retain(|day| day.from + DAY <= outdated);
        cache
    }

    /// The latest state of `model` that can advance to `until`.
    pub fn nearest(&self, history: &History, model: &StoredModel, until: Hour) -> Option<Arc<RunningState>> {
        // A state from before the target began is not on the way to later ones.
        let usable = model.recipe.target.from..=until;
        let kept = self.checkpoints.iter().chain(self.origins.iter());
        let states = kept.filter(|(id, state)| {
            *id == model.id && usable.contains(&state.next) && state.agrees_with(history)
        });
        states.map(|(_, state)| state.clone()).max_by_key(|state| state.next)
    }
}

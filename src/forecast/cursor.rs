//! A model's running state. It is a function of the model and of the counts before its hour, and nothing else.

use dockcast_domain::time::{ACCEPTED, Hour, Span, WEEK};
use dockcast_model::ModelState;

use super::{
    StoredModel, View,
    history::{FOUR_WEEKS, Presence},
};
use crate::{compute, error::Result, store};

#[derive(Clone)]
pub struct Cursor {
    /// Every earlier hour has been taken in.
    pub next: Hour,
    pub tracker: ModelState,
    pub presence: Presence,
}

impl View {
    /// The span from the first to the last covered hour within `span`.
    pub async fn extent(&self, span: Span) -> Result<Option<Span>> {
        store::counts::extent(&self.pool, self.system.id, span).await
    }

    /// The earliest state from which `model` can advance to `until`.
    pub async fn first_cursor(&self, model: &StoredModel, until: Hour) -> Result<Cursor> {
        let data_end = self.extent(Span::new(ACCEPTED.from, until)).await?.map_or(until, |data| data.to);
        let (start, roster) = (model.recipe.target.from, &self.roster);
        let mut presence = Presence::new(roster.size());
        let (next, tracker) = if until >= start {
            // Which stations are active may depend on hours before the target. The extra week is for checkpoints.
            if let Some(before) = self.extent(Span::new(data_end - FOUR_WEEKS - WEEK, start)).await? {
                self.panel(before, &mut presence).await?;
            }
            presence.open_only(model.recipe.open_at_start.iter().filter_map(|id| roster.index_of_id(id)));
            (start, model.model.prior_state(&roster.stations))
        } else {
            // The model's prior may hold counts from after `until`, so the state starts empty.
            (data_end - 2 * FOUR_WEEKS, model.model.blank_state(&roster.stations))
        };
        Ok(Cursor { next, tracker, presence })
    }

    pub async fn advance(&self, mut cursor: Cursor, until: Hour) -> Result<Cursor> {
        while cursor.next < until {
            let rest = Span::new(cursor.next, until);
            let data_start = self.extent(rest).await?.map_or(until, |data| data.from);
            let gap = Span::new(cursor.next, data_start);
            let data = Span::new(data_start, data_start + WEEK).intersect(rest);
            let passed = if gap.is_empty() { Vec::new() } else { self.moments(gap).await? };
            let panel =
                if data.is_empty() { None } else { Some(self.panel(data, &mut cursor.presence).await?) };
            cursor.next = data.to;
            cursor = compute::briefly(move || {
                passed.iter().for_each(|moment| cursor.tracker.pass(moment));
                panel.iter().for_each(|panel| cursor.tracker.replay(panel));
                cursor
            })
            .await?;
        }
        Ok(cursor)
    }
}

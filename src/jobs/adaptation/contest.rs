//! Decides whether a challenger takes the champion's place, on hours that neither was fitted on.

use std::sync::Arc;

use dockcast_domain::time::{DAY, Hour, Span, Window, date_of_day};
use dockcast_model::{Comparison, Outcome, Scores, Settings};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    fitting::{Adaptation, Fitted, fit, fit_on},
    holdout,
    holdout::Holdout,
};
use crate::{
    error::Result,
    jobs::{dataset::Windows, status::Status, windows, windows::FEWEST_TARGET_HOURS},
    serving::StoredModel,
};

/// Departures one hour ahead and from the start of each day, on held-back hours, by pinball loss.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Contest {
    pub window: Window,
    /// The champion that was met. Results from earlier releases may have none.
    pub champion: Option<i64>,
    /// The champion had seen these hours, so its recipe was fitted again without them, and stood in for it.
    #[serde(default)]
    pub refitted: bool,
    pub challenger: Scores,
    pub rival: Scores,
    #[serde(default)]
    pub days: Vec<ContestDay>,
    /// That the challenger is the better, by those days: from 0, surely worse, through 0.5 to 1, surely better.
    pub confidence: Option<f64>,
    /// Null where the hours have no counts to compare on.
    pub outcome: Option<Outcome>,
}

/// One day's pinball losses.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ContestDay {
    #[schema(format = Date)]
    pub date: String,
    pub challenger: Option<f64>,
    pub rival: Option<f64>,
}

pub struct Verdict {
    /// A winner has been fitted again with the held-back hours, and so has an experiment.
    pub fitted: Fitted,
    pub wins: bool,
    /// Why, as the end of a sentence.
    pub grounds: String,
    pub contest: Option<Contest>,
}

/// Fits `settings` without the newest hours, and meets the champion on them. Progress runs from `done` to 1.
pub async fn challenge(
    adaptation: &Adaptation<'_>,
    champion: &StoredModel,
    settings: &Settings,
    status: &Arc<Status>,
    done: f32,
) -> Result<Verdict> {
    let Adaptation { history, plan, .. } = adaptation;
    let third = |index: f32| done + (1.0 - done) * index / 3.0..done + (1.0 - done) * (index + 1.0) / 3.0;
    let mut held_back = Holdout::new(history, holdout::before(windows::all_data(history)?.to, plan.target));
    let held_from = held_back.span.from;
    let without_held_back = |target: Span| {
        Some(Span::new(target.from, target.to.min(held_from)))
            .filter(|&rest| history.learnable(rest).hours() >= FEWEST_TARGET_HOURS)
    };
    let Some(trial_target) = without_held_back(plan.target) else {
        let fitted = fit_on(adaptation, plan.target, settings, status, done..1.0).await?;
        let grounds =
            "the target is too short to hold hours back for a comparison. Promote it by hand if you want it.";
        return Ok(Verdict { fitted, wins: false, grounds: grounds.into(), contest: None });
    };
    let training = adaptation.training(trial_target).await?;
    let trial = fit(history, training.clone(), settings, status, third(0.0)).await??;
    status.reach("comparing", third(0.0).end);
    let ours = held_back.score(&trial.model).await?;

    // A champion that cannot be fitted again here, as one from another installation, is met as it is. That favours it.
    let recipe = &champion.recipe;
    let has_earlier_windows = recipe
        .source
        .iter()
        .chain(&recipe.lead_in)
        .all(|&span| history.learnable(span).extent() == Some(span));
    let refit_target =
        without_held_back(recipe.target).filter(|_| recipe.target.to > held_from && has_earlier_windows);
    let refit = match refit_target.map(|target| Windows {
        source: recipe.source,
        lead_in: recipe.lead_in,
        target,
    }) {
        None => None,
        Some(windows) if windows == training.windows && recipe.settings == *settings => Some(ours.clone()),
        Some(windows) => {
            let training = match windows == training.windows && recipe.settings.preset == settings.preset {
                true => training,
                false => adaptation.training_of(windows, recipe.settings.preset).await?,
            };
            match fit(history, training, &recipe.settings, status, third(1.0)).await? {
                Ok(refit) => Some(held_back.score(&refit.model).await?),
                Err(_) => None,
            }
        }
    };
    let refitted = refit.is_some();
    let theirs = match refit {
        Some(days) => days,
        None => held_back.score(champion).await?,
    };

    let days = || ours.iter().zip(&theirs);
    let comparison = Comparison::of(
        &days().map(|(ours, theirs)| [ours, theirs].map(|(_, day)| day.pinball_sum())).collect::<Vec<_>>(),
    );
    let contest = Contest {
        window: history.clock.window(held_back.span),
        champion: Some(champion.id),
        refitted,
        challenger: holdout::pooled(&ours),
        rival: holdout::pooled(&theirs),
        days: days()
            .map(|((day, ours), (_, theirs))| ContestDay {
                date: date_of_day(*day).to_string(),
                challenger: ours.scores().pinball,
                rival: theirs.scores().pinball,
            })
            .collect(),
        confidence: comparison.map(|comparison| comparison.confidence),
        outcome: comparison.map(|comparison| comparison.outcome),
    };
    let (wins, grounds) = match comparison {
        None => (false, "the held-back hours have no counts to compare on.".into()),
        Some(comparison) => {
            let [ours, theirs] = [&trial.model, champion].map(|model| months_known(model, plan.target.to));
            let recency = plan.target.to.cmp(&recipe.target.to);
            let (wins, verdict) = decide(comparison, recency, recipe.settings == *settings, ours > theirs);
            (wins, format!("{verdict}. {}", figures(&contest, comparison, champion.id)))
        }
    };
    let fitted = match (wins || plan.is_experiment) && trial_target != plan.target {
        true => fit_on(adaptation, plan.target, settings, status, third(2.0)).await?,
        false => trial,
    };
    Ok(Verdict { fitted, wins, grounds, contest: Some(contest) })
}

/// How many of the twelve months after `hour` a model has seen in an earlier year. None if it has no seasons.
fn months_known(model: &StoredModel, hour: Hour) -> Option<usize> {
    let seasons = (1..=12).map(|month| model.model.season(hour / DAY + 30 * month));
    seasons.map(|season| Some(usize::from(season?.has_earlier_year))).sum()
}

/// `recency` orders the end of the challenger's target against the champion's.
fn decide(
    comparison: Comparison,
    recency: std::cmp::Ordering,
    has_same_settings: bool,
    knows_more_seasons: bool,
) -> (bool, &'static str) {
    use std::cmp::Ordering::{Equal, Greater};
    match (comparison.outcome, recency) {
        (Outcome::Better, _) => (true, "it is better than the champion"),
        (Outcome::Worse, _) => (false, "it is worse than the champion"),
        (Outcome::Tie, Greater) => (true, "it ties with the champion, and has newer data"),
        // Seasons show at leads that held-back days cannot test.
        (Outcome::Tie, Equal) if knows_more_seasons => {
            (true, "it ties with the champion, and knows more of the seasons")
        }
        // Counts may have been corrected since the champion was fitted.
        (Outcome::Tie, Equal) if has_same_settings && comparison.gain >= 0.0 => {
            (true, "it ties with the champion, and is the same recipe on the data as it now stands")
        }
        (Outcome::Tie, _) => (false, "it ties with the champion, and has no newer data"),
    }
}

fn figures(contest: &Contest, comparison: Comparison, champion: i64) -> String {
    let [ours, theirs] =
        [&contest.challenger, &contest.rival].map(|scores| scores.pinball.unwrap_or_default());
    let rival = if contest.refitted { "'s recipe, fitted without those hours" } else { "" };
    let won = contest.days.iter().filter(|day| day.challenger < day.rival).count();
    format!(
        "Its pinball loss on held-back hours is {ours:.4}, against {theirs:.4} for model {champion}{rival}. \
         It is lower on {won} of {} days, which gives a confidence of {:.0}% that it is the better.",
        contest.days.len(),
        100.0 * comparison.confidence
    )
}

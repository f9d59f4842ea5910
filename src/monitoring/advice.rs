//! Whether it is time to re-adapt.

use dockcast_domain::time::{ACCEPTED, DAY, Hour, Span, WEEK};
use dockcast_model::{Preset, Scores};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    error::Result,
    history::{History, aggregates},
    serving::{Forecaster, StoredModel},
    store,
    store::issued::{DayScores, IssuedDay},
};

const JUDGED_DAYS: usize = 14;
const FEWEST_DAYS: usize = 7;
const MAX_AGE: Hour = 365 * DAY;
/// A model that has not seen the coming season goes stale sooner.
const MAX_FIRST_YEAR_AGE: Hour = 91 * DAY;
/// The hours, of four weeks, that are surely enough for a new model to learn their season.
const FEWEST_SEASON_HOURS: usize = 25 * DAY as usize;
/// Once a new model has lost to the champion, another has little chance before this much more data has come.
const RETRY_AFTER: Hour = 28 * DAY;
/// The hours of a feed that are worth an adaptation, and those beyond which more add little.
const FEWEST_FEED_HOURS: usize = 2 * DAY as usize;
const ENOUGH_FEED_HOURS: usize = 3 * WEEK as usize;
/// Limits on the median day, so that a storm or two do not count as drift.
const MAX_LOSS_OVER_BASELINE: f64 = 1.02;
const MAX_BIAS: f64 = 0.2;
const MIN_COVERAGE: f64 = 0.72;
/// The model follows a new level within days, so its bias hides one. Demand that has moved by this factor, beyond
/// its season, has other riders, though, whose hours and stations the model was not fitted on.
const MAX_CHANGE_OF_DEMAND: f64 = 1.5;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Advice {
    /// Whether a re-adaptation is recommended.
    pub due: bool,
    /// Why, in plain words.
    pub reason: String,
}

/// The scored days among the champion's latest.
fn judged(days: &[IssuedDay], champion: Option<i64>) -> Vec<&DayScores> {
    let own = days.iter().rev().filter(|day| Some(day.model_id) == champion);
    own.filter_map(|day| day.scores.as_deref())
        .filter(|day| day.model.scores().count > 0)
        .take(JUDGED_DAYS)
        .collect()
}

/// The scores over the days that the advice rests on.
pub fn pooled(days: &[IssuedDay], champion: Option<i64>) -> DayScores {
    let mut all = DayScores::default();
    for day in judged(days, champion) {
        all.model.merge(&day.model);
        all.baseline.merge(&day.baseline);
    }
    all
}

/// `None` with too few days to tell.
fn median_day(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    (values.len() >= FEWEST_DAYS).then(|| values[values.len() / 2])
}

/// The median departures of the days in `span` that have trips, and whose hours can all be learnt from.
/// The season is taken out, as far as `model` knows it.
fn usual_day(history: &History, model: &StoredModel, span: Span) -> Option<f64> {
    let days = aggregates::daily_sums(history, span).into_iter();
    let whole = days.filter(|sum| sum.departures > 0 && history.usable_hours(sum.day) == sum.day.len());
    let season = |day: Span| model.model.season(day.from / DAY).map_or(1.0, |season| season.factor);
    median_day(whole.map(|sum| sum.departures as f64 / season(sum.day)).collect())
}

/// What a new model would know of the coming month that the champion does not. That is where a re-adaptation gains
/// most: `docs/results.md` has the figures.
fn unknown_season(history: &History, champion: &StoredModel, data_end: Hour) -> Option<String> {
    let (coming, age) = (data_end + 30 * DAY, data_end - champion.recipe.target.to);
    let Some(season) = champion.model.season(coming / DAY) else {
        let is_full = champion.recipe.settings.preset == Preset::Full;
        return is_full.then(|| "the model knows no seasons, and a new one would".into());
    };
    let year_before = Span::new(coming - MAX_AGE - 2 * WEEK, coming - MAX_AGE + 2 * WEEK);
    if season.has_earlier_year {
        None
    } else if history.usable_hours(year_before) >= FEWEST_SEASON_HOURS {
        Some("an earlier year has the coming weeks, and the model has not learnt from it".into())
    } else {
        (age >= MAX_FIRST_YEAR_AGE).then(|| {
            format!("the model has seen no whole year, and {} days of data have come since", age / DAY)
        })
    }
}

/// A young feed is worth a new model each time that its history has doubled.
fn unlearnt_feed(history: &History, champion: &StoredModel) -> Option<String> {
    let (target, is_full) = (champion.recipe.target, champion.recipe.settings.preset == Preset::Full);
    let [learnt, new] =
        [target, Span::new(target.to, ACCEPTED.to)].map(|span| history.inferable(span).hours());
    (is_full && learnt < ENOUGH_FEED_HOURS && new >= learnt.max(FEWEST_FEED_HOURS))
        .then(|| format!("the feed has {} days that the model has not learnt from", new / DAY as usize))
}

/// `days` are the system's issued days, oldest first.
pub async fn advise(forecaster: &Forecaster, days: &[IssuedDay]) -> Result<Advice> {
    let history = &forecaster.history;
    let Some(id) = history.system.champion_id else {
        return Ok(Advice { due: true, reason: "There is no model yet. Import data, then adapt.".into() });
    };
    let champion = forecaster.model(None).await?;
    let unlearnt = unlearnt_feed(history, &champion);
    if champion.recipe.is_prior && unlearnt.is_none() && history.usable_hours(ACCEPTED) < FEWEST_FEED_HOURS {
        return Ok(Advice {
            due: false,
            reason: "The model is a prior. It can be adapted once there are two days of data.".into(),
        });
    }
    let target = champion.recipe.target;
    let fitted_until = target.to;

    let data_end = history.learnable(ACCEPTED).extent().map_or(fitted_until, |data| data.to);
    let age = data_end - fitted_until;
    let days: Vec<_> =
        judged(days, Some(id)).iter().map(|day| (day.model.scores(), day.baseline.scores())).collect();
    let median = |measure: fn(&Scores, &Scores) -> Option<f64>| {
        median_day(days.iter().filter_map(|(ours, usual)| measure(ours, usual)).collect())
    };
    let loss = median(|ours, usual| Some(ours.pinball? / usual.pinball.filter(|&loss| loss > 0.0)?));
    let latest = Span::new(fitted_until.clamp(data_end - JUDGED_DAYS as Hour * DAY, data_end), data_end);
    let demand = usual_day(history, &champion, latest)
        .zip(usual_day(history, &champion, target))
        .map(|(now, then)| now / then);

    let retry_after = if unlearnt.is_some() { WEEK } else { RETRY_AFTER };
    let findings = [
        unlearnt,
        unknown_season(history, &champion, data_end),
        (age >= MAX_AGE).then(|| {
            format!("the model was fitted on data that is {} days older than the newest", age / DAY)
        }),
        (loss.filter(|&ratio| ratio > MAX_LOSS_OVER_BASELINE)).map(|ratio| {
            format!("its error is {:.0}% above the hour-of-week average's", 100.0 * (ratio - 1.0))
        }),
        (median(|ours, _| ours.bias).filter(|bias| bias.abs() > MAX_BIAS)).map(|bias| {
            format!(
                "it forecasts {:.0}% too {} trips",
                100.0 * bias.abs(),
                if bias > 0.0 { "many" } else { "few" }
            )
        }),
        (median(|ours, _| ours.coverage).filter(|&coverage| coverage < MIN_COVERAGE))
            .map(|coverage| format!("its 80% ranges hold only {:.0}% of the counts", 100.0 * coverage)),
        (demand.filter(|&factor| factor.max(1.0 / factor) > MAX_CHANGE_OF_DEMAND)).map(|factor| {
            format!(
                "demand has moved to {:.0}% of what the model was fitted on, season aside",
                100.0 * factor
            )
        }),
    ];
    let findings: Vec<_> = findings.into_iter().flatten().collect();
    if !findings.is_empty()
        && let Some(tried) = store::jobs::last_beaten_challenger(&history.pool, history.system.id, id).await?
        && data_end - tried < retry_after
    {
        let (findings, date) = (findings.join("; "), history.clock.date(tried - 1));
        let reason =
            format!("No need to re-adapt yet: {findings}, but a new model on the data to {date} was worse.");
        return Ok(Advice { due: false, reason });
    }
    let reason = match (findings.is_empty(), days.len()) {
        (false, _) => format!("Re-adapt: {}.", findings.join("; ")),
        (true, scored @ ..FEWEST_DAYS) => {
            format!("Too early to tell: {scored} of {FEWEST_DAYS} days are scored.")
        }
        (true, scored) => {
            format!("No need to re-adapt: error, bias and ranges were sound over the last {scored} days.")
        }
    };
    Ok(Advice { due: !findings.is_empty(), reason })
}

//! Scores the chances of running empty or full on what the feed then showed.

use dockcast_domain::time::{DAY, Hour, Span, WEEK};
use dockcast_model::{
    feed::{HourDigest, RiskScorer, RiskScores},
    stock::Room,
};
use rayon::prelude::*;

use crate::{
    compute,
    error::Result,
    history::{History, stock},
    serving::{
        Forecaster,
        stock::{Outlook, StationState, StockQuery},
    },
    store,
};

/// Risks are given for this many hours, and as often, so that no two of a station overlap.
const SPAN: Hour = 3;
/// How far back from the feed's end spans are scored that have no scores yet.
const CAUGHT_UP: Hour = WEEK;
const POOLED: Hour = 14 * DAY;

/// Scores the champion on the spans since its target that the feed has covered. A risk looks nowhere ahead, so it can be
/// worked out afterwards.
pub async fn record(forecaster: &Forecaster) -> Result<()> {
    let (history, History { pool, system, feed_hours, .. }) = (&forecaster.history, &*forecaster.history);
    let (Some(feed), Some(_)) = (feed_hours.extent(), system.champion_id) else { return Ok(()) };
    let champion = forecaster.model(None).await?;
    let first = champion.recipe.target.to.max(feed.to - CAUGHT_UP);
    let scored = store::risk_scores::since(pool, system.id, first).await?;
    // The feed's last hour may still get more polls.
    for from in (first..feed.to - SPAN).filter(|from| from % SPAN == 0) {
        let span = Span::new(from, from + SPAN);
        if history.inferable(span).hours() < span.len() || scored.iter().any(|(hour, _)| *hour == from) {
            continue;
        }
        let query = StockQuery {
            model: Some(champion.id),
            from: Some(history.clock.start(from)),
            hours: span.len(),
            station: None,
        };
        let (outlook, digests) =
            (Outlook::load(forecaster, query).await?, stock::digests(history, span).await?);
        let scorer = compute::in_background(move || {
            let cases: Vec<_> = outlook
                .stations
                .par_iter()
                .filter_map(|station| cases(&outlook, station, &digests))
                .collect();
            let mut scorer = RiskScorer::default();
            cases
                .into_iter()
                .flatten()
                .flatten()
                .for_each(|(chance, came_true)| scorer.add(chance, came_true));
            scorer
        });
        store::risk_scores::add(pool, system, span, champion.id, &scorer.await?).await?;
    }
    Ok(())
}

/// For empty and for full: the chance, and whether it came true. It is no case where the station began so.
fn cases(
    outlook: &Outlook,
    station: &StationState,
    digests: &[HourDigest],
) -> Option<[Option<(f32, bool)>; 2]> {
    let hours: Vec<[bool; 2]> =
        digests.iter().map(|digest| digest.ran_out(station.index)).collect::<Option<_>>()?;
    let (risk, bikes) = (outlook.assess(station)?.risk?, station.bikes?);
    let can_fill =
        station.is_returning() && matches!(station.room, Some(Room::Docks(docks)) if bikes < docks);
    let case = |side: usize, chance: f32| (chance, hours.iter().any(|ran_out| ran_out[side]));
    Some([(bikes > 0).then(|| case(0, risk.p_empty)), can_fill.then(|| case(1, risk.p_full))])
}

/// The scores of the feed's last days, whichever models gave the risks.
pub async fn pooled(history: &History) -> Result<RiskScores> {
    let mut all = RiskScorer::default();
    if let Some(feed) = history.feed_hours.extent() {
        let scored = store::risk_scores::since(&history.pool, history.system.id, feed.to - POOLED).await?;
        scored.iter().for_each(|(_, scorer)| all.merge(scorer));
    }
    Ok(all.scores())
}

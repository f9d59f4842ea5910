//! Learns what the stock does to trips, and how often the chain's risks come true, from the system's own record.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    digest::HourDigest,
    forecast::FeedModel,
    risk::{self, LONGEST_SPAN, RiskCalibration},
    state::Start,
    trips::{STOCK_HOURS, StockCorrection, StockSigns},
};
use crate::{
    anchor::shares::state::is_known,
    data::{Demand, Panel},
    error::{ModelError, Progress},
    full::FullState,
    stock::{self, Period},
};

/// Origins are thinned to about this many station-origins, but to no fewer than `FEWEST_ORIGINS`.
const STATION_ORIGINS: usize = 150_000;
const FEWEST_ORIGINS: usize = 60;
/// Most origins are followed for this many hours, and one in `LONG_EVERY` for `LONGEST_SPAN`.
const SHORT_SPAN: usize = 6;
const LONG_EVERY: usize = 5;
/// The spans, in hours, over which risks are compared with what happened.
const SPANS: [usize; 5] = [1, 3, SHORT_SPAN, 12, LONGEST_SPAN];
/// The first hours of a feed, in which too little is known of its stations to learn from.
const WARM_UP: usize = 24;

#[derive(Default)]
struct Examples {
    /// By flow: station-hours, with the trips that were then counted.
    trips: [Vec<(StockSigns, f32)>; 2],
    /// Risks, and whether each station then ran out.
    risks: (Vec<risk::Features>, Vec<bool>),
}

/// Replays `panel`, and learns from the forecasts along the way. `state` follows the feed, and is at the panel's start.
pub fn fit_feed(mut state: FullState, panel: &Panel, progress: Progress) -> Result<FeedModel, ModelError> {
    let (hours, stations) = panel.departures.dim();
    let warm_up = if state.feed.as_ref().is_some_and(|feed| feed.has_stock()) { 0 } else { WARM_UP };
    let origins: Vec<usize> =
        (1..panel.stock.len()).filter(|&row| !panel.stock[row - 1].is_empty()).skip(warm_up).collect();
    // A step that shares no factor with 24 visits every hour of the day.
    let least_step = origins.len().div_ceil((STATION_ORIGINS / stations.max(1)).max(FEWEST_ORIGINS));
    let step = (least_step.max(1)..).find(|step| step % 2 != 0 && step % 3 != 0).unwrap_or(1);
    let (mut examples, mut next) = (Examples::default(), 0);
    for (turn, &origin) in origins.iter().step_by(step).enumerate() {
        progress("feed", 0.8 * origin as f32 / hours as f32)?;
        (next..origin).for_each(|row| state.observe(panel, row));
        next = origin;
        let span = if turn % LONG_EVERY == 0 { LONGEST_SPAN } else { SHORT_SPAN };
        // Trips are learnt from the first hour and from one later one, which takes turns.
        let later = 1 + turn / LONG_EVERY % (span.min(STOCK_HOURS) - 1);
        examples.add(&state, panel, origin..hours.min(origin + span), [0, later]);
    }
    let Examples { trips, risks: (features, outcomes) } = examples;
    let (corrections, risks) = rayon::join(
        || trips.map(|rows| StockCorrection::fit(&rows)),
        || RiskCalibration::fit(&features, &outcomes),
    );
    Ok(FeedModel { corrections, risks: risks.into() })
}

impl Examples {
    /// Adds the forecast of some rows, from the state before the first. Trips are taken from its hours `learnt`.
    fn add(&mut self, state: &FullState, panel: &Panel, rows: Range<usize>, learnt: [usize; 2]) {
        let (Some(feed), hours) = (&state.feed, &panel.covariates[rows.clone()]) else { return };
        let starts: Vec<_> =
            (0..panel.departures.ncols()).map(|station| feed.start(station, hours[0].hour)).collect();
        let active: Vec<bool> = starts.iter().map(Option::is_some).collect();
        let mut forecast = state.forecast_from_counts(hours, &active);
        let ahead = feed.ahead(hours, &forecast);
        let counted =
            [Some(&panel.departures), panel.arrivals.as_ref().filter(|_| forecast.arrivals.is_some())];
        for &([station, hour], signs) in ahead.cells.iter().filter(|([_, hour], _)| learnt.contains(hour)) {
            for ((examples, signs), counts) in self.trips.iter_mut().zip(signs).zip(counted) {
                let count = counts.map(|counts| counts[[rows.start + hour, station]]);
                examples.extend(count.filter(|&count| is_known(count)).map(|count| (signs, count)));
            }
        }
        ahead.apply(&FeedModel::default(), &mut forecast);
        let cases = |(station, start): (usize, &Option<Start>)| {
            cases(station, start.as_ref()?, forecast.demand.as_ref()?, &panel.stock[rows.clone()])
        };
        self.risks
            .par_extend(starts.par_iter().enumerate().with_min_len(32).filter_map(cases).flatten_iter());
    }
}

/// One station's risks over each of `SPANS` in which `digests` have it, with whether it ran out.
fn cases(
    station: usize,
    start: &Start,
    demand: &Demand,
    digests: &[HourDigest],
) -> Option<Vec<(risk::Features, bool)>> {
    let (departures, arrivals) = (&demand.departures.mean, &demand.arrivals.as_ref()?.mean);
    let outcomes: Vec<[bool; 2]> = digests.iter().map_while(|digest| digest.ran_out(station)).collect();
    let period = |hour: usize| Period {
        hours: 1.0,
        departures: departures[[station, hour]],
        arrivals: arrivals[[station, hour]],
    };
    let ahead: Vec<Period> = (0..outcomes.len()).map(period).collect();
    let risk = stock::risk(start.room(), &start.report(*ahead.first()?), &ahead);
    let mut cases = Vec::new();
    for side in (0..2).filter(|&side| risk.margins[side].is_some() && start.reading.margins()[side] > 0) {
        let spans = (1..).zip(demand.signs.features(station, side, &ahead, &risk));
        for (span, features) in spans.filter(|(span, _)| SPANS.contains(span)) {
            cases.push((features, outcomes[..span].iter().any(|ran_out| ran_out[side])));
        }
    }
    Some(cases)
}

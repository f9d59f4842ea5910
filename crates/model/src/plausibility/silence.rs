//! Finds silences: runs of hours with no trips, or next to none, where many were expected.

use dockcast_domain::time::{DAY, Hour, Span, WEEK};

use super::{
    totals::{HourTotal, span_of},
    usual::{UsualTrips, hour_of_week},
};
use crate::opening_hours::{BEYOND_CHANCE, HABIT, STRAGGLERS, evidence_of_stop};

/// Riding was going on if it had this share of its usual trips.
const GOING_ON: f64 = 0.5;
/// It was as usual if it had this share.
const AS_USUAL: f64 = 0.7;
/// The hours at each end of a run that show whether riding stopped, or came back, at once.
const EDGE_HOURS: usize = 3;
/// A fall to this share of what the last hours had is a stop at once.
const CLIFF: f64 = 0.15;
/// A storm that came on within hours is followed until the night, and for no longer than this.
const SUDDEN_STORM_HOURS: Hour = 18;
/// One that was seen coming for longer, as a blizzard is, is followed for this long.
const FORESEEN_STORM_HOURS: Hour = 2 * DAY;
/// A run is over once it has had this many trips more than its `Depth::edge` allows.
const RESUMING_TRIPS: f64 = 20.0;
/// An hour beside a silence with plainly less than this share of its trips was cut by it.
const WHOLE_HOUR: f64 = 0.75;

/// A kind of silence. Its shares are of the usual trips.
struct Depth {
    /// Hours below this share lengthen a run, and those above it count toward its end.
    edge: f64,
    /// The largest share that a run may have as a whole.
    most: f64,
    /// A shorter run is a shower.
    shortest: usize,
    /// A run that goes on for longer is a new level of demand, unless it ends at once within `searched` hours.
    longest: Hour,
    searched: Hour,
}

/// A large trickle, a small one, and a stop, which may have a few test rides.
const DEPTHS: [Depth; 3] = [
    Depth { edge: 0.3, most: 0.15, shortest: 12, longest: 2 * DAY, searched: 2 * WEEK },
    Depth { edge: 0.15, most: 0.075, shortest: 2, longest: 3 * DAY, searched: 2 * WEEK },
    Depth { edge: 0.03, most: STRAGGLERS, shortest: 1, longest: 2 * WEEK, searched: Hour::MAX },
];

/// Reads hours in order, and keeps the silences among them.
pub struct Silences {
    usual: UsualTrips,
    /// Earliest first.
    pub found: Vec<Span>,
    /// By depth: the end of the last run that proved to be no silence, so that none is searched twice.
    searched_until: [Hour; DEPTHS.len()],
    /// The start of the last silence, or of the first of several with no ordinary riding between them.
    stopped_at: Hour,
    /// The hours of ordinary riding since the last silence.
    ordinary_hours: usize,
}

impl Silences {
    pub fn new() -> Self {
        Self {
            usual: UsualTrips::new(),
            found: Vec::new(),
            searched_until: [Hour::MIN; _],
            stopped_at: 0,
            ordinary_hours: usize::MAX,
        }
    }

    /// `totals` ascend, and follow all that were read before.
    pub fn read(&mut self, mut totals: &[HourTotal]) {
        // The hour before a silence is learnt late, since the silence may have begun within it.
        let mut before: Option<&HourTotal> = None;
        while let [first, rest @ ..] = totals {
            let Some(run) = (0..DEPTHS.len()).find_map(|depth| self.silence(totals, depth)) else {
                before.replace(first).inspect(|total| self.learn(total));
                totals = rest;
                continue;
            };
            let mut span = span_of(run);
            totals = &totals[run.len()..];
            match before.take() {
                Some(total) if total.hour + 1 == span.from && self.is_cut(total) => span.from -= 1,
                other => other.into_iter().for_each(|total| self.learn(total)),
            }
            if totals.first().is_some_and(|total| total.hour == span.to && self.is_cut(total)) {
                (span.to, totals) = (span.to + 1, &totals[1..]);
            }
            self.keep(span, run);
        }
        before.inspect(|total| self.learn(total));
    }

    fn learn(&mut self, total: &HourTotal) {
        let is_ordinary = total.departures as f64 > GOING_ON * self.usual.expected(total, 0);
        self.ordinary_hours = self.ordinary_hours.saturating_add(is_ordinary.into());
        self.usual.learn(total);
    }

    /// The silence with which `totals` start, if they do.
    fn silence<'a>(&mut self, totals: &'a [HourTotal], depth: usize) -> Option<&'a [HourTotal]> {
        let first = &totals[0];
        if first.hour < self.searched_until[depth]
            || first.departures as f64 > DEPTHS[depth].most * self.usual.expected(first, 0)
        {
            return None;
        }
        let run = self.low_run(totals, &DEPTHS[depth]);
        let end = run.last()?.hour + 1;
        if self.is_silence(run, &totals[run.len()..], &DEPTHS[depth]) {
            return Some(run);
        }
        self.searched_until[depth] = end;
        None
    }

    /// The first hours of `totals`, as far as their shortfall from the depth's edge is greatest.
    fn low_run<'a>(&self, totals: &'a [HourTotal], depth: &Depth) -> &'a [HourTotal] {
        let (mut shortfall, mut greatest, mut len) = (0.0, 0.0, 0);
        for (index, total) in totals.iter().enumerate().take_while(|(_, total)| !total.confirmed) {
            shortfall += depth.edge * self.usual.expected(total, 0) - total.departures as f64;
            if shortfall <= (greatest - RESUMING_TRIPS).max(0.0)
                || index > len + DAY as usize
                || total.hour - totals[0].hour >= depth.searched
            {
                break;
            }
            if shortfall >= greatest {
                (greatest, len) = (shortfall, index + 1);
            }
        }
        &totals[..len]
    }

    /// An outage starts or ends at once. A storm is seen coming, and is demand while it is likely to last.
    fn is_silence(&self, run: &[HourTotal], after: &[HourTotal], depth: &Depth) -> bool {
        let [trips, expected] = self.trips_and_expected(run);
        if trips > depth.most * expected
            || span_of(run).len() < depth.shortest
            || !self.is_beyond_chance(run, 1.0)
        {
            return false;
        }
        let empty_hours = run.iter().filter(|total| total.departures == 0).count();
        let is_closure =
            depth.searched == Hour::MAX && trips <= STRAGGLERS * expected && 2 * empty_hours > run.len();
        // A gap before the run counts toward its length, since a trickle may be the level of another season.
        let is_new_level = !is_closure && span_of(run).to - self.usual.last_hour > depth.longest;
        self.resumes_at_once(after)
            || (!is_new_level && (self.stops_at_once(run) || self.has_blown_over(run)))
    }

    fn resumes_at_once(&self, after: &[HourTotal]) -> bool {
        let [trips, expected] = self.trips_and_expected(first_hours(after));
        trips - 2.0 * trips.sqrt() > GOING_ON * expected
    }

    /// Whether riding was as usual up to the run, or the run is implausible even beside the hours before it.
    fn stops_at_once(&self, run: &[HourTotal]) -> bool {
        let [last_hours, lead_in] = self.usual.lead_in();
        let [trips, expected] = self.trips_and_expected(first_hours(run));
        (last_hours >= AS_USUAL && lead_in >= GOING_ON)
            || (trips <= CLIFF * last_hours * expected && self.is_beyond_chance(first_hours(run), last_hours))
    }

    /// Whether a storm has lasted so long that it says little of the hours to come.
    fn has_blown_over(&self, run: &[HourTotal]) -> bool {
        let ([_, lead_in], hours) = (self.usual.lead_in(), span_of(run).len() as Hour);
        if lead_in < GOING_ON {
            return hours >= FORESEEN_STORM_HOURS;
        }
        hours >= SUDDEN_STORM_HOURS || run.iter().any(|total| self.usual.is_nightfall(total))
    }

    fn trips_and_expected(&self, totals: &[HourTotal]) -> [f64; 2] {
        totals.iter().fold([0.0; 2], |[trips, expected], total| {
            [trips + total.departures as f64, expected + self.usual.expected(total, 0)]
        })
    }

    /// Whether a run is too quiet for `share` of the usual trips. A clock change moves the opening hours, so
    /// the evidence must hold an hour either way too.
    fn is_beyond_chance(&self, run: &[HourTotal], share: f64) -> bool {
        [0, -1, 1].into_iter().all(|shift| {
            let evidence = |total: &HourTotal| {
                evidence_of_stop(total.departures as f64, share * self.usual.expected(total, shift))
            };
            run.iter().map(evidence).sum::<f64>() >= BEYOND_CHANCE
        })
    }

    fn is_cut(&self, total: &HourTotal) -> bool {
        let expected = self.usual.expected(total, 0) * self.usual.lead_in()[0].min(1.0);
        !total.confirmed && total.departures as f64 + 2.0 * expected.sqrt() < WHOLE_HOUR * expected
    }

    /// Keeps a silence. If it shows a habit, it is let go instead, with the earlier ones of that habit.
    fn keep(&mut self, span: Span, run: &[HourTotal]) {
        match self.found.last_mut() {
            Some(last) if last.to == span.from => last.to = span.to,
            _ => self.found.push(span),
        }
        // A closure that test rides break into pieces is no habit.
        if std::mem::take(&mut self.ordinary_hours) > EDGE_HOURS {
            self.stopped_at = span.from;
        }
        let (start, opening_hours) = (self.stopped_at, &mut self.usual.opening_hours);
        run.iter().for_each(|total| opening_hours.note_silence(hour_of_week(total.hour), total.hour - start));
        let is_habit = |span: &mut Span| {
            let shut = || span.hours().filter(|&hour| opening_hours.is_shut(hour_of_week(hour))).count();
            span.len() < WEEK as usize && 4 * shut() >= 3 * span.len()
        };
        let recent = self.found.partition_point(|earlier| earlier.to < span.from - Hour::from(HABIT) * WEEK);
        self.found.extract_if(recent.., is_habit).for_each(drop);
    }
}

fn first_hours(totals: &[HourTotal]) -> &[HourTotal] {
    &totals[..totals.len().min(EDGE_HOURS)]
}

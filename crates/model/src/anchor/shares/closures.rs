//! Finds stations that have stopped: one by one, which is a closure, or most at once, which is an outage.

use super::{cleaned::CleanedHour, counts::DecayedCounts, profile::Profiles};

/// The evidence from which a station is closed. Stations run empty, so it is more than chance alone asks for.
const CLOSED_EVIDENCE: f32 = 15.0;
/// The most evidence that one hour can give.
const HOURLY_EVIDENCE: f32 = 6.0;
/// A station that comes back within this many hours may make a habit of it, as at weekends.
const LONGEST_PAUSE: f32 = 96.0;
/// A closure needs this many times the evidence of the station's recent pauses.
const PAUSE_MARGIN: f32 = 2.0;
/// The share of a pause's evidence that is remembered an hour later: a half-life of three weeks.
const PAUSE_KEPT: f32 = 0.9986;
/// Closures last by a Pareto law with this exponent: the longer one has lasted, the longer it will.
const REOPENING_EXPONENT: f32 = 0.15;
/// Up to about this many hours, many closures are stations that ran empty, and end sooner.
const SHORT_CLOSURE: f32 = 48.0;
/// The evidence at which the share of silent stations is tested. Sparse systems need the low ones.
const OUTAGE_TESTS: [f32; 4] = [1.0, 2.0, 4.0, 8.0];
/// The share of the system's weight that must be silent, beyond chance, for an outage to start, and to go on.
const OUTAGE_STARTS: f32 = 0.35;
const OUTAGE_GOES_ON: f32 = 0.25;
/// The least number of standard deviations by which that share must exceed chance.
const OUTAGE_DEVIATIONS: f32 = 5.0;
/// An outage silences more than half of the stations, or more than this many.
const MANY_STATIONS: usize = 5;
/// In an outage, stations with this much evidence are left out.
const SUSPECT_EVIDENCE: f32 = 0.5;
/// In an outage, stations with this much evidence are taken to have stopped.
const STOPPED_EVIDENCE: f32 = 3.0;
/// An outage that lasts this many hours is a closure of its stations.
const LONGEST_OUTAGE: f32 = 72.0;
/// A station that had been closed for this many hours when an outage was found is no part of it.
const SETTLED_HOURS: f32 = 24.0;

/// A station's run of hours without trips.
#[derive(Clone, Copy, Debug, Default)]
struct Run {
    hours: f32,
    /// The log likelihood ratio of a closure against chance: nearly the trips that it should have had.
    evidence: f32,
    /// The decayed greatest evidence of its earlier runs that were pauses.
    pause: f32,
    /// Its level's sums before the run.
    levels: Option<[DecayedCounts; 2]>,
}

impl Run {
    fn is_beyond_chance(&self) -> bool {
        self.evidence > CLOSED_EVIDENCE.max(PAUSE_MARGIN * self.pause)
    }

    fn end(&mut self) {
        (self.hours, self.evidence) = (0.0, 0.0);
    }
}

/// Every station's run of hours without trips. It is not stored: a replay finds it again.
#[derive(Clone, Debug)]
pub struct Closures {
    runs: Vec<Run>,
    /// The hours since an outage was found, while it lasts.
    outage: Option<f32>,
}

impl Closures {
    pub fn new(stations: usize) -> Self {
        Self { runs: vec![Run::default(); stations], outage: None }
    }

    /// Takes every station to be open.
    pub fn clear(&mut self) {
        *self = Self::new(self.runs.len());
    }

    pub fn is_closed(&self, station: usize) -> bool {
        let run = &self.runs[station];
        if self.outage.is_some() { self.is_settled(run) } else { run.is_beyond_chance() }
    }

    /// The chance that a station is open `lead` hours after the last one observed.
    pub fn chance_open(&self, station: usize, lead: f32) -> f32 {
        if !self.is_closed(station) {
            return 1.0;
        }
        let hours = self.runs[station].hours;
        let exponent = REOPENING_EXPONENT * (1.0 + SHORT_CLOSURE / hours);
        1.0 - (hours / (hours + lead)).powf(exponent)
    }

    /// Makes the counts of stopped stations unknown. That includes the hour in which one comes back, since
    /// to take only those that have trips would raise the system's rate.
    pub fn hide(&self, counts: &mut [f32]) {
        for (count, _) in counts.iter_mut().zip(&self.runs).filter(|(_, run)| self.is_hidden(run)) {
            *count = f32::NAN;
        }
    }

    /// Takes in an hour's `counts` as they were given, after `profiles` have. Stations that have stopped get
    /// back the levels that they had before.
    pub fn observe(&mut self, counts: &[f32], hour: &CleanedHour, profiles: &mut Profiles) {
        let rate = self.rate_where_open(hour);
        for (station, (run, &count)) in self.runs.iter_mut().zip(counts).enumerate() {
            run.pause = if run.pause > 1.0 { run.pause * PAUSE_KEPT } else { 0.0 };
            if count > 0.0 {
                if run.hours < LONGEST_PAUSE && self.outage.is_none() {
                    run.pause = run.pause.max(run.evidence);
                }
                run.end();
                run.levels = Some(profiles.level_sums(station));
            } else if count == 0.0 {
                let expected = rate * hour.weights.in_slot[station];
                run.evidence += expected / (1.0 + expected / HOURLY_EVIDENCE);
                run.hours += 1.0;
                run.levels.get_or_insert_with(|| profiles.level_sums(station));
            }
        }
        self.follow_outage(&hour.weights.level, counts);
        for (station, run) in self.runs.iter().enumerate() {
            let has_stopped =
                run.is_beyond_chance() || (self.outage.is_some() && run.evidence > STOPPED_EVIDENCE);
            if let Some(levels) = run.levels.filter(|_| has_stopped) {
                profiles.restore_level(station, levels);
            }
        }
    }

    /// Whether many stations' counts have stopped at once, and not yet for long enough to be a closure.
    pub fn is_in_outage(&self) -> bool {
        self.outage.is_some()
    }

    /// Whether the last hour showed an outage to be going on, which the hours before had not.
    pub fn has_just_found_outage(&self) -> bool {
        self.outage == Some(0.0)
    }

    /// The hour's trips for each unit of weight, with stations discounted as far as they have been silent, so
    /// that many silent ones do not excuse each other.
    fn rate_where_open(&self, hour: &CleanedHour) -> f32 {
        let (mut trips, mut exposure) = (0.0, f32::MIN_POSITIVE);
        for ((run, count), weight) in self.runs.iter().zip(&hour.counts).zip(&hour.weights.in_slot) {
            if !count.is_nan() {
                let trust = (1.0 + run.evidence).powi(-2);
                (trips, exposure) = (trips + trust * count, exposure + trust * weight);
            }
        }
        trips / exposure
    }

    fn is_hidden(&self, run: &Run) -> bool {
        if self.outage.is_some() { run.evidence > SUSPECT_EVIDENCE } else { run.is_beyond_chance() }
    }

    /// Whether a station is closed, and was so well before any outage that is going on.
    fn is_settled(&self, run: &Run) -> bool {
        run.is_beyond_chance() && run.hours > self.outage.unwrap_or(0.0) + SETTLED_HOURS
    }

    fn follow_outage(&mut self, levels: &[f32], counts: &[f32]) {
        let least = if self.outage.is_some() { OUTAGE_GOES_ON } else { OUTAGE_STARTS };
        match (self.outage, self.are_many_silent(levels, counts, least)) {
            (None, false) => {}
            (None, true) => self.outage = Some(0.0),
            (Some(hours), true) => self.outage = (hours < LONGEST_OUTAGE).then_some(hours + 1.0),
            (Some(_), false) => {
                // Those that have had no trip yet came back with the others.
                for station in 0..self.runs.len() {
                    if !self.is_settled(&self.runs[station]) {
                        self.runs[station].end();
                    }
                }
                self.outage = None;
            }
        }
    }

    /// By chance, a station's evidence exceeds x with a probability of about exp(-x).
    fn are_many_silent(&self, levels: &[f32], counts: &[f32], least: f32) -> bool {
        let (mut stations, mut weight, mut squares) = (0, 0.0, 0.0);
        let mut silent = [(0, 0.0); OUTAGE_TESTS.len()];
        for ((run, &level), count) in self.runs.iter().zip(levels).zip(counts) {
            if count.is_nan() || self.is_settled(run) {
                continue;
            }
            (stations, weight, squares) = (stations + 1, weight + level, squares + level * level);
            for (silent, _) in
                silent.iter_mut().zip(OUTAGE_TESTS).take_while(|(_, test)| run.evidence > *test)
            {
                *silent = (silent.0 + 1, silent.1 + level);
            }
        }
        silent.into_iter().zip(OUTAGE_TESTS).any(|((silent, silent_weight), test)| {
            let chance = (-test).exp();
            let deviation = (chance * (1.0 - chance) * squares).sqrt() / weight;
            let excess = silent_weight / weight - chance;
            silent > MANY_STATIONS.min(stations / 2) && excess > least.max(OUTAGE_DEVIATIONS * deviation)
        })
    }
}

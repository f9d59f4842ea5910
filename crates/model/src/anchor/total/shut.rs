//! Learns the hours in which the system is shut. A filter on the log scale would take each for a storm.

use dockcast_domain::time::{Hour, WEEK};

use crate::{
    data::Covariates,
    opening_hours::{BEYOND_CHANCE, HABIT, OpeningHours, STRAGGLERS, evidence_of_stop},
};

/// The opening hours, and the run of hours without trips that may change them.
#[derive(Clone, Debug)]
pub struct ShutHours {
    pub opening_hours: OpeningHours,
    /// The run's first hour.
    since: Option<Hour>,
    evidence: f64,
    /// The run's hours that wait for more evidence: the hour of the week, and the hours since its start.
    pending: Vec<(usize, Hour)>,
}

impl ShutHours {
    /// One silence is enough to shut an hour that has never had trips.
    pub fn new() -> Self {
        Self {
            opening_hours: OpeningHours::new(|_| HABIT - 1),
            since: None,
            evidence: 0.0,
            pending: Vec::new(),
        }
    }

    pub fn contains(&self, covariates: &Covariates) -> bool {
        self.opening_hours.is_shut(hour_of_week(covariates))
    }

    /// Takes in an hour that would have had `expected` trips if open.
    pub fn observe(&mut self, covariates: &Covariates, trips: f64, expected: f64) {
        if trips > STRAGGLERS * expected {
            self.opening_hours.note_trips(hour_of_week(covariates));
            self.end_run();
            return;
        }
        let age = covariates.hour.saturating_sub(*self.since.get_or_insert(covariates.hour));
        self.pending.extend((age < WEEK).then_some((hour_of_week(covariates), age)));
        self.evidence += evidence_of_stop(trips, expected);
        if self.evidence >= BEYOND_CHANCE {
            self.pending.drain(..).for_each(|(hour, age)| self.opening_hours.note_silence(hour, age));
        }
    }

    pub fn end_run(&mut self) {
        (self.since, self.evidence) = (None, 0.0);
        self.pending.clear();
    }
}

fn hour_of_week(covariates: &Covariates) -> usize {
    covariates.hour_of_week() % WEEK as usize
}

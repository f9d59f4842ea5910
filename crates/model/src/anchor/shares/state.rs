//! One flow's shares as running state: damps each hour's outliers, and refreshes levels and profiles.

use super::cleaned::CleanedHour;
use dockcast_domain::time::{DAY, Hour, WEEK};
use ndarray::ArrayView1;

use super::{
    closures::Closures,
    neighbours::Neighbours,
    outliers::Outliers,
    profile::{Profiles, Smoothing},
};
use crate::{anchor::calendar, data::Covariates};

/// No station has more trips in an hour; the cap keeps sums of squares within range.
const MOST_TRIPS: f32 = 1e6;

/// All that is remembered of how one flow's trips are shared among stations.
#[derive(Clone, Debug)]
pub struct Shares {
    pub profiles: Profiles,
    pub outliers: Outliers,
    pub closures: Closures,
    pub last_hour: Option<Hour>,
}

pub fn is_known(count: f32) -> bool {
    count >= 0.0
}

impl Shares {
    pub fn new(smoothing: Smoothing, stations: usize) -> Self {
        Self {
            profiles: Profiles::new(smoothing, stations),
            outliers: Outliers::new(stations),
            closures: Closures::new(stations),
            last_hour: None,
        }
    }

    pub fn reindexed(&self, columns: &[Option<usize>]) -> Self {
        Self {
            profiles: self.profiles.reindexed(columns),
            outliers: self.outliers.reindexed(columns),
            closures: Closures::new(columns.len()),
            ..*self
        }
    }

    pub fn is_valid(&self) -> bool {
        self.profiles.is_valid() && self.outliers.is_valid()
    }

    /// Ages the anchor to the hour before `hour`, even if that lies before what it has seen.
    pub fn resume_at(&mut self, hour: Hour) {
        let gap = self.last_hour.map_or(0, |last| last.abs_diff(hour));
        if gap > DAY.unsigned_abs() {
            self.profiles.age(gap as f32);
        }
        if gap > WEEK.unsigned_abs() {
            self.closures.clear();
        }
        self.last_hour = Some(hour.saturating_sub(1));
    }

    /// Takes in an hour's counts, by station. Returns none if no station reported.
    pub fn observe(
        &mut self,
        covariates: &Covariates,
        counts: ArrayView1<f32>,
        neighbours: &Neighbours,
    ) -> Option<CleanedHour> {
        let counts: Vec<f32> = counts
            .iter()
            .map(|&count| if is_known(count) { count.min(MOST_TRIPS) } else { f32::NAN })
            .collect();
        counts.iter().find(|count| !count.is_nan())?;
        self.resume_at(covariates.hour);
        self.last_hour = Some(covariates.hour);

        let slot = calendar::slot(covariates);
        let mut weights = self.profiles.weights(slot);
        let opening: Vec<usize> = (0..counts.len())
            .filter(|&station| weights.level[station] == 0.0 && !counts[station].is_nan())
            .collect();
        if !opening.is_empty() {
            let anywhere = weights.typical();
            for station in opening {
                self.profiles.open(station, weights.near(station, neighbours).unwrap_or(anywhere).level);
            }
            weights = self.profiles.weights(slot);
        }
        let mut believed = counts.clone();
        self.closures.hide(&mut believed);
        self.outliers.damp(slot, &mut believed, &weights);
        let cleaned = CleanedHour::new(believed, weights);
        // An hour without trips says nothing of how trips are shared.
        if cleaned.trips > 0.0 {
            let rate = cleaned.rate();
            self.profiles.observe(slot, &cleaned.counts, &cleaned.weights, |_| rate);
        }
        self.closures.observe(&counts, &cleaned, &mut self.profiles);
        Some(cleaned)
    }
}

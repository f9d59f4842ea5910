//! One flow's stations: screens each hour's counts, and refreshes the anchor with them.

use dockcast_domain::time::{DAY, Hour};
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use crate::{
    Covariates,
    anchor::{
        calendar,
        shares::{
            neighbours::Neighbours,
            outliers::Screen,
            profile::{Anchor, Smoothing, Weights},
        },
    },
};

/// No station has more trips in an hour; the cap keeps sums of squares within range.
const MOST_TRIPS: f32 = 1e6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stations {
    pub anchor: Anchor,
    screen: Screen,
    last_hour: Option<Hour>,
}

/// An hour's counts, and what the anchor had expected of them.
pub struct Reading {
    /// Screened; NaN where unknown.
    pub counts: Vec<f32>,
    pub weights: Weights,
    pub trips: f64,
    /// The sum of the weights of the stations that reported.
    pub exposure: f64,
}

impl Reading {
    pub fn new(counts: Vec<f32>, weights: Weights) -> Self {
        let (trips, exposure) = weights.reported(&counts);
        Self { counts, weights, trips, exposure }
    }

    /// Trips for each unit of weight.
    pub fn rate(&self) -> f32 {
        if self.exposure > 0.0 { (self.trips / self.exposure) as f32 } else { 0.0 }
    }
}

pub fn is_known(count: f32) -> bool {
    count >= 0.0
}

impl Stations {
    pub fn new(smoothing: Smoothing, stations: usize) -> Self {
        Self { anchor: Anchor::new(smoothing, stations), screen: Screen::new(stations), last_hour: None }
    }

    pub fn rearranged(&self, columns: &[Option<usize>]) -> Self {
        Self { anchor: self.anchor.rearranged(columns), screen: self.screen.rearranged(columns), ..*self }
    }

    pub fn is_well_formed(&self, stations: usize) -> bool {
        self.anchor.is_well_formed(stations) && self.screen.is_well_formed(stations)
    }

    /// Ages the anchor to the hour before `hour`, even if that lies before what it has seen.
    pub fn resume_at(&mut self, hour: Hour) {
        let gap = self.last_hour.map_or(0, |last| last.abs_diff(hour));
        if gap > DAY.unsigned_abs() {
            self.anchor.age(gap as f32);
        }
        self.last_hour = Some(hour.saturating_sub(1));
    }

    /// None if no station reported.
    pub fn observe(
        &mut self,
        moment: &Covariates,
        counts: ArrayView1<f32>,
        neighbours: &Neighbours,
    ) -> Option<Reading> {
        let mut counts: Vec<f32> = counts
            .iter()
            .map(|&count| if is_known(count) { count.min(MOST_TRIPS) } else { f32::NAN })
            .collect();
        counts.iter().find(|count| !count.is_nan())?;
        self.resume_at(moment.hour);
        self.last_hour = Some(moment.hour);

        let slot = calendar::slot(moment);
        let mut weights = self.anchor.weights(slot);
        let opening: Vec<usize> = (0..counts.len())
            .filter(|&station| weights.level[station] == 0.0 && !counts[station].is_nan())
            .collect();
        if !opening.is_empty() {
            let anywhere = weights.typical();
            for station in opening {
                self.anchor.open(station, weights.near(station, neighbours).unwrap_or(anywhere).level);
            }
            weights = self.anchor.weights(slot);
        }
        self.screen.clean(slot, &mut counts, &weights);
        let reading = Reading::new(counts, weights);
        // An hour without trips says nothing of how trips are shared.
        if reading.trips > 0.0 {
            self.anchor.observe(slot, &reading.counts, &reading.weights, reading.rate());
        }
        Some(reading)
    }
}

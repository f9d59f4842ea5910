//! The stations' weights in one slot, and weights imputed for a station without history.

use super::neighbours::Neighbours;

/// The weights of the stations in one slot, which are zero without history. Both lists have the same sum.
pub struct StationWeights {
    /// By station: how busy it is over all hours.
    pub level: Vec<f32>,
    /// By station: its level times its profile in the slot.
    pub in_slot: Vec<f32>,
}

/// The weights of a station without history.
#[derive(Clone, Copy)]
pub struct ImputedWeights {
    pub level: f32,
    pub in_slot: f32,
}

impl StationWeights {
    /// The trips of the stations that reported, and the sum of their weights.
    pub fn reported(&self, counts: &[f32]) -> (f64, f64) {
        let known = counts.iter().zip(&self.in_slot).filter(|(count, _)| !count.is_nan());
        known.fold((0.0, 0.0), |(trips, sum), (&count, &weight)| {
            (trips + f64::from(count), sum + f64::from(weight))
        })
    }

    /// Scales the `factors` of some stations, so that they leave the sum of those stations' weights as it is.
    pub fn keeping_sum(
        &self,
        stations: impl Iterator<Item = usize> + Clone,
        mut factors: Vec<f32>,
    ) -> Vec<f32> {
        let weights = stations.map(|station| self.in_slot[station]);
        let moved: f32 = weights.clone().zip(&factors).map(|(weight, factor)| weight * factor).sum();
        let scale = weights.sum::<f32>() / moved;
        factors.iter_mut().for_each(|factor| *factor *= scale);
        factors
    }

    /// The weights that a station's neighbours suggest. None without a position, or without neighbours.
    pub fn near(&self, station: usize, neighbours: &Neighbours) -> Option<ImputedWeights> {
        self.average(neighbours.of(station).iter().map(|near| (near.station, near.closeness)))
    }

    /// The weights of a typical station of the system.
    pub fn typical(&self) -> ImputedWeights {
        self.average((0..self.level.len()).map(|station| (station, 1.0)))
            .unwrap_or(ImputedWeights { level: 1.0, in_slot: 1.0 })
    }

    /// Stations open where demand is thinner, so levels are averaged by their roots.
    fn average(&self, stations: impl Iterator<Item = (usize, f32)>) -> Option<ImputedWeights> {
        let (mut weights, mut roots, mut profiles) = (0.0, 0.0, 0.0);
        for (station, weight) in stations.filter(|&(station, _)| self.level[station] > 0.0) {
            let root = self.level[station].sqrt();
            weights += weight;
            roots += weight * root;
            profiles += weight * self.in_slot[station] / root;
        }
        let level = (roots / weights).powi(2);
        (roots > 0.0).then(|| ImputedWeights { level, in_slot: level * (0.3 + 0.7 * profiles / roots) })
    }
}

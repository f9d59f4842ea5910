//! Each site's nearest stations, among those that have had counts.

use crate::model::Site;

const NEAREST: usize = 6;
const KM_PER_DEGREE: f64 = 111.2;
/// Stations within about this distance count alike; farther ones less, by the square.
const CLOSE_KM: f32 = 0.4;

#[derive(Clone, Copy, Debug, Default)]
pub struct Neighbour {
    pub station: u32,
    /// From 1 on the same spot down to 0, which also marks an empty place.
    pub closeness: f32,
}

#[derive(Clone, Debug)]
pub struct Neighbours {
    /// Points in space, in km, so that no meridian or pole is special.
    points: Vec<Option<[f32; 3]>>,
    admitted: Vec<bool>,
    /// Closest first.
    nearest: Vec<[Neighbour; NEAREST]>,
}

impl Neighbours {
    pub fn new(sites: &[Site]) -> Self {
        let point = |[latitude, longitude]: [f64; 2]| {
            let ((up, out), (east, front)) =
                (latitude.to_radians().sin_cos(), longitude.to_radians().sin_cos());
            [out * front, out * east, up].map(|part| (part * KM_PER_DEGREE.to_degrees()) as f32)
        };
        Self {
            points: sites.iter().map(|site| site.position.map(point)).collect(),
            admitted: vec![false; sites.len()],
            nearest: vec![Default::default(); sites.len()],
        }
    }

    pub fn of(&self, site: usize) -> &[Neighbour] {
        &self.nearest[site]
    }

    pub fn has(&self, station: usize) -> bool {
        self.admitted[station]
    }

    /// Lets a station be the neighbour of others.
    pub fn admit(&mut self, station: usize) {
        let is_new = !std::mem::replace(&mut self.admitted[station], true);
        let Some(here) = self.points[station].filter(|_| is_new) else { return };
        for (site, (point, nearest)) in self.points.iter().zip(&mut self.nearest).enumerate() {
            let Some(there) = point.filter(|_| site != station) else { continue };
            let squared_km: f32 = here.iter().zip(there).map(|(a, b)| (a - b).powi(2)).sum();
            let closeness = 1.0 / (1.0 + squared_km / CLOSE_KM.powi(2));
            if closeness > nearest[NEAREST - 1].closeness {
                nearest[NEAREST - 1] = Neighbour { station: station as u32, closeness };
                nearest.sort_by(|one, other| other.closeness.total_cmp(&one.closeness));
            }
        }
    }
}

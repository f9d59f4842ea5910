//! Each site's nearest stations, among those that have had counts.

use dockcast_domain::stations::Station;

const NEAREST: usize = 6;
const STRIDE: usize = 37;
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
    /// `[axis][site]`: points in space, in km, so that no meridian or pole is special. NaN without a position.
    points: [Vec<f32>; 3],
    admitted: Vec<bool>,
    /// Closest first.
    nearest: Vec<[Neighbour; NEAREST]>,
}

impl Neighbours {
    /// `admitted` says which sites have had counts.
    pub fn new(sites: &[Station], admitted: impl Fn(usize) -> bool) -> Self {
        let point = |[latitude, longitude]: [f64; 2]| {
            let ((up, out), (east, front)) =
                (latitude.to_radians().sin_cos(), longitude.to_radians().sin_cos());
            [out * front, out * east, up].map(|part| (part * KM_PER_DEGREE.to_degrees()) as f32)
        };
        let axis = |axis: usize| {
            sites.iter().map(|site| site.position.map_or(f32::NAN, |at| point(at)[axis])).collect()
        };
        let mut neighbours = Self { points: [0, 1, 2].map(axis), ..Self::none(sites.len()) };
        // Interleaved: in the order of a street, each station would displace the last from every list.
        let order = (0..STRIDE).flat_map(|first| (first..sites.len()).step_by(STRIDE));
        order.filter(|&site| admitted(site)).for_each(|station| neighbours.admit(station));
        neighbours
    }

    /// For sites whose positions do not matter.
    pub fn none(sites: usize) -> Self {
        Self {
            points: [0; 3].map(|_| vec![f32::NAN; sites]),
            admitted: vec![false; sites],
            nearest: vec![Default::default(); sites],
        }
    }

    pub fn of(&self, site: usize) -> &[Neighbour] {
        &self.nearest[site]
    }

    pub fn has(&self, station: usize) -> bool {
        self.admitted[station]
    }

    /// Lets a station be the neighbour of others. The order of admission changes nothing.
    pub fn admit(&mut self, station: usize) {
        if std::mem::replace(&mut self.admitted[station], true) {
            return;
        }
        let mut closeness = vec![0.0; self.nearest.len()];
        for axis in &self.points {
            let here = axis[station];
            closeness.iter_mut().zip(axis).for_each(|(sum, there)| *sum += (there - here).powi(2));
        }
        closeness
            .iter_mut()
            .for_each(|squared_km| *squared_km = 1.0 / (1.0 + *squared_km / CLOSE_KM.powi(2)));
        closeness[station] = f32::NAN;
        for (nearest, closeness) in self.nearest.iter_mut().zip(closeness) {
            let new = Neighbour { station: station as u32, closeness };
            let yields = |old: &Neighbour| (closeness, old.station) > (old.closeness, new.station);
            if yields(&nearest[NEAREST - 1]) {
                let place = nearest.partition_point(|old| !yields(old));
                nearest.copy_within(place..NEAREST - 1, place + 1);
                nearest[place] = new;
            }
        }
    }
}

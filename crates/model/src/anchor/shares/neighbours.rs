//! Each station's nearest stations, among those that have had counts.

use std::sync::OnceLock;

use dockcast_domain::{
    place::{self, Position},
    stations::Station,
};
use rstar::{RTree, primitives::GeomWithData};

const NEAREST: usize = 6;
/// Stations within about this distance count alike; farther ones less, by the square.
const CLOSE_METRES: f64 = 400.0;

/// A station near another one.
#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub station: usize,
    /// From 1 on the same spot down toward 0.
    pub closeness: f32,
}

/// A station's point on the unit sphere, where no meridian is special, with its index and position.
type Point = GeomWithData<[f64; 3], (usize, Position)>;

/// Finds neighbours in an R-tree of the stations that have had counts.
#[derive(Clone, Debug)]
pub struct Neighbours {
    /// By station; none without a position.
    points: Vec<Option<Point>>,
    admitted: Vec<bool>,
    tree: RTree<Point>,
    /// By station, found when first asked for, since a replay needs few of them.
    nearest: Vec<OnceLock<Vec<Neighbour>>>,
}

/// A station's position, if it has a usable one.
pub fn finite_position(station: &Station) -> Option<Position> {
    station.position.filter(|position| position.iter().all(|degrees| degrees.is_finite()))
}

fn point(station: usize, position: Position) -> Point {
    let [(up, out), (east, front)] = position.map(|degrees| degrees.to_radians().sin_cos());
    Point::new([out * front, out * east, up], (station, position))
}

impl Neighbours {
    /// `admitted` says which stations have had counts.
    pub fn new(stations: &[Station], admitted: impl Fn(usize) -> bool) -> Self {
        let points: Vec<Option<Point>> = stations
            .iter()
            .enumerate()
            .map(|(index, station)| Some(point(index, finite_position(station)?)))
            .collect();
        let admitted: Vec<bool> = (0..stations.len()).map(admitted).collect();
        let tree = RTree::bulk_load(
            points.iter().flatten().filter(|point| admitted[point.data.0]).copied().collect(),
        );
        Self { points, admitted, tree, nearest: vec![OnceLock::new(); stations.len()] }
    }

    /// For stations whose positions do not matter.
    pub fn none(stations: usize) -> Self {
        Self::new(&vec![Station::default(); stations], |_| false)
    }

    /// Closest first. The order in which they were admitted changes nothing.
    pub fn of(&self, station: usize) -> &[Neighbour] {
        self.nearest[station]
            .get_or_init(|| self.points[station].map_or_else(Vec::new, |point| self.search(point)))
    }

    pub fn has(&self, station: usize) -> bool {
        self.admitted[station]
    }

    /// Lets more stations be the neighbours of others.
    pub fn admit(&mut self, stations: &[usize]) {
        for &station in stations {
            if let (false, Some(point)) =
                (std::mem::replace(&mut self.admitted[station], true), self.points[station])
            {
                self.tree.insert(point);
            }
        }
        self.nearest.fill_with(OnceLock::new);
    }

    fn search(&self, from: Point) -> Vec<Neighbour> {
        let (own, here) = from.data;
        let mut found: Vec<(f64, (usize, Position))> = Vec::new();
        for (point, distance) in self.tree.nearest_neighbor_iter_with_distance_2(*from.geom()) {
            // All that tie for the last place are taken, so that their indices decide and not the tree's shape.
            if found.get(NEAREST - 1).is_some_and(|last| distance > last.0) {
                break;
            }
            found.extend((point.data.0 != own).then_some((distance, point.data)));
        }
        found.sort_by(|one, other| one.0.total_cmp(&other.0).then(one.1.0.cmp(&other.1.0)));
        let closeness = |there| (1.0 + (place::metres(here, there) / CLOSE_METRES).powi(2)).recip() as f32;
        found
            .iter()
            .take(NEAREST)
            .map(|&(_, (station, there))| Neighbour { station, closeness: closeness(there) })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(position: Position) -> Station {
        Station { position: Some(position), ..Station::default() }
    }

    fn indices(neighbours: &Neighbours, station: usize) -> Vec<usize> {
        neighbours.of(station).iter().map(|near| near.station).collect()
    }

    #[test]
    fn neighbours_are_found_across_the_antimeridian() {
        let stations = [at([0.0, 179.999]), at([0.0, 179.99]), at([0.0, -179.9974]), Station::default()];
        let neighbours = Neighbours::new(&stations, |_| true);
        assert_eq!((indices(&neighbours, 0), indices(&neighbours, 3)), (vec![2, 1], vec![]));
        // On the equator, 0.0036 degrees are 400 m.
        assert!((neighbours.of(0)[0].closeness - 0.5).abs() < 0.001);
    }

    #[test]
    fn only_admitted_stations_are_neighbours_whatever_their_order() {
        let stations: Vec<_> =
            (0..60).map(|index| at([40.0 + 0.001 * f64::from(index / 20), -74.0])).collect();
        let mut neighbours = Neighbours::new(&stations, |station| station == 59);
        assert_eq!(indices(&neighbours, 0), [59]);
        (0..59).rev().for_each(|station| neighbours.admit(&[station]));
        assert_eq!(indices(&neighbours, 0), [1, 2, 3, 4, 5, 6]);
        assert_eq!(indices(&neighbours, 42), [40, 41, 43, 44, 45, 46]);
    }
}

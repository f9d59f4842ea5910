//! Picks the stations that a report lists.

const LISTED_STATIONS: usize = 25;

/// The stations of the greatest `size`, in falling order.
pub fn largest<T>(mut stations: Vec<T>, size: impl Fn(&T) -> f64) -> Vec<T> {
    stations.sort_by(|a, b| size(b).total_cmp(&size(a)));
    stations.truncate(LISTED_STATIONS);
    stations
}

//! Positions, as `[latitude, longitude]` in degrees.

/// Latitude and longitude, in degrees.
pub type Position = [f64; 2];

/// The length of a degree of latitude.
pub const METRES_PER_DEGREE: f64 = 111_195.0;

/// Places further apart are two stations, even under one id and name. A bike's stale GPS fix puts a rarely
/// used station up to 8 km off.
pub const FAR_METRES: f64 = 9000.0;

/// The distance between two positions, by the equirectangular approximation. It is exact enough within a
/// city, and large for any two places that are far apart.
pub fn metres(a: Position, b: Position) -> f64 {
    // The shorter way round may cross the antimeridian.
    let apart = (a[1] - b[1]).abs();
    let east = apart.min(360.0 - apart) * a[0].midpoint(b[0]).to_radians().cos();
    ((a[0] - b[0]).powi(2) + east.powi(2)).sqrt() * METRES_PER_DEGREE
}

/// Whether a station could be here. This rules out the placeholder `0,0`, and polar latitudes, which is where
/// swapped coordinates put the Americas and East Asia.
pub fn is_plausible([lat, lon]: Position) -> bool {
    (-57.0..=72.0).contains(&lat) && lon.abs() <= 180.0 && lat != 0.0 && lon != 0.0
}

/// Whether a position is far from `centre`, but near it with its latitude and longitude exchanged.
pub fn is_swapped(position: Position, centre: Position) -> bool {
    const REGION_METRES: f64 = 100_000.0;
    // The first test spares most positions the cost of two distances.
    (position[1] - centre[0]).abs() < 1.0
        && metres(position, centre) > REGION_METRES
        && metres([position[1], position[0]], centre) < REGION_METRES
}

/// Whether a position is rounded to a hundredth of a degree, about a kilometre, as Lyft's are for bikes left
/// outside a dock.
pub fn is_coarse(position: Position) -> bool {
    position.iter().all(|degrees| ((degrees * 100.0).round() - degrees * 100.0).abs() < 1e-7)
}

/// The one of `positions` that lies nearest to their median.
pub fn middle(positions: &[Position]) -> Option<Position> {
    if positions.len() < 3 {
        return positions.first().copied();
    }
    let median = [0, 1].map(|axis| {
        let mut degrees: Vec<f64> = positions.iter().map(|position| position[axis]).collect();
        *degrees.select_nth_unstable_by(positions.len() / 2, f64::total_cmp).1
    });
    let offset = |position: &Position| (position[0] - median[0]).abs() + (position[1] - median[1]).abs();
    positions.iter().copied().min_by(|a, b| offset(a).total_cmp(&offset(b)))
}

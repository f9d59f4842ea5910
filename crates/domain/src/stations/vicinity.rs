//! Refuses an upload that lies far from the system.

use foldhash::HashMap;

use super::{
    error::{Result, invalid},
    row::StationRow,
    sighting::Sighting,
};
use crate::place::{self, Position};

/// An id that comes back further away than this is another station.
pub const ELSEWHERE_METRES: f64 = 1000.0;
/// A new station within this distance of the system's is an expansion, even if it comes alone.
pub const REACH_METRES: f64 = 50_000.0;
/// A position that comes this close to a known one when a sign is turned has lost that sign.
const MIRRORED_METRES: f64 = 150.0;
/// How many of a system's positions stand for where it lies.
const LANDMARKS: usize = 128;
/// Fewer ids than this may all have passed to other stations at once.
const MANY_IDS: usize = 5;
/// No time zone lies this many degrees of longitude from the meridian whose time it keeps.
const OUTSIDE_ZONE_DEGREES: f64 = 60.0;

/// With the longitude's sign turned, and with the latitude's.
fn mirrors([lat, lon]: Position) -> [(&'static str, Position); 2] {
    [("longitudes", [lat, -lon]), ("latitudes", [-lat, lon])]
}

/// The coordinate whose sign is all that keeps `position` from being `known`.
fn lost_sign(position: Position, known: Position) -> Option<&'static str> {
    if position[0] * known[0] > 0.0 && position[1] * known[1] > 0.0 {
        return None;
    }
    let mirror = mirrors(position).into_iter().find(|&(_, at)| place::metres(at, known) <= MIRRORED_METRES);
    mirror.filter(|_| place::metres(position, known) > ELSEWHERE_METRES).map(|(coordinate, _)| coordinate)
}

pub fn has_lost_sign(position: Position, known: Position) -> bool {
    lost_sign(position, known).is_some()
}

/// Refuses sightings that have no foothold among the known stations, or of which many have lost a sign. A feed
/// that covers other networks too has a foothold, and so has an expansion that comes with known stations.
///
/// `meridian` is the longitude whose time the system keeps.
pub fn check_vicinity(rows: &[StationRow], sightings: &[Sighting], meridian: f64) -> Result<()> {
    let placed = rows.iter().filter_map(|row| Some((row.id.as_str(), row.position?)));
    if sightings.iter().all(|sighting| sighting.position.is_none()) {
        return Ok(());
    }
    let landmarks = landmarks(placed.clone().map(|(_, position)| position).collect());
    let Some(centre) = place::middle(&landmarks) else { return Ok(()) };
    let known: HashMap<&str, Position> = placed.collect();
    // Each position, with the one that its id is known at.
    let places = sightings.iter().filter_map(|sighting| {
        let ids = [&sighting.id, &sighting.short_name].into_iter().flatten();
        let position = sighting.position.filter(|&at| !place::is_swapped(at, centre))?;
        Some((position, ids.filter_map(|id| known.get(id.as_str()).copied()).next()))
    });
    let places: Vec<(Position, Option<Position>)> = places.collect();
    let Some(middle) = place::middle(&places.iter().map(|&(at, _)| at).collect::<Vec<_>>()) else {
        return Ok(());
    };
    let is_in_zone =
        |[_, lon]: Position| ((lon - meridian + 540.0) % 360.0 - 180.0).abs() < OUTSIDE_ZONE_DEGREES;
    if is_in_zone(middle) && !is_in_zone(centre) && sightings.iter().all(|sighting| sighting.seen.is_none()) {
        // It is the stored positions that are wrong, and this list corrects them.
        return Ok(());
    }

    let pairs = || places.iter().filter_map(|&(position, known)| Some((position, known?)));
    let mirrored: Vec<_> = pairs().filter_map(|(position, known)| lost_sign(position, known)).collect();
    let displaced = pairs().filter(|&(a, b)| a != b && place::metres(a, b) > place::FAR_METRES).count();
    // A neighbouring town's file gives itself away by putting the system's ids somewhere else.
    let takes_ids = displaced >= MANY_IDS && displaced * 2 > pairs().count();
    let reach = if takes_ids { place::FAR_METRES } else { REACH_METRES };
    let is_near = |position| landmarks.iter().any(|&landmark| place::metres(position, landmark) <= reach);
    let near = places.iter().filter(|&&(position, known)| {
        known.is_some_and(|known| place::metres(position, known) <= place::FAR_METRES) || is_near(position)
    });
    let foothold = places.len().div_ceil(10).min(known.len().div_ceil(4));
    let has_foothold = near.take(foothold).count() == foothold;
    if has_foothold && mirrored.len() * 2 < places.len() {
        return Ok(());
    }

    let turned = mirrors(middle).into_iter().find(|&(_, at)| is_near(at)).map(|(coordinate, _)| coordinate);
    let fix = match mirrored.first().copied().or(turned) {
        Some(coordinate) => format!("Its {coordinate} have the wrong sign; correct them and send it again"),
        None => "If it is another city's, send it to a system of its own. If the system has grown that far, first \
                 send a station list that has both the known stations and the new ones"
            .into(),
    };
    let show = |[lat, lon]: Position| format!("{lat:.2}, {lon:.2}");
    Err(invalid(format!(
        "this file's stations lie around {}, {:.0} km from this system's, around {}. {fix}. If it is the stored \
         positions that are wrong, undo the import that brought them",
        show(middle),
        place::metres(middle, centre) / 1000.0,
        show(centre),
    )))
}

/// An even sample of a system's positions, without the strays that have no other near them.
fn landmarks(positions: Vec<Position>) -> Vec<Position> {
    let step = positions.len().div_ceil(LANDMARKS).max(1);
    let sample: Vec<_> = positions.into_iter().step_by(step).collect();
    let has_company = |at: &Position| {
        sample.iter().filter(|&&other| place::metres(*at, other) <= REACH_METRES).nth(1).is_some()
    };
    let landmarks: Vec<_> = sample.iter().copied().filter(has_company).collect();
    if landmarks.is_empty() { sample } else { landmarks }
}

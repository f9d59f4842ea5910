//! Finds or adds the row for each station that an upload shows.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{Result, Sets, Sighting, StationRow, check_count, evidence::Merger, invalid, name_key};
use crate::{
    notes::{LISTED, cap},
    place::{
        Position, {self},
    },
    time::hull,
};

/// A smaller change of position is GPS jitter.
const MOVE_METRES: f64 = 50.0;
/// Trips must disagree with a station list by this much to overrule it.
const MOVE_FROM_LISTED_METRES: f64 = 150.0;
/// An id that comes back further away is another station.
const ELSEWHERE_METRES: f64 = 1000.0;
/// The same, if either position is rounded.
const ELSEWHERE_ROUNDED_METRES: f64 = 2500.0;
/// How many rows of one id are compared with a sighting.
const MOST_PLACES: usize = 16;

#[derive(Debug, PartialEq)]
pub struct Resolution {
    /// The row of each sighting.
    pub keys: Vec<u32>,
    /// New stations, as users see them: a new id for a known station is not one.
    pub created: usize,
    /// Merges, and ids that came back elsewhere.
    pub notes: Vec<String>,
}

/// Finds or adds each sighting's row, updates names, places and spans, and merges rows on the evidence.
/// After an error, `stations` may be partly updated and must not be stored.
pub fn resolve(stations: &mut Vec<StationRow>, sightings: &[Sighting]) -> Result<Resolution> {
    let known = stations.len();
    let mut resolver = Resolver::new(stations, sightings);
    let mut keys = vec![0; sightings.len()];
    let mut short_names = Vec::new();
    // Those with a position go first, so that the others find the right one of an id's rows.
    let (placed, unplaced) =
        (0..sightings.len()).partition::<Vec<_>, _>(|&index| sightings[index].position.is_some());
    for index in placed.into_iter().chain(unplaced) {
        let sighting = &sightings[index];
        keys[index] = resolver.place(sighting, sighting.id.as_deref())?;
        if let Some(short_name) = &sighting.short_name {
            short_names.push((resolver.place(sighting, Some(short_name))?, keys[index]));
        }
    }
    let Resolver { former_names, mut notes, has_news, .. } = resolver;
    if has_news || !short_names.is_empty() {
        let renamed = add_former_names(stations, former_names)?;
        let mut merger = Merger::new(stations, known, &mut notes);
        renamed
            .into_iter()
            .for_each(|(former, key)| merger.join_quietly(former, key, "another name of this id"));
        short_names
            .into_iter()
            .for_each(|(short, key)| merger.join_quietly(short, key, "a feed gives both ids"));
        if has_news {
            merger.join_on_evidence();
        }
    }
    let mut sets = Sets::of(stations);
    let created = (known as u32..stations.len() as u32).filter(|&key| sets.root(key) == key).count();
    cap(&mut notes, LISTED);
    Ok(Resolution { keys, created, notes })
}

struct Resolver<'a, 's> {
    stations: &'a mut Vec<StationRow>,
    /// The newest row of each id that the upload names.
    by_id: HashMap<&'s str, Option<u32>>,
    /// The newest row of each name without an id.
    by_name: HashMap<String, Option<u32>>,
    /// For each row, the one before it with the same id.
    earlier: Vec<Option<u32>>,
    centre: Option<Position>,
    /// Names that rows go by besides their own, each as a row.
    former_names: Vec<(StationRow, u32)>,
    /// Whether a row, a name or a position is new, which may be grounds for a merge.
    has_news: bool,
    notes: Vec<String>,
}

impl<'a, 's> Resolver<'a, 's> {
    fn new(stations: &'a mut Vec<StationRow>, sightings: &'s [Sighting]) -> Self {
        let mut by_id = HashMap::default();
        by_id.reserve(sightings.len());
        by_id.extend(
            sightings
                .iter()
                .flat_map(|one| [&one.id, &one.short_name])
                .flatten()
                .map(|id| (id.as_str(), None)),
        );
        let needs_names = sightings.iter().any(|sighting| sighting.id.is_none());
        let mut by_name = HashMap::<_, Option<u32>>::default();
        let index = |(key, station): (u32, &StationRow)| match station.has_id {
            true => by_id.get_mut(station.id.as_str())?.replace(key),
            false if needs_names => by_name.entry(name_key(&station.id)).or_default().replace(key),
            false => None,
        };
        let earlier = (0..).zip(stations.iter()).map(index).collect();
        let positions: Vec<_> = stations.iter().filter_map(|station| station.position).take(99).collect();
        let centre = place::middle(&positions);
        Self {
            stations,
            by_id,
            by_name,
            earlier,
            centre,
            former_names: Vec::new(),
            has_news: false,
            notes: Vec::new(),
        }
    }

    /// The row of a sighting under one of its ids, or under its name.
    fn place(&mut self, sighting: &Sighting, id: Option<&'s str>) -> Result<u32> {
        let label =
            id.or(sighting.name.as_deref()).ok_or_else(|| invalid("a station has neither id nor name"))?;
        let position =
            sighting.position.filter(|&at| self.centre.is_none_or(|centre| !place::is_swapped(at, centre)));
        if position != sighting.position {
            self.notes.push(format!(
                "The position of {label} has latitude and longitude swapped, and was not used."
            ));
        }
        let newest = match id {
            Some(id) => self.by_id.entry(id).or_default(),
            None => self.by_name.entry(name_key(label)).or_default(),
        };
        let rows = std::iter::successors(*newest, |&key| self.earlier[key as usize]).take(MOST_PLACES);
        let here = rows.filter(|&key| !is_elsewhere(&self.stations[key as usize], sighting, position));
        let key = match here.reduce(|a, b| {
            std::cmp::min_by_key(a, b, |&key| remoteness(&self.stations[key as usize], sighting, position))
        }) {
            Some(key) => key,
            None => {
                check_count(self.stations.len() + 1)?;
                if newest.is_some() {
                    self.notes.push(format!(
                        "{label} is also the id of a station far away; they are two stations."
                    ));
                }
                let key = self.stations.len() as u32;
                self.earlier.push(newest.replace(key));
                self.stations.push(StationRow {
                    id: label.to_owned(),
                    has_id: id.is_some(),
                    ..StationRow::default()
                });
                self.has_news = true;
                key
            }
        };
        self.update(key, sighting, position);
        Ok(key)
    }

    fn update(&mut self, key: u32, sighting: &Sighting, position: Option<Position>) {
        let station = &mut self.stations[key as usize];
        // A station list speaks of the present.
        let is_current =
            sighting.seen.is_none_or(|seen| station.seen.is_none_or(|known| seen.to >= known.to));
        if position.is_some_and(|position| has_moved(station, sighting, position, is_current)) {
            station.position = position;
            self.has_news = true;
        }
        if sighting.name.is_some() && sighting.name != station.name {
            let mut other = (sighting.name.clone(), sighting.seen);
            if is_current || station.name.is_none() {
                other = (std::mem::replace(&mut station.name, other.0), station.seen);
            }
            if let (Some(name), seen) = other
                && station.name.as_deref().is_some_and(|own| name_key(own) != name_key(&name))
            {
                let former = StationRow {
                    id: name.clone(),
                    name: Some(name),
                    position: station.position,
                    seen,
                    ..StationRow::default()
                };
                self.former_names.push((former, key));
            }
            self.has_news = true;
        }
        station.capacity = sighting.capacity.or(station.capacity);
        station.seen = hull(station.seen, sighting.seen);
        station.departed = hull(station.departed, sighting.departed);
    }
}

/// Whether a sighting of a row's id is of another station. A list's position is a correction, however far,
/// unless the name has changed too.
fn is_elsewhere(station: &StationRow, sighting: &Sighting, position: Option<Position>) -> bool {
    let Some((known, position)) = station.position.zip(position) else { return false };
    let metres = place::metres(known, position);
    if metres <= ELSEWHERE_METRES {
        return false;
    }
    let same_name =
        station.name.as_deref().zip(sighting.name.as_deref()).map(|(a, b)| name_key(a) == name_key(b));
    let most = match same_name {
        Some(true) => place::FAR_METRES,
        _ if place::is_coarse(known) || place::is_coarse(position) => ELSEWHERE_ROUNDED_METRES,
        _ => ELSEWHERE_METRES,
    };
    metres > most && (same_name == Some(false) || (station.departed.is_some() && sighting.departed.is_some()))
}

/// Orders an id's rows by how well they fit a sighting: by place, then name, then time.
fn remoteness(station: &StationRow, sighting: &Sighting, position: Option<Position>) -> impl Ord + use<> {
    let metres = station.position.zip(position).map_or(u64::MAX, |(a, b)| place::metres(a, b) as u64);
    let hours_apart = station.seen.zip(sighting.seen).map(|(a, b)| (a.from - b.to).max(b.from - a.to).max(0));
    let is_renamed = sighting.name.is_some() && sighting.name != station.name;
    (metres, is_renamed, hours_apart.unwrap_or(0), Reverse(station.seen.map(|seen| seen.to)))
}

fn has_moved(station: &StationRow, sighting: &Sighting, position: Position, is_current: bool) -> bool {
    let Some(known) = station.position else { return true };
    if known == position {
        return false;
    }
    let metres = place::metres(known, position);
    match (place::is_coarse(known), place::is_coarse(position)) {
        (true, false) => return true,
        (false, true) if sighting.seen.is_some() => return false,
        _ => {}
    }
    let is_listed = station.capacity.is_some() || station.seen.is_none();
    match sighting.seen {
        None => metres > MOVE_METRES,
        Some(_) if is_listed => is_current && (MOVE_FROM_LISTED_METRES..ELSEWHERE_METRES).contains(&metres),
        Some(_) => is_current && metres > MOVE_METRES,
    }
}

/// Keeps other names as rows without an id, so that files from their time still find the station.
/// Returns each new row with the row that it belongs to.
fn add_former_names(
    stations: &mut Vec<StationRow>,
    names: Vec<(StationRow, u32)>,
) -> Result<Vec<(u32, u32)>> {
    let mut sets = Sets::of(stations);
    let unnumbered = (0..).zip(stations.iter()).filter(|(_, station)| !station.has_id);
    let mut kept: foldhash::HashSet<_> =
        unnumbered.map(|(key, station)| (sets.root(key), name_key(&station.id))).collect();
    let mut added = Vec::new();
    for (former, key) in names {
        if kept.insert((sets.root(key), name_key(&former.id))) {
            added.push((stations.len() as u32, key));
            stations.push(former);
        }
    }
    check_count(stations.len())?;
    Ok(added)
}

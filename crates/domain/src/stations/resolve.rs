//! Finds or adds the row for each station that an upload shows.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{
    error::{Result, check_count, invalid},
    evidence::Merger,
    links::DisjointSets,
    names::name_key,
    row::StationRow,
    sighting::Sighting,
};
use crate::{
    notes::{LISTED, cap},
    place::{self, Position},
    time::hull,
};

/// A change of position under this is GPS jitter, and not a move.
const MOVE_METRES: f64 = 50.0;
/// Trips must disagree with a station list by this much to overrule it.
const MOVE_FROM_LISTED_METRES: f64 = 150.0;
/// An id that comes back further away than this is another station.
const ELSEWHERE_METRES: f64 = 1000.0;
/// Takes the place of [`ELSEWHERE_METRES`] if either position is rounded.
const ELSEWHERE_ROUNDED_METRES: f64 = 2500.0;
/// How many rows of one id are compared with a sighting.
const MOST_PLACES: usize = 16;

/// What became of an upload's sightings.
#[derive(Debug, PartialEq)]
pub struct Resolution {
    /// The key of each sighting's row.
    pub keys: Vec<u32>,
    /// New stations, as users see them: a new id for a known station is not one.
    pub created: usize,
    /// Merges, and ids that came back elsewhere.
    pub notes: Vec<String>,
}

/// Finds or adds each sighting's row, updates names, places and spans, and merges rows on the evidence.
/// After an error, `rows` may be partly updated and must not be stored.
pub fn resolve(rows: &mut Vec<StationRow>, sightings: &[Sighting]) -> Result<Resolution> {
    let known = rows.len();
    let mut resolver = Resolver::new(rows, sightings);
    let mut keys = vec![0; sightings.len()];
    let mut short_names = Vec::new();
    // Those with a position go first, so that the others find the right one of an id's rows.
    let (placed, unplaced) =
        (0..sightings.len()).partition::<Vec<_>, _>(|&index| sightings[index].position.is_some());
    for index in placed.into_iter().chain(unplaced) {
        let sighting = &sightings[index];
        keys[index] = resolver.find_or_add(sighting, sighting.id.as_deref())?;
        if let Some(short_name) = &sighting.short_name {
            short_names.push((resolver.find_or_add(sighting, Some(short_name))?, keys[index]));
        }
    }
    let Resolver { former_names, mut notes, has_new_evidence, .. } = resolver;
    if has_new_evidence || !short_names.is_empty() {
        let renamed = add_former_names(rows, former_names)?;
        let mut merger = Merger::new(rows, known, &mut notes);
        renamed
            .into_iter()
            .for_each(|(former, key)| merger.join_quietly(former, key, "another name of this id"));
        short_names
            .into_iter()
            .for_each(|(short, key)| merger.join_quietly(short, key, "a feed gives both ids"));
        if has_new_evidence {
            merger.join_on_evidence();
        }
    }
    let mut sets = DisjointSets::of(rows);
    let created = (known as u32..rows.len() as u32).filter(|&key| sets.root(key) == key).count();
    cap(&mut notes, LISTED);
    Ok(Resolution { keys, created, notes })
}

struct Resolver<'a, 's> {
    rows: &'a mut Vec<StationRow>,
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
    has_new_evidence: bool,
    notes: Vec<String>,
}

impl<'a, 's> Resolver<'a, 's> {
    fn new(rows: &'a mut Vec<StationRow>, sightings: &'s [Sighting]) -> Self {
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
        let index = |(key, row): (u32, &StationRow)| match row.has_id {
            true => by_id.get_mut(row.id.as_str())?.replace(key),
            false if needs_names => by_name.entry(name_key(&row.id)).or_default().replace(key),
            false => None,
        };
        let earlier = (0..).zip(rows.iter()).map(index).collect();
        let positions: Vec<_> = rows.iter().filter_map(|row| row.position).take(99).collect();
        let centre = place::middle(&positions);
        Self {
            rows,
            by_id,
            by_name,
            earlier,
            centre,
            former_names: Vec::new(),
            has_new_evidence: false,
            notes: Vec::new(),
        }
    }

    /// The row of a sighting under one of its ids, or under its name.
    fn find_or_add(&mut self, sighting: &Sighting, id: Option<&'s str>) -> Result<u32> {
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
        let same_id = std::iter::successors(*newest, |&key| self.earlier[key as usize]).take(MOST_PLACES);
        let here = same_id.filter(|&key| !is_elsewhere(&self.rows[key as usize], sighting, position));
        let key = match here.reduce(|a, b| {
            std::cmp::min_by_key(a, b, |&key| remoteness(&self.rows[key as usize], sighting, position))
        }) {
            Some(key) => key,
            None => {
                check_count(self.rows.len() + 1)?;
                if newest.is_some() {
                    self.notes.push(format!(
                        "{label} is also the id of a station far away; they are two stations."
                    ));
                }
                let key = self.rows.len() as u32;
                self.earlier.push(newest.replace(key));
                self.rows.push(StationRow {
                    id: label.to_owned(),
                    has_id: id.is_some(),
                    ..StationRow::default()
                });
                self.has_new_evidence = true;
                key
            }
        };
        self.update(key, sighting, position);
        Ok(key)
    }

    fn update(&mut self, key: u32, sighting: &Sighting, position: Option<Position>) {
        let row = &mut self.rows[key as usize];
        // A station list speaks of the present.
        let is_current = sighting.seen.is_none_or(|seen| row.seen.is_none_or(|known| seen.to >= known.to));
        if position.is_some_and(|position| has_moved(row, sighting, position, is_current)) {
            row.position = position;
            self.has_new_evidence = true;
        }
        if sighting.name.is_some() && sighting.name != row.name {
            let mut other = (sighting.name.clone(), sighting.seen);
            if is_current || row.name.is_none() {
                other = (std::mem::replace(&mut row.name, other.0), row.seen);
            }
            if let (Some(name), seen) = other
                && row.name.as_deref().is_some_and(|own| name_key(own) != name_key(&name))
            {
                let former = StationRow {
                    id: name.clone(),
                    name: Some(name),
                    position: row.position,
                    seen,
                    ..StationRow::default()
                };
                self.former_names.push((former, key));
            }
            self.has_new_evidence = true;
        }
        row.capacity = sighting.capacity.or(row.capacity);
        row.seen = hull(row.seen, sighting.seen);
        row.departed = hull(row.departed, sighting.departed);
    }
}

/// Whether a sighting of a row's id is of another station. A list's position is a correction, however far,
/// unless the name has changed too.
fn is_elsewhere(row: &StationRow, sighting: &Sighting, position: Option<Position>) -> bool {
    let Some((known, position)) = row.position.zip(position) else { return false };
    let metres = place::metres(known, position);
    if metres <= ELSEWHERE_METRES {
        return false;
    }
    let same_name =
        row.name.as_deref().zip(sighting.name.as_deref()).map(|(a, b)| name_key(a) == name_key(b));
    let most = match same_name {
        Some(true) => place::FAR_METRES,
        _ if place::is_coarse(known) || place::is_coarse(position) => ELSEWHERE_ROUNDED_METRES,
        _ => ELSEWHERE_METRES,
    };
    metres > most && (same_name == Some(false) || (row.departed.is_some() && sighting.departed.is_some()))
}

/// Orders an id's rows by how well they fit a sighting: by place, then name, then time.
fn remoteness(row: &StationRow, sighting: &Sighting, position: Option<Position>) -> impl Ord + use<> {
    let metres = row.position.zip(position).map_or(u64::MAX, |(a, b)| place::metres(a, b) as u64);
    let hours_apart = row.seen.zip(sighting.seen).map(|(a, b)| (a.from - b.to).max(b.from - a.to).max(0));
    let is_renamed = sighting.name.is_some() && sighting.name != row.name;
    (metres, is_renamed, hours_apart.unwrap_or(0), Reverse(row.seen.map(|seen| seen.to)))
}

fn has_moved(row: &StationRow, sighting: &Sighting, position: Position, is_current: bool) -> bool {
    let Some(known) = row.position else { return true };
    if known == position {
        return false;
    }
    let metres = place::metres(known, position);
    match (place::is_coarse(known), place::is_coarse(position)) {
        (true, false) => return true,
        (false, true) if sighting.seen.is_some() => return false,
        _ => {}
    }
    let is_listed = row.capacity.is_some() || row.seen.is_none();
    match sighting.seen {
        None => metres > MOVE_METRES,
        Some(_) if is_listed => is_current && (MOVE_FROM_LISTED_METRES..ELSEWHERE_METRES).contains(&metres),
        Some(_) => is_current && metres > MOVE_METRES,
    }
}

/// Keeps other names as rows without an id, so that files from their time still find the station.
/// Returns each new row with the row that it belongs to.
fn add_former_names(rows: &mut Vec<StationRow>, names: Vec<(StationRow, u32)>) -> Result<Vec<(u32, u32)>> {
    let mut sets = DisjointSets::of(rows);
    let unnumbered = (0..).zip(rows.iter()).filter(|(_, row)| !row.has_id);
    let mut kept: foldhash::HashSet<_> =
        unnumbered.map(|(key, row)| (sets.root(key), name_key(&row.id))).collect();
    let mut added = Vec::new();
    for (former, key) in names {
        if kept.insert((sets.root(key), name_key(&former.id))) {
            added.push((rows.len() as u32, key));
            rows.push(former);
        }
    }
    check_count(rows.len())?;
    Ok(added)
}

//! Finds or adds the row for each station that an upload shows.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{
    editions::{Age, take_date},
    error::{Result, check_count, invalid},
    evidence::Merger,
    links::DisjointSets,
    names::name_key,
    row::StationRow,
    sighting::Sighting,
    vicinity::{ELSEWHERE_METRES, REACH_METRES, has_lost_sign},
};
use crate::{
    notes::{LISTED, cap},
    place::{self, Position},
    time::hull,
};

/// A change of position under this is GPS jitter, and not a move.
pub const MOVE_METRES: f64 = 50.0;
/// Trips must disagree with a station list by this much to overrule it.
const MOVE_FROM_LISTED_METRES: f64 = 150.0;
/// Takes the place of [`ELSEWHERE_METRES`] if either position is rounded.
const ELSEWHERE_ROUNDED_METRES: f64 = 2500.0;
/// How many rows of one id are compared with a sighting.
const MOST_PLACES: usize = 16;

/// What became of an upload's sightings.
#[derive(Debug, PartialEq)]
pub struct Resolution {
    /// The index of each sighting's row.
    pub rows: Vec<u32>,
    /// New stations, as users see them: a new id for a known station is not one.
    pub created: usize,
    /// Merges, ids that came back elsewhere, and what a newer station list overrules.
    pub notes: Vec<String>,
    /// Where it overrules a station list that may be the newer.
    pub conflict: Option<String>,
}

/// Finds or adds each sighting's row, updates names, places and spans, and merges rows on the evidence.
/// After an error, `rows` may be partly updated and must not be stored.
pub fn resolve(rows: &mut Vec<StationRow>, sightings: &[Sighting]) -> Result<Resolution> {
    let known = rows.len();
    let mut resolver = Resolver::new(rows, sightings);
    let mut indexes = vec![0; sightings.len()];
    let mut short_names = Vec::new();
    // Those with a position go first, so that the others find the right one of an id's rows.
    let (placed, unplaced) =
        (0..sightings.len()).partition::<Vec<_>, _>(|&sighted| sightings[sighted].position.is_some());
    for sighted in placed.into_iter().chain(unplaced) {
        let sighting = &sightings[sighted];
        indexes[sighted] = resolver.find_or_add(sighting, sighting.id.as_deref())?;
        if let Some(short_name) = &sighting.short_name {
            short_names.push((resolver.find_or_add(sighting, Some(short_name))?, indexes[sighted]));
        }
    }
    let Resolver { former_names, mut notes, has_new_evidence, outdated, disputed, .. } = resolver;
    if has_new_evidence || !short_names.is_empty() {
        let renamed = add_former_names(rows, former_names)?;
        let mut merger = Merger::new(rows, known, &mut notes);
        renamed
            .into_iter()
            .for_each(|(former, index)| merger.join_quietly(former, index, "another name of this id"));
        short_names
            .into_iter()
            .for_each(|(short, index)| merger.join_quietly(short, index, "a feed gives both ids"));
        if has_new_evidence {
            merger.join_on_evidence();
        }
    }
    let mut sets = DisjointSets::of(rows);
    let created = (known as u32..rows.len() as u32).filter(|&index| sets.root(index) == index).count();
    cap(&mut notes, LISTED);
    let [outdated, disputed] = [outdated, disputed].map(|mut ids| {
        cap(&mut ids, LISTED);
        (!ids.is_empty()).then(|| ids.join(", "))
    });
    notes.extend(outdated.map(|ids| format!("A newer station list says otherwise, and stands, for {ids}.")));
    let conflict = disputed.map(|ids| {
        format!(
            "Two station lists conflict, and no date tells which is newer, for {ids}. The one that came last stands; \
             if it is the older, undo it, or put each list's date in its file's name."
        )
    });
    Ok(Resolution { rows: indexes, created, notes, conflict })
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
    /// Whether the upload as a whole lies where the system does.
    is_local: bool,
    /// Names that rows go by besides their own, each as a row.
    former_names: Vec<(StationRow, u32)>,
    /// Whether a row, a name or a position is new, which may be grounds for a merge.
    has_new_evidence: bool,
    /// The ids for which a list differs from a newer one.
    outdated: Vec<String>,
    /// The ids for which a list differs from one that may be older or newer.
    disputed: Vec<String>,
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
        let sighted = |(index, row): (u32, &StationRow)| match row.has_id {
            true => by_id.get_mut(row.id.as_str())?.replace(index),
            false if needs_names => by_name.entry(name_key(&row.id)).or_default().replace(index),
            false => None,
        };
        let earlier = (0..).zip(rows.iter()).map(sighted).collect();
        let positions: Vec<_> = rows.iter().filter_map(|row| row.position).take(99).collect();
        let centre = place::middle(&positions);
        let positions: Vec<_> = sightings.iter().filter_map(|sighting| sighting.position).take(99).collect();
        let is_local =
            centre.zip(place::middle(&positions)).is_some_and(|(a, b)| place::metres(a, b) <= REACH_METRES);
        Self {
            rows,
            by_id,
            by_name,
            earlier,
            centre,
            is_local,
            former_names: Vec::new(),
            has_new_evidence: false,
            outdated: Vec::new(),
            disputed: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The row of a sighting under one of its ids, or under its name.
    fn find_or_add(&mut self, sighting: &Sighting, id: Option<&'s str>) -> Result<u32> {
        let label =
            id.or(sighting.name.as_deref()).ok_or_else(|| invalid("a station has neither id nor name"))?;
        let mut position =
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
        let same_id = std::iter::successors(*newest, |&index| self.earlier[index as usize]).take(MOST_PLACES);
        let mut known = same_id.clone().filter_map(|index| self.rows[index as usize].position);
        if position.take_if(|&mut at| self.is_local && known.any(|known| has_lost_sign(at, known))).is_some()
        {
            self.notes.push(format!("The position of {label} has the wrong sign, and was not used."));
        }
        let here = same_id.filter(|&index| !is_elsewhere(&self.rows[index as usize], sighting, position));
        let index = match here.reduce(|a, b| {
            std::cmp::min_by_key(a, b, |&index| remoteness(&self.rows[index as usize], sighting, position))
        }) {
            Some(index) => index,
            None => {
                check_count(self.rows.len() + 1)?;
                if newest.is_some() {
                    self.notes.push(format!(
                        "{label} is also the id of a station far away; they are two stations."
                    ));
                }
                let index = self.rows.len() as u32;
                self.earlier.push(newest.replace(index));
                self.rows.push(StationRow {
                    id: label.to_owned(),
                    has_id: id.is_some(),
                    ..StationRow::default()
                });
                self.has_new_evidence = true;
                index
            }
        };
        self.update(index, sighting, position);
        Ok(index)
    }

    fn update(&mut self, index: u32, sighting: &Sighting, position: Option<Position>) {
        let row = &mut self.rows[index as usize];
        let moves =
            row.position.zip(position).is_some_and(|(a, b)| a != b && place::metres(a, b) > MOVE_METRES);
        let [name_age, position_age, capacity_age] = [
            (&mut row.listed.name, sighting.name.is_some()),
            (&mut row.listed.position, position.is_some()),
            (&mut row.listed.capacity, sighting.capacity.is_some()),
        ]
        .map(|(date, is_given)| if is_given { take_date(date, sighting) } else { None });
        let differences = [
            name_age.filter(|_| sighting.name != row.name),
            position_age.filter(|_| moves),
            capacity_age.filter(|_| sighting.capacity != row.capacity),
        ];
        for (age, ids) in [(Age::Older, &mut self.outdated), (Age::Unknown, &mut self.disputed)] {
            ids.extend(differences.contains(&Some(age)).then(|| row.id.clone()));
        }

        // A station list speaks of the present, unless a newer one is known.
        let is_current = |age| {
            age != Some(Age::Older)
                && sighting.seen.is_none_or(|seen| row.seen.is_none_or(|known| seen.to >= known.to))
        };
        let (has_current_name, has_current_position) = (is_current(name_age), is_current(position_age));
        let takes_position = |position| match position_age {
            Some(Age::Older) => false,
            // However small the move, so that it does not matter which of two lists came first.
            Some(Age::Newer) => row.position != Some(position),
            _ => has_moved(row, sighting, position, has_current_position),
        };
        if position.is_some_and(takes_position) {
            row.position = position;
            self.has_new_evidence = true;
        }
        if sighting.name.is_some() && sighting.name != row.name {
            let mut other = (sighting.name.clone(), sighting.seen);
            if has_current_name || row.name.is_none() {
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
                self.former_names.push((former, index));
            }
            self.has_new_evidence = true;
        }
        if capacity_age != Some(Age::Older) {
            row.capacity = sighting.capacity.or(row.capacity);
        }
        row.seen = hull(row.seen, sighting.seen);
        row.departed = hull(row.departed, sighting.departed);
    }
}

/// Whether a sighting of a row's id is of another station. A list's position is a correction, however far,
/// unless the name has changed too.
fn is_elsewhere(row: &StationRow, sighting: &Sighting, position: Option<Position>) -> bool {
    let Some((known, position)) = row.position.zip(position).filter(|(a, b)| a != b) else { return false };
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
        unnumbered.map(|(index, row)| (sets.root(index), name_key(&row.id))).collect();
    let mut added = Vec::new();
    for (former, index) in names {
        if kept.insert((sets.root(index), name_key(&former.id))) {
            added.push((rows.len() as u32, index));
            rows.push(former);
        }
    }
    check_count(rows.len())?;
    Ok(added)
}

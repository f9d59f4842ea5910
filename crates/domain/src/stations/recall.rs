//! Finds the stations that a stored model knew among those of today.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{station::Station, vicinity::ELSEWHERE_METRES};
use crate::{
    place::{self, Position},
    time::{Hour, Span},
};

/// How many stations of one id are compared.
const MOST_NAMESAKES: usize = 16;

/// A station as it was when a model was fitted.
#[derive(Clone, Debug, PartialEq)]
pub struct Remembered {
    /// The operator's own ids. Older models hold labels such as `7~2` among them.
    pub ids: Vec<String>,
    /// None if it was unknown, or was not stored.
    pub position: Option<Position>,
}

/// For each of `stations`, the index of the one in `remembered` that it is.
///
/// Stations that share an id are told apart by place or, without one, by which was in use during `window`, the
/// time that the memory is of. Failing both, `remembered` names the one that was used last first.
pub fn recall(remembered: &[Remembered], window: Span, stations: &[Station]) -> Vec<Option<usize>> {
    let mut holders = HashMap::<&str, Vec<usize>>::default();
    for (index, station) in stations.iter().enumerate() {
        station.own_ids().for_each(|id| holders.entry(id).or_default().push(index));
    }
    let mut memories = HashMap::<&str, Vec<usize>>::default();
    for (index, station) in remembered.iter().enumerate() {
        for id in &station.ids {
            let own = if holders.contains_key(id.as_str()) { id } else { without_label(id) };
            memories.entry(own).or_default().push(index);
        }
    }
    let mut found = HashMap::<(&str, usize), usize>::default();
    for (id, memories) in memories {
        let Some(holders) = holders.get_mut(id) else { continue };
        holders.sort_by_key(|&holder| Reverse(stations[holder].departed.map(|used| used.to.min(window.to))));
        let mut pairs = Vec::new();
        for &memory in memories.iter().take(MOST_NAMESAKES) {
            let fit = |(rank, &holder): (usize, &usize)| {
                Some((misfit(&remembered[memory], window, &stations[holder])?, memory, rank, holder))
            };
            pairs.extend(holders.iter().take(MOST_NAMESAKES).enumerate().filter_map(fit));
        }
        pairs.sort_unstable();
        let mut taken = Vec::new();
        for (_, memory, _, holder) in pairs {
            if !taken.contains(&memory) && !found.contains_key(&(id, holder)) {
                taken.push(memory);
                found.insert((id, holder), memory);
            }
        }
    }
    let memory = |(index, station): (usize, &Station)| {
        station.own_ids().find_map(|id| found.get(&(id, index)).copied())
    };
    stations.iter().enumerate().map(memory).collect()
}

fn without_label(id: &str) -> &str {
    id.rsplit_once('~').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(id, |(own, _)| own)
}

/// Smaller the better a station fits a memory of its id. `None` if it is another station.
fn misfit(memory: &Remembered, window: Span, station: &Station) -> Option<(u8, Hour, u64)> {
    let hours_late = match station.departed {
        Some(used) if used.to > window.from => (used.from + 1 - window.to).max(0),
        _ => Hour::MAX,
    };
    match memory.position.zip(station.position).map(|(a, b)| place::metres(a, b)) {
        Some(metres) if metres <= ELSEWHERE_METRES => Some((0, hours_late, metres as u64)),
        None => Some((1, hours_late, 0)),
        // It has the counts of that time, so its position has been corrected since.
        Some(metres) => (hours_late == 0).then_some((2, 0, metres as u64)),
    }
}

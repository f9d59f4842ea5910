//! Says what a station list did to the stations that were known.

use super::{resolve::MOVE_METRES, row::StationRow, station::from_rows};
use crate::{
    notes::{LISTED, cap},
    place,
};

/// A sentence each on the stations that were renamed, moved and resized. `after` begins with the rows of `before`.
pub fn describe_changes(before: &[StationRow], after: &[StationRow]) -> Vec<String> {
    let stations = from_rows(after);
    let mut station_of_row = vec![0; after.len()];
    for (index, station) in stations.iter().enumerate() {
        station.rows.iter().for_each(|&row| station_of_row[row as usize] = index);
    }
    let [mut renamed, mut moved, mut resized] = [const { Vec::new() }; 3];
    for old in from_rows(before) {
        let (id, new) = (old.id(), &stations[station_of_row[old.rows[0] as usize]]);
        let names = old.name.as_ref().zip(new.name.as_ref()).filter(|(old, new)| old != new);
        renamed.extend(names.map(|(old, new)| format!("{id} from {old:?} to {new:?}")));
        let metres = old.position.zip(new.position).map(|(old, new)| place::metres(old, new));
        moved.extend(
            metres.filter(|&metres| metres > MOVE_METRES).map(|metres| format!("{id} by {metres:.0} m")),
        );
        let docks = old.capacity.zip(new.capacity).filter(|(old, new)| old != new);
        resized.extend(docks.map(|(old, new)| format!("{id} from {old} to {new} docks")));
    }
    let sentence = |(verb, mut changes): (&str, Vec<String>)| {
        let count = changes.len();
        cap(&mut changes, LISTED);
        let plural = if count == 1 { "" } else { "s" };
        (count > 0).then(|| format!("It {verb} {count} station{plural}: {}.", changes.join(", ")))
    };
    [("renamed", renamed), ("moved", moved), ("resized", resized)].into_iter().filter_map(sentence).collect()
}

//! Which stations of `station_information` take any number of bikes.

use std::collections::BTreeMap;

use dockcast_domain::stations::check_count;

use super::{is_feed, values::flag};
use crate::{
    Upload,
    error::Result,
    stations::list,
    table::{Header, read_tables},
};

/// By id: whether a list of stations calls it virtual, or gives it valet service. A GBFS document that says nothing
/// means that it is neither; another list that says nothing gives an empty map.
pub fn read_dockless(upload: &Upload) -> Result<BTreeMap<String, bool>> {
    let mut stations = BTreeMap::new();
    let recognise = |header: &Header| list::Layout::recognise(header).map(drop);
    read_tables(upload, recognise, |(), mut table| {
        let flags = ["isvirtualstation", "isvaletstation"].map(|flag| table.header.find(&[flag]));
        let id = table.header.find(&["stationid"]);
        if flags == [None; 2] && !is_feed(&table.header) {
            return Ok(());
        }
        table.read_most(std::slice::from_mut(&mut stations), |stations, row| {
            let is_dockless = flags.iter().any(|&column| matches!(flag(row, column), Ok(Some(true))));
            stations.extend(row.label(id)?.map(|id| (id, is_dockless)));
            Ok(check_count(stations.len())?)
        })
    })?;
    Ok(stations)
}

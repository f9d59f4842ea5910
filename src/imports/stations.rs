//! The stations that an upload names.

use dockcast_domain::stations::Sighting;
use dockcast_files::ReadReport;

use crate::{
    error::Result,
    store,
    store::{Change, imports::Summary},
};

/// Finds or adds the sighted stations. Returns the key of each, and the start of the import's summary.
pub async fn identify(
    change: &mut Change,
    sightings: Vec<Sighting>,
    mut report: ReadReport,
) -> Result<(Vec<u32>, Summary)> {
    let resolution = store::stations::edit(change, move |stations| {
        Ok(dockcast_domain::stations::resolve(stations, &sightings)?)
    })
    .await?;
    report.notes.extend(resolution.notes);
    Ok((resolution.keys, Summary { report, new_stations: resolution.created, ..Default::default() }))
}

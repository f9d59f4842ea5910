//! Stores a history of stock.

use dockcast_files::{StationList, StatusHistory};

use super::stations;
use crate::{
    error::Result,
    store,
    store::{Change, imports::Summary},
};

pub async fn add(change: &mut Change, import_id: i64, upload: StatusHistory) -> Result<Summary> {
    let StatusHistory { sightings, polls, report } = upload;
    let ids: Vec<_> = sightings.iter().map(|sighting| sighting.id.as_deref().unwrap_or_default()).collect();
    store::stock::add(change, import_id, &ids, polls).await?;
    // That a station is in a feed does not show that it is used, so the upload counts as a list of stations.
    let list = StationList { sightings, traits: Default::default() };
    stations::take_list(change, import_id, None, list, report).await
}

//! Which district each station is in.

use std::collections::BTreeSet;

use super::History;
use crate::{
    error::{Error, Result},
    store,
};

/// An error names no more districts than this.
const MOST_NAMED: usize = 20;

/// By station.
pub async fn by_station(history: &History) -> Result<Vec<Option<String>>> {
    let mut districts = vec![None; history.stations.len()];
    for (id, district) in store::districts::list(&history.pool, history.system.id).await? {
        if let Some(station) = history.stations.index_of_id(&id) {
            districts[station] = Some(district);
        }
    }
    Ok(districts)
}

/// The stations of a district, whose name may be in any case.
pub async fn find(history: &History, name: &str) -> Result<Vec<usize>> {
    let (districts, wanted) = (by_station(history).await?, name.trim().to_lowercase());
    let is_in =
        |&station: &usize| districts[station].as_ref().is_some_and(|own| own.to_lowercase() == wanted);
    let stations: Vec<_> = (0..districts.len()).filter(is_in).collect();
    if !stations.is_empty() {
        return Ok(stations);
    }
    let known: Vec<_> =
        districts.iter().flatten().collect::<BTreeSet<_>>().into_iter().take(MOST_NAMED).collect();
    Err(Error::NotFound(match known[..] {
        [] => "this system has no districts: import a station list with a `district` column, or a feed with `region_id`".into(),
        _ => format!("this system has no district {name:?}; its districts include {known:?}"),
    }))
}

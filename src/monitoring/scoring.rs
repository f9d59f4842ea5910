//! Scores an issued forecast on the counts that have come since.

use dockcast_domain::time::Span;
use dockcast_model::NegativeBinomial;

use super::issuing::IssuedStation;
use crate::{
    compute,
    error::Result,
    history::{History, Presence, panels},
    store::issued::DayScores,
};

pub async fn score(history: &History, day: Span, issued: Vec<IssuedStation>) -> Result<DayScores> {
    let mut by_station: Vec<Vec<IssuedStation>> = history.stations.iter().map(|_| Vec::new()).collect();
    for station in issued {
        if let Some(index) = history.stations.index_of_key(station.key) {
            by_station[index].push(station);
        }
    }
    let mut presence = Presence::new(history.stations.len());
    presence.open_only(0..history.stations.len());
    let actual = panels::read(history, day, &mut presence).await?.departures;
    compute::briefly(move || {
        let mut scores = DayScores::default();
        for (issued, actual) in by_station.iter().zip(actual.columns()) {
            // Stations that were merged since have no counts of their own to be scored on.
            let [issued] = &issued[..] else { continue };
            for (hour, &actual) in issued.hours.iter().zip(actual).filter(|(_, actual)| !actual.is_nan()) {
                scores.model.add(actual, NegativeBinomial { mean: hour[0], dispersion: hour[1] });
                scores.baseline.add(actual, NegativeBinomial { mean: hour[2], dispersion: hour[3] });
            }
        }
        scores
    })
    .await
}

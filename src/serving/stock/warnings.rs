//! What an answer about stock rests on.

use jiff::{SignedDuration, Timestamp};

use super::station::{StationState, StockStatus};
use crate::{
    history::History,
    serving::{
        ServedForecast,
        basis::{Basis, Warning, WarningCode, age_in_words},
    },
};

/// A feed that works may be polled only once an hour, and its reports are older than its polls.
const FRESH: SignedDuration = SignedDuration::from_hours(2);

/// The forecast's basis, with the age of the reports that were used and what is wrong with them.
pub fn basis(
    history: &History,
    forecast: &ServedForecast,
    from: Timestamp,
    stations: &[StationState],
) -> Basis {
    let mut basis = forecast.basis.clone();
    basis.from = history.clock.show_instant(from);
    basis.stock_age_minutes =
        stations.iter().filter_map(|station| station.age).min().map(|age| age.as_mins());

    let in_service = || stations.iter().filter(|station| station.status != StockStatus::Closed);
    let (wanted, missing) =
        (in_service().count(), in_service().filter(|station| station.status != StockStatus::Open).count());
    let mut ages: Vec<_> = in_service()
        .filter(|station| station.status != StockStatus::Silent)
        .filter_map(|station| station.age)
        .collect();
    ages.sort_unstable();
    let old = ages.get(ages.len() / 2).filter(|&&age| age > FRESH).map(|age| {
        let age = age_in_words(age.as_hours());
        let reports = if wanted == 1 {
            format!("The report of stock is {age} old")
        } else {
            format!("Half of the reports of stock are {age} old, or older")
        };
        format!("{reports}, and what vans have moved since is not known.")
    });
    let lacking = match history.stations.newest_report {
        _ if missing == 0 => None,
        None => Some((
            WarningCode::NoStock,
            "No feed has reported any stock, so there are no risks: send or poll a GBFS station_status."
                .into(),
        )),
        Some(_) if missing == wanted => Some((
            WarningCode::NoStock,
            "There is no usable report of stock from the three days up to this time, so there are no risks."
                .into(),
        )),
        Some(_) => Some((
            WarningCode::MissingStock,
            format!(
                "There is no usable report of stock, and so no risk, for {missing} of the {wanted} stations in service."
            ),
        )),
    };
    let warnings = old.map(|message| (WarningCode::OldStock, message)).into_iter().chain(lacking);
    basis.warnings.extend(warnings.map(|(code, message)| Warning { code, message }));
    basis
}

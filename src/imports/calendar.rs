//! Calendars: holidays and events, and the closures among their days.

use dockcast_files::Calendar;

use crate::{
    error::{Error, Result},
    history::History,
    store,
    store::{Change, closures::NewClosure, imports::Summary},
};

pub async fn add(
    history: &History,
    change: &mut Change,
    import_id: i64,
    calendar: Calendar,
) -> Result<Summary> {
    history.closures.check_room(calendar.closures.len())?;
    store::calendar::add(change, import_id, &calendar.days).await?;
    for days in calendar.closures {
        let key = |id: &String| {
            let key = history.stations.key_of(id);
            key.map_err(|_| {
                Error::Invalid(format!(
                    "the closure of {} names the station {id:?}, which this system does not have",
                    days.first
                ))
            })
        };
        let closure = NewClosure {
            stations: days.station.as_ref().map(key).transpose()?.map(|key| vec![key.cast_signed()]),
            from: history.clock.midnight(days.first),
            to: Some(history.clock.day_around(history.clock.midnight(days.last)).to),
            reason: days.name,
        };
        store::closures::add(change, closure, Some(import_id)).await?;
    }
    Ok(Summary { report: calendar.report, ..Default::default() })
}

pub async fn remove(change: &mut Change, import_id: i64) -> Result<()> {
    store::calendar::remove(change, import_id).await?;
    store::closures::remove(change, import_id).await
}

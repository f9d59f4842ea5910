//! Turns uploaded bytes into validated trips, counts, stock, stations, weather and calendars.
//!
//! Every reader gets its rows from `table`, whatever the file's kind. `docs/files.md` states the rules.

mod calendar;
mod datetime;
mod error;
mod gbfs;
mod kind;
pub mod limits;
mod records;
mod report;
mod stations;
mod status;
mod stock_report;
mod table;
#[cfg(test)]
mod tests;
mod trips;
mod upload;
mod weather;

pub use calendar::{Calendar, ClosedDays, read_calendar};
pub use error::FileError;
pub use gbfs::{Discovery, Feed, Gbfs, Poll, StationStatus, SystemInformation, read_discovery, read_gbfs};
pub use kind::{FileKind, guess_kind};
pub use records::{Absent, Record, Records, read_records};
pub use report::ReadReport;
pub use stations::{
    dates::date_in,
    list::{StationList, StationTraits, read_station_list},
    sightings::NO_STATION,
};
pub use status::{AbsentStock, StatusHistory, StatusPolls, read_status};
pub use stock_report::{Docks, StockReport};
pub use trips::{Complete, Trip, TripOptions, Trips, read_trips};
pub use upload::Upload;
pub use weather::{WeatherHour, read_weather};

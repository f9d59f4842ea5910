//! Tells what a file holds from its headers.

use std::{fs::File, path::Path};

use crate::{
    TripOptions, calendar, gbfs, records, stations, status,
    table::{Header, recognised_headers},
    trips, weather,
};

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    /// Trips, or counts of trips between stations.
    Trips,
    /// Counts by station and hour.
    Records,
    /// A history of stock.
    Status,
    /// Hourly weather.
    Weather,
    /// Holidays and events.
    Calendar,
    /// A list of stations.
    Stations,
    /// A GBFS `station_information` or `station_status` document.
    Gbfs,
}

/// Tells a file's kind from its headers; `None` if it cannot be read or is of no known kind. An archive with
/// both trips and stations counts as trips.
pub fn guess_kind(path: &Path) -> Option<FileKind> {
    let recognise = |header: &Header| kind_of(header).ok_or_else(String::new);
    recognised_headers(File::open(path).ok()?, recognise).ok()?.into_iter().min()
}

fn kind_of(header: &Header) -> Option<FileKind> {
    let kinds = [
        // It comes first, since its ids, times and counts may pass for those of other kinds.
        (FileKind::Status, !gbfs::values::is_feed(header) && status::Layout::recognise(header).is_ok()),
        (FileKind::Trips, trips::Layout::recognise(header, &TripOptions::default()).is_ok()),
        (FileKind::Records, records::Layout::recognise(header).is_ok()),
        (FileKind::Weather, weather::Layout::recognise(header).is_ok()),
        (FileKind::Gbfs, gbfs::values::is_feed(header) && gbfs::Layout::recognise(header).is_ok()),
        (FileKind::Calendar, calendar::Layout::recognise(header).is_ok_and(|layout| layout.is_labelled())),
        (FileKind::Stations, stations::list::Layout::recognise(header).is_ok()),
    ];
    kinds.into_iter().find_map(|(kind, fits)| fits.then_some(kind))
}

//! Tells what a file holds from its headers.

use std::{fs::File, path::Path};

use super::{
    TripOptions, calendar, gbfs, records, station_list,
    table::{Header, recognised_headers},
    trips, weather,
};

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    Trips,
    Records,
    Weather,
    Calendar,
    Stations,
    Gbfs,
}

/// `None` if the file cannot be read or is of no known kind. An archive of trips and stations is trips.
pub fn guess_kind(path: &Path) -> Option<FileKind> {
    let recognise = |header: &Header| kind_of(header).ok_or_else(String::new);
    recognised_headers(File::open(path).ok()?, recognise).ok()?.into_iter().min()
}

fn kind_of(header: &Header) -> Option<FileKind> {
    let is_feed = header.detail("ttl").or(header.detail("lastupdated")).is_some();
    let kinds = [
        (FileKind::Trips, trips::Layout::recognise(header, &TripOptions::default()).is_ok()),
        (FileKind::Records, records::Layout::recognise(header).is_ok()),
        (FileKind::Weather, weather::Layout::recognise(header).is_ok()),
        (FileKind::Gbfs, is_feed && gbfs::Layout::recognise(header).is_ok()),
        (FileKind::Calendar, calendar::Layout::recognise(header).is_ok_and(|layout| layout.is_labelled())),
        (FileKind::Stations, station_list::Layout::recognise(header).is_ok()),
    ];
    kinds.into_iter().find_map(|(kind, fits)| fits.then_some(kind))
}

//! Tests of the public face, with small files written here.

mod containers;
mod encodings;
mod feeds;
mod fingerprints;
mod layouts;
mod properties;
mod records;
mod status;
mod trips;

use std::{
    collections::BTreeMap,
    fmt::Debug,
    io::{Cursor, Write},
};

use dockcast_domain::{
    calendar::DayKind,
    stations::{MOST_STATIONS, Sighting, from_rows, resolve},
    time::{ACCEPTED, Clock, Hour, Span},
};

use super::{error::Result, *};

const LYFT: &str = "ride_id,started_at,ended_at,start_station_name,start_station_id,end_station_name,\
                    end_station_id,start_lat,start_lng,end_lat,end_lng";

fn new_york() -> Clock {
    Clock::new("America/New_York").unwrap()
}

fn upload(bytes: impl AsRef<[u8]>) -> Upload {
    Upload::Memory(bytes.as_ref().to_vec().into())
}

/// The hour of a local time in New York, such as `2025-03-04T08`.
fn hour(local: &str) -> Hour {
    let clock = new_york();
    clock.hour_at(clock.zone().to_timestamp(format!("{local}:00").parse().unwrap()).unwrap())
}

fn span(from: &str, to: &str) -> Span {
    Span::new(hour(from), hour(to))
}

/// Reads trips in New York, with options written as a query.
fn try_trips(bytes: impl AsRef<[u8]>, query: &str) -> Result<Trips> {
    read_trips(
        &upload(bytes),
        &new_york(),
        &serde_urlencoded::from_str(query).unwrap(),
        Complete::AtMostUntil(ACCEPTED.to),
    )
}

fn trips(bytes: impl AsRef<[u8]>) -> Trips {
    try_trips(bytes, "").unwrap()
}

/// A row under [`LYFT`], from Elm (E1) to Oak (O2).
fn ride(id: &str, start: &str, end: &str) -> String {
    format!("{id},{start},{end},Elm St,E1,Oak St,O2,40.7123,-74.0456,40.7234,-74.0567")
}

fn lyft(rows: &[String]) -> String {
    format!("{LYFT}\n{}\n", rows.join("\n"))
}

/// Start, end, the stations' ids or names, and weight.
type Plain = (Hour, Hour, String, String, u32);

/// The trips by fingerprint.
fn plain(trips: &Trips) -> BTreeMap<u64, Plain> {
    let label = |index: u32| {
        let station = trips.sightings.get(index as usize);
        station.and_then(|station| station.id.clone().or_else(|| station.name.clone())).unwrap_or_default()
    };
    let all = trips.days.iter().flat_map(|(_, trips)| trips);
    all.map(|trip| (trip.fingerprint, (trip.start, trip.end, label(trip.from), label(trip.to), trip.weight)))
        .collect()
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut writer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    writer.write_all(bytes).unwrap();
    writer.finish().unwrap()
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, parts: &[&str]) {
    let Err(FileError::Invalid(message)) = result else { panic!("not refused as invalid: {result:?}") };
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in {message:?}");
}

#[track_caller]
fn assert_too_large<T>(result: Result<T>, part: &str) {
    let error = result.err();
    assert!(matches!(&error, Some(FileError::TooLarge(message)) if message.contains(part)), "{error:?}");
}

#[track_caller]
fn assert_noted(notes: &[String], part: &str) {
    assert!(notes.iter().any(|note| note.contains(part)), "{part:?} is not in {notes:?}");
}

//! Operators' own files, through the readers.

use std::{collections::BTreeSet, fs, io::Read, path::Path};

use dockcast_domain::{
    stations::{Sighting, Station, from_rows, in_area, resolve},
    time::{ACCEPTED, Clock},
};
use dockcast_files::{Complete, TripOptions, Trips, Upload, read_station_list, read_trips};

use crate::data::{self, files};

fn read(path: &Path, zone: &str) -> Trips {
    read_trips(
        &Upload::Memory(fs::read(path).unwrap().into()),
        &Clock::new(zone).unwrap(),
        &TripOptions::default(),
        Complete::AtMostUntil(ACCEPTED.to),
    )
    .unwrap()
}

/// Departures and arrivals by the csv crate's count.
fn count(path: &Path) -> [u64; 2] {
    let (file, mut text) = (fs::File::open(path).unwrap(), Vec::new());
    if path.extension().unwrap() == "gz" {
        flate2::read::GzDecoder::new(file).read_to_end(&mut text).unwrap();
    } else {
        zip::ZipArchive::new(file).unwrap().by_index(0).unwrap().read_to_end(&mut text).unwrap();
    }
    let mut reader = csv::Reader::from_reader(text.as_slice());
    let header = reader.headers().unwrap().clone();
    let column = |name: &str| header.iter().position(|found| found.replace(' ', "_") == name);
    let sides =
        ["start", "end"].map(|side| ["id", "name"].map(|part| column(&format!("{side}_station_{part}"))));
    let (weight, mut totals) = (column("trip_count"), [0; 2]);
    for row in reader.records().map(Result::unwrap) {
        for (total, side) in totals.iter_mut().zip(sides) {
            if side.iter().flatten().any(|&column| !row[column].is_empty()) {
                *total += weight.map_or(1, |column| row[column].parse().unwrap());
            }
        }
    }
    totals
}

/// Reads a folder, checks each file's totals, and returns each file's stations.
fn checked(folder: &str, zone: &str) -> Vec<Vec<Sighting>> {
    let (mut seen, mut stations) = (BTreeSet::new(), Vec::new());
    for path in files(folder) {
        let found = read(&path, zone);
        assert_eq!([found.report.departures, found.report.arrivals], count(&path), "{path:?}");
        assert!(
            found.days.iter().flat_map(|(_, trips)| trips).all(|trip| seen.insert(trip.fingerprint)),
            "{path:?}"
        );
        stations.push(found.sightings);
    }
    stations
}

fn stations_of<'a>(uploads: impl Iterator<Item = &'a Vec<Sighting>>) -> Vec<Station> {
    let mut stations = Vec::new();
    uploads.for_each(|sightings| drop(resolve(&mut stations, sightings).unwrap()));
    from_rows(&stations)
}

pub async fn jersey_city_has_the_same_stations_in_any_order() {
    let months = checked("jersey-city", "America/New_York");
    let ids =
        |stations: Vec<Station>| stations.into_iter().map(|station| station.ids).collect::<BTreeSet<_>>();
    let forwards = stations_of(months.iter());
    let is_old = |id: &String| id.len() == 4 && id.starts_with('3');
    assert!(
        forwards.iter().filter(|station| station.departed.is_some()).all(|station| !is_old(&station.ids[0]))
    );
    for stride in [3, 5, 9, 11, 13] {
        let shuffled = (0..months.len()).map(|n| &months[(n * stride + stride) % months.len()]);
        assert_eq!(ids(stations_of(shuffled)), ids(forwards.clone()));
    }

    let feed = data::read("gbfs/v1.1-citibike-2024/station_information.json");
    let feed = read_station_list(&Upload::Memory(feed.into())).unwrap().0.sightings;
    let all = stations_of(months.iter().chain([&feed]));
    let is_local =
        |station: &Station| station.ids.iter().any(|id| id.starts_with("JC") || id.starts_with("HB"));
    let mut in_feed = all.iter().zip(in_area(&all)).filter(|(station, _)| station.capacity.is_some());
    assert!(in_feed.all(|(station, is_in)| !is_in || is_local(station)));
    assert!(
        all.iter()
            .filter(|station| is_local(station) && station.capacity.is_some() && station.departed.is_some())
            .count()
            > 75
    );
}

pub async fn chicago_and_the_hourly_files_have_their_totals_and_no_merges() {
    for (folder, zone) in [("chicago", "America/Chicago"), ("jersey-city-hourly", "America/New_York")] {
        let stations = stations_of(checked(folder, zone).iter());
        assert!(stations.iter().all(|station| station.ids.len() == 1 && !station.ids[0].contains('~')));
    }
}

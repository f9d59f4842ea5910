//! Operators' own files, through the readers.

use std::{collections::BTreeSet, fs, io::Read, path::Path};

use dockcast_domain::{
    stations::{Sighting, Station, group, in_area, resolve},
    time::{ACCEPTED, Clock},
};
use dockcast_files::{TripOptions, Trips, Upload, read_station_list, read_trips};

use crate::data::{self, files};

fn read(path: &Path, zone: &str) -> Trips {
    read_trips(
        &Upload::Memory(fs::read(path).unwrap().into()),
        &Clock::new(zone).unwrap(),
        &TripOptions::default(),
        ACCEPTED.to,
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

fn groups<'a>(uploads: impl Iterator<Item = &'a Vec<Sighting>>) -> Vec<Station> {
    let mut stations = Vec::new();
    uploads.for_each(|sightings| drop(resolve(&mut stations, sightings).unwrap()));
    group(&stations)
}

pub async fn jersey_city_has_the_same_stations_in_any_order() {
    let months = checked("jersey-city", "America/New_York");
    let ids = |groups: Vec<Station>| groups.into_iter().map(|group| group.ids).collect::<BTreeSet<_>>();
    let forwards = groups(months.iter());
    let is_old = |id: &String| id.len() == 4 && id.starts_with('3');
    assert!(forwards.iter().filter(|group| group.departed.is_some()).all(|group| !is_old(&group.ids[0])));
    for stride in [3, 5, 9, 11, 13] {
        let shuffled = (0..months.len()).map(|n| &months[(n * stride + stride) % months.len()]);
        assert_eq!(ids(groups(shuffled)), ids(forwards.clone()));
    }

    let feed = data::read("gbfs/v1.1-citibike-2024/station_information.json");
    let feed = read_station_list(&Upload::Memory(feed.into())).unwrap().0;
    let all = groups(months.iter().chain([&feed]));
    let is_local = |group: &Station| group.ids.iter().any(|id| id.starts_with("JC") || id.starts_with("HB"));
    let mut in_feed = all.iter().zip(in_area(&all)).filter(|(group, _)| group.capacity.is_some());
    assert!(in_feed.all(|(group, is_in)| !is_in || is_local(group)));
    assert!(
        all.iter()
            .filter(|group| is_local(group) && group.capacity.is_some() && group.departed.is_some())
            .count()
            > 75
    );
}

pub async fn chicago_and_the_hourly_files_have_their_totals_and_no_merges() {
    for (folder, zone) in [("chicago", "America/Chicago"), ("jersey-city-hourly", "America/New_York")] {
        let groups = groups(checked(folder, zone).iter());
        assert!(groups.iter().all(|group| group.ids.len() == 1 && !group.ids[0].contains('~')));
    }
}

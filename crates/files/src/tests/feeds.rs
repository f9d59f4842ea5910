//! GBFS, station lists, weather and calendars.

use jiff::{Timestamp, civil::date};

use super::*;

const UPDATED: i64 = 1_741_093_200;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn document(stations: &str) -> Upload {
    upload(format!(r#"{{"last_updated": {UPDATED}, "data": {{"stations": [{stations}]}}, "ttl": 15}}"#))
}

fn feed(stations: &str) -> Result<Gbfs> {
    read_gbfs(&document(stations), at(UPDATED + 600))
}

fn poll(document: Result<Gbfs>) -> (Poll, ReadReport) {
    let Gbfs { feed: Feed::Status(poll), report, .. } = document.unwrap() else { panic!("it is no status") };
    (poll, report)
}

#[test]
fn every_gbfs_version_and_a_list_give_the_same_station() {
    let expected = vec![Sighting {
        id: Some("72".into()),
        name: Some("Elm St".into()),
        position: Some([40.7123, -74.0456]),
        capacity: Some(19),
        short_name: Some("4410.10".into()),
        ..Sighting::default()
    }];
    for station in [
        r#"{"station_id": 72, "name": "Elm St", "short_name": "4410.10", "lat": "40.7123", "lon": "-74.0456", "capacity": 19}"#,
        r#"{"station_id": "72", "name": [{"text": "Elm St", "language": "en"}], "lat": 40.7123, "lon": -74.0456,
            "short_name": [{"text": "4410.10", "language": "en"}], "capacity": 19, "rental_uris": {"ios": "x"}}"#,
    ] {
        let found = feed(station).unwrap();
        let dated = Sighting { listed: crate::date_in("2025-03-04"), ..expected[0].clone() };
        let Feed::Information(list) = found.feed else { panic!("{:?} is no list", found.feed) };
        assert_eq!((list.sightings, found.ttl_seconds), (vec![dated], 15));
    }
    let list = "Stations\nID;Name;Short name;Latitude;Longitude;Docks\n72;Elm St;4410.10;40,7123;-74,0456;19";
    assert_eq!(read_station_list(&upload(list)).unwrap().0.sightings, expected);
    assert_eq!(
        read_station_list(&upload(list.replace("-74,0456", "(74,0456)"))).unwrap().0.sightings,
        expected
    );
    assert_refused(read_station_list(&upload(format!("{list}\nTotal;;;;;19"))), &["line 4", "totals"]);
}

#[test]
fn a_capacity_that_cannot_be_true_is_left_out_alone() {
    for bad in ["-1", "2.5", "many"] {
        let list = format!("station_id,name,capacity\n1,Elm,{bad}\n2,Oak,12");
        let (StationList { sightings: stations, .. }, report) = read_station_list(&upload(list)).unwrap();
        assert_eq!(stations.iter().map(|station| station.capacity).collect::<Vec<_>>(), [None, Some(12)]);
        assert!(report.unreadable == 0 && report.notes[0].contains(&format!("\"capacity\": \"{bad}\"")));
    }
}

#[test]
fn a_short_name_that_is_not_unique_is_no_id() {
    let list = "station_id,name,short_name\n1,Elm,North\n2,Oak,North\n3,Ash,1\n4,Fir,F4";
    let short_names: Vec<_> =
        read_station_list(&upload(list)).unwrap().0.sightings.into_iter().map(|one| one.short_name).collect();
    assert_eq!(short_names, [None, None, None, Some("F4".into())]);
}

#[test]
fn every_gbfs_version_gives_the_newest_status() {
    let expected = vec![StationStatus {
        id: "72".into(),
        reported: "2025-03-04T13:00:00Z".parse().ok(),
        own_time: true,
        bikes: Some(4),
        docks: Docks::Uncounted,
        installed: true,
        renting: false,
        returning: true,
    }];
    let stale = r#"{"station_id": "72", "num_bikes_available": 9, "last_reported": 1741090000}"#;
    for stations in [
        &format!(
            r#"{{"station_id": "72", "num_bikes_available": 4, "is_installed": 1, "is_renting": 0, "last_reported": 1741093200}}, {stale}"#
        ),
        r#"{"station_id": "72", "num_bikes_available": 4, "is_renting": false, "last_reported": 1741093200000}"#,
        r#"{"station_id": "72", "num_vehicles_available": 4, "is_renting": false, "last_reported": "2025-03-04T14:00:00+01:00"}"#,
    ] {
        assert_eq!(poll(feed(stations)).0.stations, expected);
    }
    assert_refused(read_gbfs(&upload(r#"{"data": {"bikes": []}}"#), at(UPDATED)), &["station_status"]);
}

#[test]
fn the_feeds_time_bounds_a_reports_and_the_present_bounds_the_feeds() {
    let station =
        |time: &str| format!(r#"{{"station_id": "A", "num_bikes_available": 1, "last_reported": {time}}}"#);
    for (time, reported, own_time) in [
        ("1741093100", Some(UPDATED - 100), true),
        ("1741093201", Some(UPDATED), false),
        ("9999999999", Some(UPDATED), false),
        (r#""soon""#, Some(UPDATED), false),
        ("86400", None, true),
        ("-1", None, true),
        ("null", None, true),
        (r#""0001-01-01T00:00:00Z""#, None, true),
    ] {
        let (Poll { updated, stations }, report) = poll(feed(&station(time)));
        assert_eq!(
            (updated, stations[0].reported, stations[0].own_time),
            (at(UPDATED), reported.map(at), own_time)
        );
        assert_eq!(report.notes.is_empty(), own_time && reported.is_some(), "{time}");
    }
    let (ahead, _) = poll(read_gbfs(&document(&station("1741093100")), at(UPDATED - 900)));
    assert_eq!((ahead.updated, ahead.stations[0].reported), (at(UPDATED - 900), Some(at(UPDATED - 900))));
    let (untimed, _) = poll(feed(r#"{"station_id": "A", "num_bikes_available": 1}"#));
    assert_eq!(untimed.stations[0].reported, Some(at(UPDATED)));
    let (undated, _) = poll(read_gbfs(&upload(format!("[{}]", station("1741093100"))), at(UPDATED)));
    assert_eq!(undated.updated, at(UPDATED - 100));
}

#[test]
fn a_bad_value_or_station_in_a_feed_is_left_out_alone() {
    let (Poll { stations, .. }, report) = poll(feed(
        r#"{"station_id": "A", "num_bikes_available": 3, "num_docks_available": -2},
           {"station_id": "B", "num_bikes_available": -1, "num_docks_available": 5, "is_renting": "maybe"},
           {"num_bikes_available": 1}"#,
    ));
    let read: Vec<_> =
        stations.iter().map(|station| (station.bikes, station.docks, station.renting)).collect();
    assert_eq!(read, [(Some(3), Docks::Unreadable, true), (None, Docks::Free(5), true)]);
    for value in ["-2", "-1", "maybe"] {
        assert!(report.notes.iter().any(|note| note.contains(&format!("{value:?}"))), "{report:?}");
    }
    assert_eq!(report.unreadable, 1);
    assert_refused(feed(r#"{"station_id": "", "num_bikes_available": 1}"#), &["row 1", "station id"]);
    let empty = feed("").unwrap();
    assert_eq!((empty.feed, empty.ttl_seconds), (Feed::Empty, 15));
}

#[test]
fn virtual_and_valet_stations_are_dockless() {
    let listed = document(
        r#"{"station_id": "A", "name": "Ash", "is_virtual_station": true, "is_valet_station": false},
           {"station_id": "B", "name": "Box", "is_valet_station": 1}, {"station_id": "C", "name": "Cedar"}"#,
    );
    let dockless = |list: &Upload| {
        read_station_list(list)
            .unwrap()
            .0
            .traits
            .into_values()
            .map(|traits| traits.dockless)
            .collect::<Vec<_>>()
    };
    assert_eq!(dockless(&listed), [true, true, false].map(Some));
    assert_eq!(dockless(&upload("station_id,name\nA,Ash")), [None]);
}

#[test]
fn a_district_comes_from_its_column_or_from_a_region() {
    let districts = |list: &Upload| {
        let traits = read_station_list(list).unwrap().0.traits.into_iter();
        traits
            .map(|(id, traits)| format!("{id}: {}", traits.district.unwrap_or_default()))
            .collect::<Vec<_>>()
    };
    let feed = document(
        r#"{"station_id": "A", "name": "Ash", "region_id": 71}, {"station_id": "B", "name": "Box"}"#,
    );
    assert_eq!(districts(&feed), ["A: 71", "B: "]);
    assert_eq!(
        districts(&upload("Station ID;Region ID;District\nA;71; Old Town \nB;71;")),
        ["A: Old Town", "B: "]
    );
    assert_eq!(districts(&upload("name,district\nAsh,Harbour")), ["Ash: Harbour"]);
}

#[test]
fn discovery_finds_the_feeds_with_or_without_languages() {
    let feeds =
        r#"{"feeds": [{"name": "station_status", "url": "s"}, {"name": "station_information", "url": "i"}]}"#;
    for data in [feeds, &format!(r#"{{"fr": {feeds}}}"#)] {
        let found = read_discovery(format!(r#"{{"ttl": 30, "data": {data}}}"#).as_bytes()).unwrap();
        assert_eq!(found, Discovery { information_url: "i".into(), status_url: "s".into(), ttl_seconds: 30 });
    }
    assert_refused(read_discovery(br#"{"data": {"feeds": []}}"#), &["station_information"]);
}

#[test]
fn weather_is_read_with_its_offset_and_units() {
    let above = "latitude,longitude,elevation,utc_offset_seconds,timezone\n40.7,-74.0,5.0,-14400,America/New_York\n\n";
    let hourly = "time,apparent_temperature (°F),temperature_2m (°F),precipitation (inch)\n2025-01-14T09:00,3,50,0.5\n";
    let files = [
        "hour,temperature_c,precipitation_mm\n2025-01-14 08:00,10,12.7\n2025-01-14 09:00,,".to_owned(),
        r#"[{"hour": "2025-01-14T13:00:00Z", "temperature_c": 10, "precipitation_mm": 12.7}]"#.to_owned(),
        format!("{above}{hourly}"),
        format!("{above}time,temperature_2m (°F)\n2025-01-14T07:15,41\n\n{hourly}\ntime,temperature_2m_max (°F)\n2025-01-14,55"),
        r#"{"latitude": 40.7, "utc_offset_seconds": -14400,
            "hourly_units": {"time": "iso8601", "temperature_2m": "°F", "precipitation": "inch"},
            "hourly": {"time": ["2025-01-14T09:00", "2025-01-14T10:00"], "temperature_2m": [50, null], "precipitation": [0.5, null]}}"#
            .to_owned(),
        r#"{"utc_offset_seconds": 3600, "hourly": {"time": [1736859600], "temperature_2m": [10], "precipitation": [12.7]}}"#.to_owned(),
    ];
    let expected = [WeatherHour {
        hour: hour("2025-01-14T08"),
        temperature_c: Some(10.0),
        precipitation_mm: Some(12.7),
    }];
    for file in files {
        assert_eq!(read_weather(&upload(&file), &new_york()).unwrap().0, expected, "{file}");
    }
    let read = |rows: &str| read_weather(&upload(format!("hour,temperature_c\n{rows}")), &new_york());
    assert_refused(read("2025-07-14 08:00,85"), &["line 2", "85", "temperature_f"]);
    assert_refused(read("2025-07-14 08:00,20\n2025-07-14 08:30,21"), &["line 3", "one row for each hour"]);
}

#[test]
fn a_calendar_has_one_entry_for_each_date() {
    let read = |rows: &str| read_calendar(&upload(format!("date,kind,name\n{rows}")));
    let days =
        read("2025-07-04,event,Fireworks\n7/4/2025,Holiday,Fourth\n10/13/2025,ordinary,").unwrap().days;
    let days: Vec<_> = days.iter().map(|day| (day.date, day.kind, day.name.as_str())).collect();
    assert_eq!(
        days,
        [(date(2025, 7, 4), DayKind::Holiday, "Fourth"), (date(2025, 10, 13), DayKind::Ordinary, "")]
    );
    assert_refused(read("2025-07-04,party,"), &["line 2", "party", "holiday, event, ordinary or closed"]);
    assert_refused(read("04/07/2025,holiday,"), &["line 2", "day or the month first"]);
    assert_refused(read("2025-07-04,holiday,\n2025-07-04,ordinary,"), &["line 3", "both"]);
}

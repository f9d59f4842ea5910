//! Seeded properties.

use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

use super::*;

/// Start second, duration, the two stations, and the part that the row goes to. The small ranges make
/// friends common.
type Ride = (i64, i64, u8, u8, usize);

fn rides() -> impl Strategy<Value = Vec<Ride>> {
    vec(((0..40i64).prop_map(|step| step * 5003), 600..602i64, 0..2u8, 0..3u8, 0..3usize), 1..120)
}

fn row(id: &str, &(start, seconds, from, to, _): &Ride) -> String {
    // The rides run through the night in November on which clocks go back.
    let time =
        |second| new_york().format_instant(jiff::Timestamp::from_second(1_761_990_000 + second).unwrap());
    format!("{id},{},{},,S{from},,S{to},40.7{from}{start},-74.0456,,", time(start), time(start + seconds))
}

fn expected(rides: &[Ride]) -> Vec<Plain> {
    let hour = |second| new_york().hour_at_second(1_761_990_000 + second);
    let plain = |&(start, seconds, from, to, _): &Ride| {
        (hour(start), hour(start + seconds), format!("S{from}"), format!("S{to}"), 1)
    };
    sorted(rides.iter().map(plain))
}

fn sorted(trips: impl Iterator<Item = Plain>) -> Vec<Plain> {
    let mut trips: Vec<_> = trips.collect();
    trips.sort();
    trips
}

/// What a store would hold after these parts, each of them sent twice.
fn stored(parts: &[Vec<String>]) -> Vec<Plain> {
    let parts = parts.iter().chain(parts).filter(|rows| !rows.is_empty());
    sorted(parts.flat_map(|rows| plain(&trips(lyft(rows)))).collect::<BTreeMap<_, _>>().into_values())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_split_of_trips_with_ids_gives_the_same_counts(rides in rides(), prefix in "[A-F]?", again: Index) {
        let rows: Vec<_> = rides.iter().enumerate().map(|(n, ride)| row(&format!("{prefix}{n}"), ride)).collect();
        let mut parts = vec![Vec::new(); 3];
        rides.iter().zip(&rows).for_each(|(ride, row)| parts[ride.4].push(row.clone()));
        parts[0].push(again.get(&rows).clone());
        prop_assert_eq!(stored(&parts), expected(&rides));
    }

    #[test]
    fn any_split_that_keeps_friends_together_gives_the_same_counts(rides in rides()) {
        let mut parts = vec![Vec::new(); 3];
        rides.iter().for_each(|ride| parts[(ride.0 + ride.1) as usize % 3].push(row("", ride)));
        prop_assert_eq!(stored(&parts), expected(&rides));
    }

    #[test]
    fn the_order_of_rows_changes_nothing(rides in rides(), turn: Index) {
        let mut rows: Vec<_> = rides.iter().map(|ride| row("", ride)).collect();
        let before = trips(lyft(&rows));
        rows.rotate_left(turn.index(rides.len()));
        rows.reverse();
        prop_assert_eq!(trips(lyft(&rows)), before);
    }

    #[test]
    fn names_survive_any_csv_writer(names in vec("N[a-zé,;\"|]{1,9}x", 1..9), delimiter in prop::sample::select(&b",;\t|"[..])) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["station_id", "name"]).unwrap();
        for (id, name) in names.iter().enumerate() {
            writer.write_record([&id.to_string(), name]).unwrap();
        }
        let stations = read_station_list(&upload(writer.into_inner().unwrap())).unwrap().0.sightings;
        prop_assert_eq!(stations.into_iter().filter_map(|station| station.name).collect::<Vec<_>>(), names);
    }

    #[test]
    fn a_damaged_sheet_is_never_a_panic(at: Index, damage in "[0-9A-Z<>/\"=.-]{1,12}") {
        let mut sheet = containers::sheet();
        sheet.insert_str(at.index(sheet.len()), &damage);
        let result = read_records(&containers::workbook(sheet.as_bytes()), &new_york(), None, None);
        prop_assert!(!matches!(result, Err(FileError::Io(_))));
    }

    #[test]
    fn damage_is_never_a_panic_or_a_server_error(edits in vec((any::<Index>(), prop::sample::select(&b"\"\n\r,;:-/.09eE+{[ \xff\0"[..])), 1..6)) {
        let csv = "station_id,hour,departures,temperature_c,start_station_id,duration,date,lat,lon\n\
                   A,3/14/2025 8:00 PM,3,4.5,B,900,2025-03-14,40.1,-74.1\nB,1741997100,\"1,200\",1,C,0:10:00,14 Mar 25,1,2\n";
        let json = br#"{"ttl":1,"data":{"stations":[{"station_id":"A","num_bikes_available":1,"last_reported":1741997100}]}}"#;
        for mut bytes in [csv.as_bytes().to_vec(), json.to_vec(), zip(&[("a.csv", csv.as_bytes())])] {
            edits.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
            let (file, clock) = (upload(&bytes), new_york());
            let errors = [
                try_trips(&bytes, "").err(),
                read_records(&file, &clock, Some(Absent::Zero), None).err(),
                read_weather(&file, &clock).err(),
                read_calendar(&file).err(),
                read_station_list(&file).err(),
                read_gbfs(&file, jiff::Timestamp::now()).err(),
            ];
            prop_assert!(!errors.iter().any(|error| matches!(error, Some(FileError::Io(_)))), "{errors:?}");
        }
    }
}

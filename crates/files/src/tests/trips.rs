//! Counting each trip once, clocks, and coverage.

use super::*;

/// How many different trips some uploads hold between them.
fn distinct(files: &[&str]) -> usize {
    files.iter().flat_map(|file| plain(&trips(file))).collect::<BTreeMap<_, _>>().len()
}

#[test]
fn fingerprints_never_change() {
    let fingerprints = |file: &str| plain(&trips(file)).into_keys().collect::<Vec<_>>();
    let with_id = |id| fingerprints(&lyft(&[ride(id, "2025-03-04 08:05:10", "2025-03-04 08:20:30")]));
    let friends = "start_time,start_station_name,bike_id,duration\n".to_owned()
        + &"2025-03-04 08:05,Elm St,5,60\n".repeat(2);
    let tallies = "hour,start_station_id,trip_count\n2025-02-28 23:00,E1,1\n2025-03-01 08:00,E1,90";
    let found = [
        with_id("9F3A"),
        with_id("42"),
        with_id("1234567890123456"),
        fingerprints(&friends),
        fingerprints(tallies),
    ];
    let pinned = [
        3507872886643784913,
        18036607115513775201,
        8397858274925869236,
        753670761603457811,
        12096600161756992528,
        9423753231055312722,
        16466266441447333938,
    ];
    assert_eq!(found.concat(), pinned);
}

#[test]
fn friends_are_two_trips_and_a_repeated_file_is_not() {
    let row = "2025-03-04 08:05:10,2025-03-04 08:20:30,081,4410.10,920\n";
    let file = format!("start_time,end_time,start_station_id,end_station_id,duration\n{row}{row}");
    let twice = trips(zip(&[("a.csv", file.as_bytes()), ("b.csv", file.as_bytes())])).report;
    assert_eq!((twice.rows, twice.departures, twice.duplicates), (4, 2, 2));
    let through_a_spreadsheet = file.replace(":10,", ",").replace(":30,081,4410.10", ",81,4410.1");
    assert_eq!(distinct(&[&file, &through_a_spreadsheet]), 2);
}

#[test]
fn row_numbers_that_start_again_are_different_trips() {
    let part = |minute| {
        lyft(&["1", "2", "3"].map(|id| ride(id, &format!("2025-03-04 08:{minute}"), "2025-03-04 09:00")))
    };
    assert_eq!(distinct(&[&part(10), &part(40), &part(10)]), 6);
    assert_noted(&trips(part(10)).report.notes, "row numbers");
}

#[test]
fn ids_that_a_spreadsheet_rounds_neither_merge_nor_double_trips() {
    let file = |ids: &[&str]| {
        lyft(&ids.iter().map(|id| ride(id, "2025-03-04 08:05", "2025-03-04 08:20")).collect::<Vec<_>>())
    };
    let (intact, rounded) =
        (file(&["1234567890123456", "1230000000000E12"]), file(&["1.23E+15", "1.23E+15"]));
    assert_eq!([distinct(&[&intact]), distinct(&[&rounded]), distinct(&[&intact, &rounded])], [2; 3]);
    assert_noted(&trips(rounded).report.notes, "rounded");
    let (one, other) = (file(&["1234567890123456"]), file(&["6543210987654321"]));
    let report = trips(zip(&[("a", one.as_bytes()), ("b", other.as_bytes()), ("c", one.as_bytes())])).report;
    assert_eq!((report.departures, report.duplicates), (2, 1));
}

#[test]
fn tallies_are_weighted_and_arrive_in_their_start_hour() {
    let tallies = |rows: &str| {
        format!("hour,start_station_id,end_station_id,trip_count\n2025-02-28T23:00:00,A,B,1\n{rows}")
    };
    let march =
        trips(tallies("2025-03-01T08:00:00,A,B,30\n2025-03-01T09:00:00,B,,4\n2025-03-01T10:00:00,B,A,0"));
    assert_eq!((march.tallied, march.report.departures, march.report.arrivals), (true, 35, 31));
    assert!(plain(&march).values().all(|trip| trip.0 == trip.1));
    assert_noted(&march.report.notes, "arrives in its start hour");
    // February's own file has an equal row, for the trip that also ended in February.
    assert_eq!(distinct(&[&tallies("2025-03-01T08:00:00,A,B,30"), &tallies("")]), 3);
}

#[test]
fn a_trip_counts_at_its_known_end() {
    let (start, end) = ("2025-03-04 08:05", "2025-03-04 08:20");
    let found = trips(lyft(&[
        ride("A", start, end).replace("Elm St,E1", ","),
        ride("B", start, end).replace("Oak St,O2", "NULL,\\N"),
        ride("C", start, end).replace("O2", ""),
        ride("D", start, ""),
        ride("F", start, "2025-03-04 07:00"),
    ]));
    let report = &found.report;
    assert_eq!(
        [report.departures, report.arrivals, report.without_start_station, report.without_end_station],
        [4, 4, 1, 1]
    );
    assert!(plain(&found).values().all(|trip| trip.1 == hour("2025-03-04T08")));
    let mut stations = Vec::new();
    resolve(&mut stations, &found.sightings).unwrap();
    let found: Vec<_> =
        from_rows(&stations).into_iter().map(|station| (station.ids, station.departed.is_some())).collect();
    assert_eq!(found, [(vec!["O2".to_owned()], false), (vec!["E1".to_owned()], true)]);
}

#[test]
fn bad_positions_are_reported_and_jitter_is_outvoted() {
    let at = |n: usize, position: &str| {
        ride(&format!("R{n}"), "2025-03-04 08:05", "2025-03-04 08:20").replace("40.7123,-74.0456", position)
    };
    let good = "40.7123,-74.0456";
    for bad in ["0,0", "-74.0456,40.7123", "407123,-740456"] {
        let found = trips(lyft(&[at(0, bad)]));
        assert_eq!((found.report.departures, found.sightings[0].position), (1, None));
        assert_noted(&found.report.notes, "were not used, at stations E1");
    }
    let positions =
        [good, "40.71,-74.05", "40.7131,-74.0449", good, "40.7601,-73.9801", "40.71,-74.05", good];
    let rows: Vec<_> = positions.iter().enumerate().map(|(n, position)| at(n, position)).collect();
    assert_eq!(trips(lyft(&rows)).sightings[0].position, Some([40.7123, -74.0456]));

    let oslo = "station_id,lat,lon\na,59.911,10.751\nb,59.921,10.761\nc,10.771,59.931";
    let (StationList { sightings: stations, .. }, report) = read_station_list(&upload(oslo)).unwrap();
    assert_eq!((stations[1].position, stations[2].position), (Some([59.921, 10.761]), None));
    assert_noted(&report.notes, "stations c");
}

#[test]
fn clock_changes_follow_one_rule() {
    let first = hour("2025-11-02T00") + 1;
    let cases = [
        ("2025-11-02T01:00-04:00", "2025-11-02T01:00-05:00", (first, first + 1), 0),
        ("2025-11-02 01:10", "2025-11-02 01:20", (first, first), 1),
        ("2025-11-02 01:50", "2025-11-02 01:05", (first, first + 1), 1),
        ("2025-03-09 02:30", "2025-03-09 03:40", (hour("2025-03-09T03"), hour("2025-03-09T03")), 1),
    ];
    for (start, end, hours, ambiguous) in cases {
        let found = trips(lyft(&[ride("A", start, end)]));
        let trip = found.days[0].1[0];
        assert_eq!(((trip.start, trip.end), found.report.ambiguous_times), (hours, ambiguous), "{start}");
    }
}

#[test]
fn hours_are_local_in_india() {
    let clock = Clock::new("Asia/Kolkata").unwrap();
    let file = upload(lyft(&[ride("A", "2025-03-04 08:05", "2025-03-04 08:55")]));
    let trip = read_trips(&file, &clock, &TripOptions::default(), Complete::AtMostUntil(ACCEPTED.to))
        .unwrap()
        .days[0]
        .1[0];
    assert_eq!(
        (clock.start(trip.start).to_string().as_str(), trip.end),
        ("2025-03-04T02:30:00Z", trip.start)
    );
}

#[test]
fn a_few_unreadable_rows_are_reported_and_many_are_refused() {
    let file = |bad: usize| {
        let start = |n| if n < bad { "soon" } else { "2025-03-04 08:05" };
        lyft(&(0..1000).map(|n| ride(&format!("R{n}"), start(n), "2025-03-04 08:20")).collect::<Vec<_>>())
    };
    let report = trips(file(50)).report;
    assert_eq!((report.departures, report.unreadable, report.unreadable_sample.len()), (950, 50, 20));
    assert_refused(try_trips(file(51), ""), &["51 of 1000", "5%", "line 2", "started_at", "soon"]);
}

/// Tallies for each hour of `busy`, with few at night, and one trip in each of `lone`.
fn tallies(busy: &[Span], lone: &[&str]) -> Upload {
    let clock = new_york();
    let usual = |hour| (hour, if clock.local(hour).hour() < 6 { 0 } else { 20 });
    let hours =
        busy.iter().flat_map(|span| span.hours()).map(usual).chain(lone.iter().map(|lone| (hour(lone), 1)));
    let rows: String = hours.map(|(hour, trips)| format!("{},A,{trips}\n", clock.format(hour))).collect();
    upload(format!("hour,start_station_id,trip_count\n{rows}"))
}

fn coverage(file: &Upload, now: Hour) -> (Vec<Span>, u64) {
    let found = read_trips(file, &new_york(), &TripOptions::default(), Complete::AtMostUntil(now)).unwrap();
    (found.coverage, found.report.stray_trips)
}

#[test]
fn strays_are_kept_and_cover_nothing() {
    let march = span("2025-03-01T00", "2025-04-01T00");
    let file = tallies(&[march], &["2024-11-05T10", "2025-02-28T22", "2025-02-28T23", "2025-05-21T09"]);
    assert_eq!(coverage(&file, ACCEPTED.to), (vec![march], 4));
    let long_trip = trips(lyft(&[ride("A", "2021-02-27 08:05", "2021-05-21 08:20")]));
    assert_eq!(long_trip.coverage, [span("2021-02-27T08", "2021-02-27T09")]);
}

#[test]
fn a_blizzard_is_covered_and_a_day_without_trips_is_not() {
    let busy = [span("2026-02-02T00", "2026-02-23T00"), span("2026-02-25T00", "2026-03-01T00")];
    let file = tallies(&busy, &["2026-02-01T14", "2026-02-24T15"]);
    let expected = vec![span("2026-02-01T00", "2026-02-23T00"), span("2026-02-24T00", "2026-03-01T00")];
    assert_eq!(coverage(&file, ACCEPTED.to), (expected, 0));
}

#[test]
fn coverage_stops_where_a_file_is_cut_short_and_before_the_running_hour() {
    for cut in [
        span("2025-03-03T00", "2025-03-10T14"),
        span("2025-03-03T15", "2025-03-06T00"),
        span("2025-03-03T07", "2025-03-03T09"),
    ] {
        assert_eq!(coverage(&tallies(&[cut], &[]), ACCEPTED.to).0, [cut]);
    }
    let file = tallies(&[span("2025-03-03T00", "2025-03-10T14")], &[]);
    assert_eq!(coverage(&file, hour("2025-03-10T13")), (vec![span("2025-03-03T00", "2025-03-10T13")], 20));
}

/// A trip every `step` seconds, from 06:00 on 3 March 2025 until `end` on that day.
fn exported_at(end: &str, step: i64) -> Upload {
    let [start, end] =
        ["06:00:07", end].map(|time| format!("2025-03-03T{time}").parse::<jiff::civil::DateTime>().unwrap());
    let rows: String = start
        .series(jiff::Span::new().seconds(step))
        .take_while(|at| *at <= end)
        .map(|at| format!("{at},A\n"))
        .collect();
    upload(format!("started_at,start_station_id\n{rows}"))
}

#[test]
fn an_hour_in_which_the_export_was_taken_is_not_covered() {
    for (end, step, covered_until) in [
        ("17:14:00", 20, "17"),
        ("17:03:00", 97, "17"),
        ("17:50:00", 20, "17"),
        ("17:59:59", 20, "18"),
        ("17:59:59", 700, "18"),
        // Times that are rounded to the quarter of an hour.
        ("17:59:59", 900, "18"),
    ] {
        let covered = coverage(&exported_at(end, step), ACCEPTED.to).0;
        assert_eq!(covered.last().unwrap().to, hour(&format!("2025-03-03T{covered_until}")), "{end} {step}");
    }
}

#[test]
fn a_sender_can_say_how_far_a_file_is_complete() {
    for until in ["2025-03-03T12", "2025-03-03T18", "2025-03-04T05"].map(hour) {
        let found = read_trips(
            &exported_at("17:14:00", 20),
            &new_york(),
            &TripOptions::default(),
            Complete::Until(until),
        );
        assert_eq!(found.unwrap().coverage.last().unwrap().to, until);
    }
}

#[test]
fn a_false_start_comes_back_to_its_own_station_within_a_minute() {
    let count = |rows: &str| {
        trips(format!("started_at,ended_at,start_station_id,end_station_id\n{rows}")).report.false_starts
    };
    assert_eq!(count("2025-03-03 08:10:00,2025-03-03 08:10:45,A,A"), 1);
    for other in [
        "08:10:00,2025-03-03 08:11:30,A,A",
        "08:10:00,2025-03-03 08:10:45,A,B",
        "08:10:00,,A,A",
        "08:00:00,2025-03-03 08:00:00,A,A",
    ] {
        assert_eq!(count(&format!("2025-03-03 {other}")), 0, "{other}");
    }
}

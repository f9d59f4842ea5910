use super::*;

fn read(rows: &str, absent: Option<Absent>) -> Result<Records> {
    read_records(&upload(format!("station_id,hour,departures,arrivals\n{rows}")), &new_york(), absent, None)
}

fn departures(records: &Records) -> Vec<u32> {
    records.records.iter().map(|record| record.departures).collect()
}

#[test]
fn csv_and_json_give_the_same_records() {
    let files = [
        "station_id,hour,departures,arrivals,lat,lon,name\n4410.10,2025-03-04T08:00-05:00,1200,,40.7123,-74.0456,=1+1",
        "Station ID;Date;Hour;Departures;Latitude;Longitude;Name\n4410.10;04.03.2025;8;1200,0;40,7123;-74,0456;'=1+1",
        "station_id,hour,departures,lat,lon,name\n4410.10,2025-03-04 13:00Z,\"1,200\",40.7123,-74.0456,=1+1",
        r#"[{"station_id": 4410.10, "hour": "2025-03-04T13:00:00Z", "departures": 1200, "arrivals": null,
             "lat": 40.7123, "lon": -74.0456, "name": "=1+1"}]"#,
        r#"{"records": [{"hour": "2025-03-04 08:00", "station_id": "4410.10", "departures": 1.2e3},
            {"station_id": "4410.10", "hour": 1741093200, "departures": "1200", "lat": 40.7123, "lon": -74.0456,
             "name": "\u003d1+1"}], "source": {"counted": [1]}}"#,
    ];
    for file in files {
        let found = read_records(&upload(file), &new_york(), None, None).unwrap();
        assert_eq!(
            found.records,
            [Record { hour: hour("2025-03-04T08"), station: 0, departures: 1200, arrivals: None }]
        );
        let [station] = &found.sightings[..] else { panic!("{:?}", found.sightings) };
        assert_eq!((station.id.as_deref(), station.name.as_deref()), (Some("4410.10"), Some("=1+1")));
        assert_eq!(station.position, Some([40.7123, -74.0456]));
    }
}

#[test]
fn gaps_without_a_zero_need_an_answer() {
    let busy = "A,2025-03-04 08:00,3,1\nB,2025-03-04 10:00,2,1";
    assert_refused(read(busy, None), &["absent=zero", "absent=unknown"]);
    assert_eq!(departures(&read(busy, Some(Absent::Unknown)).unwrap()), [3, 2]);
    assert_eq!(departures(&read(&busy.replace(",2,", ",0,"), None).unwrap()), [3, 0]);
    let filled = read(busy, Some(Absent::Zero)).unwrap();
    assert_eq!(departures(&filled), [3, 0, 0, 0, 0, 2]);
    assert_eq!(filled.records[1].arrivals, Some(0));
}

#[test]
fn zeros_fill_neither_the_year_between_two_periods_nor_all_memory() {
    let found =
        read("A,2024-03-04 08:00,3,\nA,2025-03-04 08:00,1,\nA,2025-03-04 10:00,2,", Some(Absent::Zero))
            .unwrap();
    assert_eq!((departures(&found), found.records[2].arrivals), (vec![3, 1, 0, 2], None));
    assert_noted(&found.report.notes, "stays unknown");
    let sparse: String = (0..2000)
        .map(|n| format!("S{n},{},1,\n", new_york().format(hour("2020-01-01T00") + 9 * n)))
        .collect();
    assert_too_large(read(&sparse, Some(Absent::Zero)), "rows");
}

#[test]
fn a_fault_is_refused_with_its_line_column_and_value() {
    let faults: [(&str, &[&str]); 8] = [
        ("A,2025-03-04T13:00Z,4,", &["departures", "4 contradicts the 3 in line 2"]),
        ("B,2025-03-04 08:00,-1,", &["departures", "\"-1\""]),
        ("B,2025-03-04 08:00,1,2.5", &["arrivals", "\"2.5\""]),
        ("B,2025-03-04 08:00,,", &["departures", "write 0"]),
        ("B,2025-03-04 08:30,1,", &["hour", "08:30", "start of an hour"]),
        ("NULL,2025-03-04 08:00,1,", &["station_id", "NULL"]),
        ("1.86E+18,2025-03-04 08:00,1,", &["station_id", "rounded"]),
        ("B,2025-03-04 08:00,1,200,3", &["5 cells"]),
    ];
    for (row, parts) in faults {
        assert_refused(read(&format!("A,2025-03-04 08:00,3,\n{row}"), None), &[&["line 3"], parts].concat());
    }
    let other = |file: &str| read_records(&upload(file), &new_york(), None, None);
    assert_refused(other("station_id,hour\nA,2025-03-04 08:00"), &["no departures column", "line 1"]);
    assert_refused(other("station_id;hour;departures\nA;2025-03-04 08:00;1.000"), &["1.000"]);
    assert_refused(other("station_id,date,departures\nA,2025-03-04,90"), &["no times of day"]);
    assert_refused(
        other(r#"[{"station_id":"A","hour":"2025-03-04 08:00","departures":true}]"#),
        &["row 1", "true"],
    );
}

#[test]
fn local_hours_run_through_clock_changes() {
    let autumn = read("A,2025-11-02 01:00,5,\nA,2025-11-02 01:00,6,\nA,2025-11-02 02:00,7,", None).unwrap();
    assert_eq!((departures(&autumn), autumn.report.ambiguous_times), (vec![5, 6, 7], 2));
    let spring = read("A,2025-03-09 01:00,5,\nA,2025-03-09 02:00,0,\nA,2025-03-09 03:00,7,", None).unwrap();
    assert_eq!((departures(&spring), spring.report.ambiguous_times), (vec![5, 7], 1));
}

#[test]
fn one_id_at_two_places_is_reported() {
    let file = "station_id,hour,departures,lat,lon\nA,2025-03-04 08:00,0,40.712,-74.045\nA,2025-03-04 09:00,0,40.812,-74.045";
    assert_noted(
        &read_records(&upload(file), &new_york(), None, None).unwrap().report.notes,
        "far apart for A",
    );
}

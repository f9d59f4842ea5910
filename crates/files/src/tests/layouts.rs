//! Operators' headers, and the ways of writing a time.

use super::*;

/// Each is one trip on 14 March 2025, from station 7 at 08:50 to station 9 at 09:05.
const LAYOUTS: [&str; 15] = [
    "01 - Rental Details Rental ID,01 - Rental Details Local Start Time,01 - Rental Details Local End Time,\
     01 - Rental Details Bike ID,03 - Rental Start Station ID,03 - Rental Start Station Name,\
     02 - Rental End Station ID\n51,2025-03-14 08:50:00,2025-03-14 09:05:00,3,7,Elm St,9",
    "start_date,start_station_code,end_date,end_station_code,duration_sec\n2025-03-14 08:50,7,2025-03-14 09:05,9,900",
    "start_date,emplacement_pk_start,end_date,emplacement_pk_end\n2025-03-14 08:50:01.5,7,2025-03-14 09:05:00,9",
    "Number,Start date,Start station number,Start station,End date,End station number,End station,Total duration\n\
     5,14/03/2025 08:50,7,\"Elm St, Soho\",14/03/2025 09:05,9,Oak St,15m 0s",
    "fecha;idBike;trip_minutes;unlock_date;lock_date;station_unlock;dock_unlock;unlock_station_name;station_lock\n\
     2025-03-14;3;15.0;2025-03-14T08:50:00;2025-03-14T09:05:00;7;21;Calle Olmo;9",
    r#"{"_id":{"$oid":"5a"},"idunplug_station":7,"idplug_station":9,"idunplug_base":2,"travel_time":900,
        "unplug_hourTime":{"$date":"2025-03-14T08:50:00.000-0400"}}"#,
    "자전거번호,대여일시,대여 대여소번호,대여 대여소명,대여거치대,반납일시,반납대여소번호\n\
     B-1,2025-03-14 08:50:00,7,시청 앞,0,2025-03-14 09:05:00,9",
    "Start date,Start station,Start terminal,End date,End station,End terminal\n3/14/2025 8:50,Elm,7,3/14/2025 9:05,Oak,9",
    "Trip ID,Checkout Date,Checkout Time,Checkout Kiosk ID,Checkout Kiosk,Return Kiosk ID,Trip Duration Minutes\n\
     88,03/14/2025,8:50:00,7,Elm St,9,15",
    "trip_id,duration,start_time,start_station,end_station\n4,15,2025-03-14 08:50:00,7,9",
    "StartTime,RideDuration,OriginID,DestinationID\n2025-03-14 08:50:00,0:15:00,7,9",
    "date,start time,end time,from,to\n14 Mar 2025,8:50 am,9:05 am,7,9",
    "start_time_utc,end_time_utc,from_station_id,to_station_id\n2025-03-14 12:50,2025-03-14 13:05,7,9",
    "Departure,Return,Departure station id,Return station id\n2025-03-14T08:50:00,2025-03-14T09:05:00,7,9",
    r#"[{"startedAt":1741956600000,"endedAt":1741957500000,"startStationId":"7","endStationId":"9"}]"#,
];

#[test]
fn headers_are_read_by_meaning() {
    let expected = [(hour("2025-03-14T08"), hour("2025-03-14T09"), "7".into(), "9".into(), 1)];
    let korean = encoding_rs::EUC_KR.encode(LAYOUTS[6]).0;
    for file in LAYOUTS.map(str::as_bytes).into_iter().chain([&*korean]) {
        let found = try_trips(file, "").map(|trips| plain(&trips).into_values().collect::<Vec<_>>());
        assert_eq!(
            found.as_deref().map_err(ToString::to_string),
            Ok(&expected[..]),
            "{}",
            file.escape_ascii()
        );
    }
    assert_eq!(trips(korean).sightings[0].name.as_deref(), Some("시청 앞"));
}

#[test]
fn a_lone_station_column_of_names_holds_names() {
    let found = trips("Start date,Start station,End station\n2025-03-14 08:50,Elm St,Oak St");
    assert_eq!((&found.sightings[0].id, found.sightings[0].name.as_deref()), (&None, Some("Elm St")));
}

#[test]
fn options_name_columns_and_the_date_format() {
    let file = "Wann,Wo,Wohin\n14|03|2025 08h,7,9";
    assert_refused(try_trips(file, ""), &["start_time", "Wann, Wo, Wohin"]);
    assert_refused(try_trips(file, "start_time=Wann"), &["start_station_id"]);
    assert_refused(try_trips(file, "start_time=Zeit"), &["\"Zeit\""]);
    assert_refused(try_trips(file, "date_format=british"), &["date_format", "dmy"]);
    let query = "start_time=wann&start_station_id=Wo&end_station_id=Wohin&date_format=%25d|%25m|%25Y+%25Hh";
    let found = try_trips(file, query).unwrap();
    assert_eq!((found.days[0].1[0].start, found.report.arrivals), (hour("2025-03-14T08"), 1));
}

fn first_start(header: &str, times: &[&str], query: &str) -> Result<Hour> {
    let filler = ",7".repeat(header.matches(',').count());
    let rows: String = times.iter().map(|time| format!("\"{time}\"{filler}\n")).collect();
    Ok(try_trips(format!("{header}\n{rows}"), query)?.days[0].1[0].start)
}

#[test]
fn times_are_read_in_their_usual_forms() {
    let forms = "2025-03-14T20:05:09.123|2025/3/14 20:05|14.03.2025 20.05|14-Mar-25 20:05|March 14, 2025 8:05 PM|\
                 Fri, 14 Mar 2025 20:05:00 -0400|2025-03-15 00:05:00 UTC|2025-03-15T01:05+01|20250314T200500|\
                 202503142005|1741997100|45730.83681|45730,83681|3/14/2025 8:05:00 p.m.|2025-03-14 20";
    for form in forms.split('|') {
        let found =
            first_start("start_time,start_station_id", &[form], "").map_err(|error| error.to_string());
        assert_eq!(found, Ok(hour("2025-03-14T20")), "{form}");
    }
    for form in
        ["52:35.2", "2025-02-30 08:00", "2025-03-14 25:00", "1.74E+12", "1999-03-14 08:00", "2025-03-14 8:5x"]
    {
        assert_refused(first_start("start_time,start_station_id", &[form], ""), &["line 2", form]);
    }
    assert_refused(first_start("start_time,start_station_id", &["2025-03-14"], ""), &["no times of day"]);
}

#[test]
fn the_order_of_day_and_month_is_never_guessed() {
    let (unknown, london) =
        ("start_time,start_station_id", "Start Date,Rental Id,StartStation Id,EndStation Name");
    let (date, january, october) = ("10/01/2016 08:00", hour("2016-01-10T08"), hour("2016-10-01T08"));
    assert_refused(first_start(unknown, &[date], ""), &["line 2", "start_time", date, "date_format"]);
    assert_eq!(first_start(unknown, &[date], "date_format=dmy").unwrap(), january);
    assert_eq!(first_start(unknown, &[date], "date_format=MM/DD/YYYY").unwrap(), october);
    assert_eq!(first_start(unknown, &[date, "10/13/2016 08:00"], "").unwrap(), october);
    assert_eq!(first_start(london, &[date], "").unwrap(), january);
    // London's file, saved again in the United States.
    assert_refused(first_start(london, &["1/10/2016 8:00"], ""), &["date_format"]);
    assert_refused(
        first_start(unknown, &["13/01/2016 08:00", "01/14/2016 08:00"], ""),
        &["line 3", "day first"],
    );

    let dotted_american = [vec!["03.01.2025 08:00"; 60], vec!["03.14.2025 08:00"; 60]].concat();
    assert_refused(first_start(unknown, &dotted_american, ""), &["03.14.2025", "date_format"]);

    let mut late_evidence = vec!["01/01/2016 08:00"; 20_000];
    late_evidence.extend([date, "13/01/2016 08:00"]);
    let found = trips(format!("{unknown}\n{},7", late_evidence.join(",7\n")));
    assert_eq!((found.report.departures, found.days[1].1[0].start), (20_002, january));
}

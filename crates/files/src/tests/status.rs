//! Histories of stock.

use jiff::Timestamp;
use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

use super::*;

const HEADER: &str = "station_id,time,bikes\n";

fn read(text: &str, absent: Option<AbsentStock>) -> Result<StatusHistory> {
    read_status(&upload(text), &new_york(), absent, None, "2026-01-01T00:00:00Z".parse().unwrap())
}

/// Each poll's time of day in UTC and its bikes by station, as in `12:00:00 3 -`.
fn polls(text: &str, absent: Option<AbsentStock>) -> Vec<String> {
    let show = |(second, reports): (u32, Vec<Option<StockReport>>)| {
        let bikes = reports.iter().map(|report| report.and_then(|report| report.bikes));
        let time = Timestamp::from_second(second.into()).unwrap().strftime("%T").to_string();
        bikes.fold(time, |text, bikes| {
            format!("{text} {}", bikes.map_or("-".into(), |bikes| bikes.to_string()))
        })
    };
    read(text, absent).unwrap().polls.map(show).collect()
}

#[track_caller]
fn assert_refuses(rows: &str, cause: &str) {
    let message = read(rows, None).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn all_stands_are_not_taken_for_free_ones() {
    let text = "STATION ID,TIME,LAST UPDATED,NAME,BIKE STANDS,AVAILABLE BIKE STANDS,AVAILABLE BIKES,STATUS\n\
                4,2025-03-04 07:00:02,2025-03-04 06:58:00,Elm,31,25,5,Close\n";
    let mut history = read(text, None).unwrap();
    let (second, reports) = history.polls.next().unwrap();
    let report = reports[0].unwrap();
    assert_eq!(
        (report.bikes, report.docks, report.renting, report.returning),
        (Some(5), Docks::Free(25), false, false)
    );
    assert_eq!((second - report.reported.unwrap().get(), report.own_time), (122, true));
    assert_eq!(
        (history.sightings[0].capacity, history.sightings[0].name.as_deref()),
        (Some(31), Some("Elm"))
    );

    let text = "station_id,last_reported,num_bikes_available,bike_stands\n4,1741089600,5,31\n";
    assert_eq!(read(text, None).unwrap().polls.next().unwrap().1[0].unwrap().docks, Docks::Uncounted);
}

#[test]
fn rows_that_are_seconds_apart_are_one_poll_unless_they_name_a_station_twice() {
    let rows = "A,2025-03-04 07:00:01,1\nB,2025-03-04 07:00:04,2\nA,2025-03-04 07:00:11,3\nB,2025-03-04 07:01:00,4\n";
    assert_eq!(polls(&format!("{HEADER}{rows}"), None), ["12:00:04 1 2", "12:00:11 3 -", "12:01:00 - 4"]);
}

#[test]
fn the_hour_that_comes_twice_is_told_by_the_order_of_the_rows() {
    let times = ["00:40", "01:00", "01:20", "01:40", "01:00", "01:20", "01:40", "02:00"];
    let file = |order: [usize; 8]| {
        order
            .iter()
            .fold(HEADER.to_owned(), |text, &row| format!("{text}A,2025-11-02 {},{row}\n", times[row]))
    };
    let all = [
        "04:40:00 0",
        "05:00:00 1",
        "05:20:00 2",
        "05:40:00 3",
        "06:00:00 4",
        "06:20:00 5",
        "06:40:00 6",
        "07:00:00 7",
    ];
    for order in [[0, 1, 2, 3, 4, 5, 6, 7], [7, 6, 5, 4, 3, 2, 1, 0], [0, 1, 4, 2, 5, 3, 6, 7]] {
        assert_eq!(polls(&file(order), None), all);
    }
    let shuffled = file([0, 3, 1, 5, 4, 6, 2, 7]);
    assert_eq!(polls(&shuffled, None), [all[0], all[7]]);
    assert!(read(&shuffled, None).unwrap().report.notes.concat().contains("6 rows are left out"));
}

#[test]
fn a_file_of_changes_is_read_only_as_the_sender_says() {
    let rows =
        [("A", "07:00", 1), ("B", "07:00", 1), ("C", "07:00", 1), ("A", "07:10", 2), ("B", "07:20", 2)];
    let rows = rows.into_iter().chain([("C", "07:30", 2), ("A", "09:10", 3)]);
    let text = rows
        .fold(HEADER.to_owned(), |text, (id, time, bikes)| format!("{text}{id},2025-03-04 {time},{bikes}\n"));
    assert_refuses(&text, "absent=unchanged");
    assert_eq!(polls(&text, Some(AbsentStock::Unknown))[3..], ["12:30:00 - - 2", "14:10:00 3 - -"]);
    assert_eq!(
        polls(&format!("{text}B,2025-03-06 07:00,9\n"), Some(AbsentStock::Unchanged))[3..],
        ["12:30:00 2 2 2", "13:00:00 2 2 2", "14:00:00 2 2 2", "14:10:00 3 2 2", "12:00:00 - 9 -"]
    );
}

#[test]
fn a_row_without_bikes_is_kept_and_noted() {
    let text = format!("{HEADER}A,2025-03-04 07:00,1\nB,2025-03-04 07:00,NaN\n");
    assert_eq!(polls(&text, None), ["12:00:00 1 -"]);
    assert!(read(&text, None).unwrap().report.notes.concat().contains("1 rows have no number of bikes"));
}

#[test]
fn faults_are_refused_by_their_line() {
    let first = "station_id,time,bikes,renting\nA,2025-03-04 07:00,1,\n";
    assert_eq!(read(&format!("{first}A,2025-03-04 07:00,1,true\n"), None).unwrap().report.duplicates, 1);
    for (row, cause) in [
        ("A,2025-03-04 07:00,2,", "line 3: its bikes contradict those in line 2"),
        ("A,2025-03-04 07:05,-2,", "line 3, column \"bikes\""),
        ("A,2025-03-04 07:05,2,perhaps", "line 3, column \"renting\""),
        (",2025-03-04 07:05,2,", "line 3, column \"station_id\""),
        ("A,2027-03-04 07:05,2,", "lies in the future"),
    ] {
        assert_refuses(&format!("{first}{row}\n"), cause);
    }
    assert_refuses("station_id,time,bikes\nA,2025-03-04,1\n", "no times of day");
    assert_refuses("station_id,time,bikes\nA,2025-03-04 07:00,\n", "a number of bikes");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    /// A cell is a station's bikes, the seconds by which its row is late, and its rank in the file.
    #[test]
    fn polls_come_back_whatever_the_order_of_their_rows(
        table in vec(vec(option::weighted(0.8, (0..30u16, 0..20u32, any::<u16>())), 4), 1..40)
    ) {
        // The polls run through the night in November on which clocks go back.
        let second = |poll: usize, late: u32| 1_762_056_000 + poll as u32 * 420 + late;
        let (mut rows, mut expected) = (Vec::new(), Vec::new());
        for (poll, cells) in table.iter().enumerate() {
            let last = cells.iter().flatten().map(|&(_, late, _)| second(poll, late)).max();
            for (station, &(bikes, late, rank)) in cells.iter().enumerate().filter_map(|(at, cell)| Some((at, cell.as_ref()?))) {
                let time = new_york().format_instant(Timestamp::from_second(second(poll, late).into()).unwrap());
                rows.push((rank, format!("S{station},{time},{bikes}\n")));
                expected.push((last.unwrap(), format!("S{station}"), second(poll, late), bikes));
            }
        }
        prop_assume!(!rows.is_empty());
        rows.sort();
        let text = rows.iter().fold(HEADER.to_owned(), |text, (_, row)| text + row);
        let StatusHistory { sightings, polls, .. } = read(&text, Some(AbsentStock::Unknown)).unwrap();
        let mut found = Vec::new();
        for (second, reports) in polls {
            found.extend(sightings.iter().zip(reports).filter_map(|(station, report)| {
                Some((second, station.id.clone()?, report?.reported?.get(), report?.bikes?))
            }));
        }
        prop_assert_eq!(found, expected);
    }
}

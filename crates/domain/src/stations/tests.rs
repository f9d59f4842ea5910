use super::{
    error::Result,
    links::{merge, part},
    *,
};
use crate::time::Span;

/// A station that trips left throughout a month, `metres` north of a fixed point.
fn used(id: &str, name: &str, metres: f64, month: i32) -> Sighting {
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let hours = Some(Span::new(450_000 + month * 720, 450_720 + month * 720));
    let position = metres.is_finite().then_some([40.7123 + metres / 111_195.0, -74.0456]);
    Sighting {
        id: given(id),
        name: given(name),
        position,
        seen: hours,
        departed: hours,
        ..Sighting::default()
    }
}

fn listed(id: &str, short_name: &str, name: &str, metres: f64) -> Sighting {
    Sighting {
        short_name: Some(short_name.into()),
        capacity: Some(20),
        seen: None,
        departed: None,
        ..used(id, name, metres, 0)
    }
}

const NOWHERE: f64 = f64::NAN;

fn resolved<'a>(uploads: impl IntoIterator<Item = &'a Sighting>) -> Vec<StationRow> {
    let mut stations = Vec::new();
    for sighting in uploads {
        resolve(&mut stations, std::slice::from_ref(sighting)).unwrap();
    }
    stations
}

/// Each station's ids, joined by spaces.
fn ids(stations: &[StationRow]) -> Vec<String> {
    let mut ids: Vec<_> = from_rows(stations).iter().map(|station| station.ids.join(" ")).collect();
    ids.sort();
    ids
}

#[test]
fn name_and_place_together_decide_in_either_order() {
    let cases: [(&[Sighting], &[&str]); 14] = [
        (&[used("4410.10", "Elm", 0.0, 0), used("4410.1", "Elm", 0.0, 1)], &["4410.1 4410.10"]),
        (&[used("4410.10", "Elm", 0.0, 0), used("4410.1", "Elm", 900.0, 0)], &["4410.1", "4410.10"]),
        (&[used("081", "Elm", NOWHERE, 0), used("81", "Elm", NOWHERE, 1)], &["81 081"]),
        (&[used("31", "Elm Street and 6th", 0.0, 0), used("J5", "ELM ST & 6th", 90.0, 1)], &["J5 31"]),
        (&[used("31", "Elm", 0.0, 0), used("J5", "Elm", 90.0, 0)], &["31", "J5"]),
        (&[used("31", "Elm", 0.0, 0), used("J5", "Oak", 0.0, 1)], &["31", "J5"]),
        (&[used("31", "Elm", NOWHERE, 0), used("J5", "Elm", NOWHERE, 1)], &["31", "J5"]),
        (&[used("081", "", 0.0, 0), used("81", "", 0.0, 1)], &["081", "81"]),
        (
            &[used("31", "Elm", 0.0, 0), used("J5", "Elm", 0.0, 1), used("J5", "Elm Plaza", 0.0, 2)],
            &["J5 31"],
        ),
        (&[used("7", "Elm", 0.0, 0), used("7", "Elm", 10_000.0, 1)], &["7", "7~2"]),
        (&[used("7", "", 0.0, 0), used("7", "", 2000.0, 1)], &["7", "7~2"]),
        (&[used("7", "Elm", 0.0, 0), used("7", "Elm", 6000.0, 1)], &["7"]),
        (&[used("", "Elm", NOWHERE, 1), used("7", "Elm", 0.0, 0)], &["7 Elm"]),
        (&[used("J5", "", NOWHERE, 0), listed("0aca-11e7", "J5", "Elm", 0.0)], &["J5 0aca-11e7"]),
    ];
    for (uploads, expected) in cases {
        assert_eq!(ids(&resolved(uploads)), expected, "{uploads:?}");
        assert_eq!(ids(&resolved(uploads.iter().rev())), expected, "reversed {uploads:?}");
    }
}

#[test]
fn a_merge_is_reported_and_creates_no_station() {
    let mut stations = Vec::new();
    let resolution =
        resolve(&mut stations, &[used("4410.1", "Elm", 0.0, 0), used("4410.10", "Elm", 0.0, 0)]).unwrap();
    assert_eq!((resolution.rows, resolution.created), (vec![0, 1], 1));
    assert_noted(&resolution.notes, "4410.1 and 4410.10 are one station");
}

#[test]
fn a_name_that_two_stations_share_joins_neither() {
    let stations =
        resolved(&[used("1", "Elm", 0.0, 0), used("2", "Elm", 500.0, 0), used("", "Elm", NOWHERE, 0)]);
    assert_eq!(ids(&stations), ["1", "2", "Elm"]);
}

#[test]
fn a_reused_id_leads_to_the_station_of_its_time() {
    let mut stations = resolved(&[used("7", "Elm", 0.0, 0), used("7", "Oak", 10_000.0, 12)]);
    let sightings = [used("7", "", NOWHERE, 1), used("7", "", NOWHERE, 13), used("7", "", 10.0, 2)];
    assert_eq!(resolve(&mut stations, &sightings).unwrap().rows, [0, 1, 0]);
}

#[test]
fn only_a_real_move_changes_a_position() {
    let position = |later: Sighting| resolved(&[used("7", "Elm", 0.0, 1), later])[0].position;
    let (before, after) = (used("", "", 0.0, 0).position, used("", "", 200.0, 0).position);
    assert_eq!(position(used("7", "Elm", 10.0, 2)), before);
    assert_eq!(position(used("7", "Elm", 200.0, 0)), before);
    assert_eq!(position(Sighting { position: Some([40.71, -74.05]), ..used("7", "Elm", 0.0, 2) }), before);
    assert_eq!(
        position(Sighting { position: Some([-74.0456, 40.7123]), ..used("7", "Elm", 0.0, 2) }),
        before
    );
    assert_eq!(position(used("7", "Elm", 200.0, 2)), after);
    assert_eq!(position(listed("7", "E", "Elm", 200.0)), after);
}

#[test]
fn the_operator_has_the_last_word() {
    let mut stations =
        resolved(&[used("31", "Elm", 0.0, 0), used("J5", "Elm", 0.0, 1), used("K", "Oak", 0.0, 2)]);
    part(&mut stations, 0, 1);
    resolve(&mut stations, &[used("J5", "Elm", 0.0, 3), used("L", "Ash", 700.0, 3)]).unwrap();
    assert_eq!(ids(&stations), ["31", "J5", "K", "L"]);

    merge(&mut stations, 1, 2).unwrap();
    merge(&mut stations, 1, 0).unwrap();
    assert_eq!(ids(&stations), ["31 J5 K", "L"]);
    assert_refused(merge(&mut stations, 0, 2), &["already one station"]);
    part(&mut stations, 1, 0);
    assert_eq!(ids(&stations), ["31", "K J5", "L"]);
}

#[test]
fn the_area_is_near_stations_in_regular_use() {
    let feed = [listed("a", "A", "Near", 600.0), listed("b", "B", "Across the river", 3200.0)];
    assert_eq!(in_area(&from_rows(&resolved(&feed))), [true, true]);
    let stray = Sighting { departed: Some(Span::new(450_700, 450_701)), ..used("M", "Pier", 3000.0, 0) };
    let trips = [used("1", "Elm", 0.0, 0), used("2", "Oak", -400.0, 0), stray];
    assert_eq!(in_area(&from_rows(&resolved(feed.iter().chain(&trips)))), [true, false, true, true, false]);
}

#[test]
fn dated_lists_give_the_same_stations_in_any_order() {
    let of_year = |year: i32, sighting| Sighting {
        listed: Some(Span::new(400_000 + year * 8760, 408_760 + year * 8760)),
        short_name: None,
        ..sighting
    };
    let lists = [
        of_year(0, Sighting { capacity: Some(10), ..listed("7", "", "Elm", 0.0) }),
        of_year(1, Sighting { capacity: Some(15), ..listed("7", "", "Elm Street", 300.0) }),
        of_year(2, Sighting { capacity: None, ..listed("7", "", "Elm Plaza", 310.0) }),
    ];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let [station] = &from_rows(&resolved(order.map(|year| &lists[year])))[..] else {
            panic!("{order:?}")
        };
        let expected = (&lists[2].name, lists[2].position, Some(15));
        assert_eq!((&station.name, station.position, station.capacity), expected, "{order:?}");
    }
    let reused = [of_year(0, listed("7", "", "Elm", 0.0)), of_year(1, listed("7", "", "Oak", 5000.0))];
    for rows in [resolved(&reused), resolved(reused.iter().rev())] {
        let holder = from_rows(&rows).into_iter().find(|station| station.id() == "7").unwrap();
        assert_eq!(holder.name.as_deref(), Some("Oak"));
    }
}

#[test]
fn a_remembered_station_is_found_by_its_own_id_and_its_place_or_time() {
    let (old, new) = (used("7", "Elm", 0.0, 0), used("7", "Oak", 10_000.0, 12));
    let stations = from_rows(&resolved([&old, &new]));
    let remember = |id: &str, position| Remembered { ids: vec![id.into()], position };
    let (then, now) = (old.departed.unwrap(), new.departed.unwrap());
    for position in [old.position, None] {
        assert_eq!(recall(&[remember("7", position)], then, &stations), [Some(0), None]);
        let both = [remember("7", position.and(new.position)), remember("7~2", position)];
        assert_eq!(recall(&both, Span::new(then.from, now.to), &stations), [Some(1), Some(0)]);
        assert_eq!(recall(&both[1..], then, &from_rows(&resolved([&old]))), [Some(0)]);
    }
    assert_eq!(recall(&[remember("7", None)], now, &stations), [None, Some(0)]);
    assert_eq!(recall(&[remember("7", old.position)], then, &from_rows(&resolved([&new]))), [None]);
    let corrected = from_rows(&resolved(&[old.clone(), listed("7", "E", "Elm", 5000.0)]));
    assert_eq!(recall(&[remember("7", old.position)], then, &corrected), [Some(0)]);
    let written_so = from_rows(&resolved(&[used("7", "", NOWHERE, 0), used("7~2", "", NOWHERE, 0)]));
    assert_eq!(recall(&[remember("7~2", None)], then, &written_so), [None, Some(0)]);
}

#[test]
fn a_lost_sign_is_refused_beside_the_prime_meridian_too() {
    let london = |sign: f64, east_from: u32| {
        let at = |n: u32| Sighting {
            position: Some([
                51.5012,
                if n < east_from { 1.0 } else { sign } * -(0.1012 + 0.003 * f64::from(n)),
            ]),
            ..used(&n.to_string(), "", 0.0, 0)
        };
        (0..12).map(at).collect::<Vec<_>>()
    };
    let mut rows = resolved(&london(1.0, 0));
    assert_refused(check_vicinity(&rows, &london(-1.0, 0), 0.0), &["sign", "longitudes"]);
    check_vicinity(&rows, &london(-1.0, 11), 0.0).unwrap();
    assert_noted(&resolve(&mut rows, &london(-1.0, 11)).unwrap().notes, "11 has the wrong sign");
    assert_eq!(rows.len(), 12);
}

#[track_caller]
fn assert_refused(result: Result<()>, parts: &[&str]) {
    let Err(StationError::Invalid(message)) = result else { panic!("not refused as invalid: {result:?}") };
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in {message:?}");
}

#[track_caller]
fn assert_noted(notes: &[String], part: &str) {
    assert!(notes.iter().any(|note| note.contains(part)), "{part:?} is not in {notes:?}");
}

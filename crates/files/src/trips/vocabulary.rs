//! What a trip file's column means, from the words in its name.

use dockcast_domain::text;

/// A set of the concepts below.
pub type Meaning = u32;

pub const START: Meaning = 1;
pub const END: Meaning = 1 << 1;
pub const STATION: Meaning = 1 << 2;
pub const ID: Meaning = 1 << 3;
pub const NAME: Meaning = 1 << 4;
pub const TIME: Meaning = 1 << 5;
pub const DATE: Meaning = 1 << 6;
pub const LAT: Meaning = 1 << 7;
pub const LON: Meaning = 1 << 8;
pub const BIKE: Meaning = 1 << 9;
pub const TRIP: Meaning = 1 << 10;
pub const DURATION: Meaning = 1 << 11;
pub const COUNT: Meaning = 1 << 12;
pub const MINUTES: Meaning = 1 << 13;
pub const SECONDS: Meaning = 1 << 14;
pub const MILLISECONDS: Meaning = 1 << 15;
/// An hour, which may be a whole timestamp but yields to a column that says it is one.
pub const HOUR: Meaning = 1 << 16;

const WORDS: [(Meaning, &str); 20] = [
    (
        START,
        "start started starting begin from origin source departure depart departed checkout pickup unlock \
             unplug rent rented retiro origen inicio salida debut abfahrt von 대여",
    ),
    (
        END,
        "end ended ending stop stopped finish to destination dest target return returned arrival arrive arrived \
           checkin dropoff lock plug arribo destino fin llegada arrivee retour ende ziel ankunft nach 반납",
    ),
    (STATION, "station stn kiosk hub place location stand estacion cicloestacion emplacement 대여소"),
    (STATION | ID, "terminal"),
    (ID, "id uuid number num no nr code pk codigo numero 번호"),
    (NAME, "name nombre nom 명"),
    (TIME, "time at timestamp hora heure zeit uhrzeit 일시"),
    (HOUR, "hour"),
    (DATE, "date fecha datum"),
    (LAT, "lat latitude latitud"),
    (LON, "lon lng long longitude longitud"),
    (BIKE, "bike bicycle vehicle bici velo 자전거"),
    (TRIP, "trip ride rental journey hire booking viaje recorrido"),
    (DURATION, "duration traveltime duracion duree dauer"),
    (COUNT, "count trips rides journeys ntrips"),
    (MINUTES, "minutes mins min"),
    (SECONDS, "seconds secs sec"),
    (MILLISECONDS, "milliseconds ms"),
    (0, "local utc gmt details total uncapped"),
    (0, "in of de"),
];

/// The concepts in a name that is made only of known words, with or without separators. A remark in
/// brackets may be unknown.
pub fn meaning(name: &str) -> Option<Meaning> {
    let words = |name: &str| {
        let key = text::fold(name);
        // Divvy numbered its columns in 2018.
        let key = key.trim_start_matches(|c: char| c.is_ascii_digit());
        if key.len() > 60 { None } else { segment(key) }
    };
    words(name).or_else(|| words(name.split(['(', '[']).next()?))
}

fn segment(key: &str) -> Option<Meaning> {
    // The meaning of the first so many bytes, where they are whole words.
    let mut prefixes = vec![None; key.len() + 1];
    prefixes[0] = Some(0);
    for at in 0..key.len() {
        let Some(before) = prefixes[at] else { continue };
        for (concept, words) in WORDS {
            for word in words.split(' ').filter(|word| key[at..].starts_with(word)) {
                prefixes[at + word.len()].get_or_insert(before | concept);
            }
        }
    }
    prefixes[key.len()]
}

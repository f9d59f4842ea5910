//! Fingerprints are stored. The values here are those of release 0.1.0, and must never change.

use encoding_rs::{BIG5, EUC_KR, Encoding, SHIFT_JIS, UTF_8, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};

use super::*;

const TIMES: &str = "2025-03-04 08:05:10,2025-03-04 08:20:30";
const BY_ID: &str = "started_at,ended_at,start_station_id,end_station_id";
const BY_NAME: &str = "started_at,ended_at,start_station_name,end_station_name";

/// A file of trips at the same times. Each of `rows` holds the cells after those.
fn file(encoding: &'static Encoding, header: &str, rows: &[&str]) -> Vec<u8> {
    let rows: String = rows.iter().map(|row| format!("{TIMES},{row}\n")).collect();
    let text = format!("{header}\n{rows}");
    let (bytes, _, is_lossy) = encoding.encode(&text);
    assert!(!is_lossy, "{text}");
    bytes.into()
}

#[track_caller]
fn assert_released(file: Vec<u8>, expected: &[u64]) {
    let found: Vec<u64> = plain(&trips(file)).into_keys().collect();
    assert_eq!(found, expected);
}

#[test]
fn rides_and_stations_with_ids() {
    let with = |columns: &str, rows: &[&str]| file(UTF_8, &format!("{BY_ID},{columns}"), rows);
    assert_released(with("ride_id", &["1,2,A1B2C3"]), &[0x88ac49e9d74d37e4]);
    assert_released(with("ride_id", &["1,2,00417"]), &[0x1cbc04dc11f7a7d5]);
    assert_released(with("ride_id", &["1,2,1.23E+15"]), &[0xf2a2010a412bdef4]);
    assert_released(
        with("ride_id", &["1,2,1234567890123456", "1,2,1234567890123457"]),
        &[0x9cc36bfbead9a691, 0xf2a2010a412bdef4],
    );
    assert_released(with("bike_id,duration", &["081,4410.10,007,920.0"]), &[0x14bf9ed30ec4020d]);
    assert_released(with("trip_count", &["JC001,,3"]), &[0xafc2c49b405e4cd0]);
    assert_released(
        file(UTF_8, BY_ID, &["Århus-1,Łódź 2", "Århus-1,Łódź 2"]),
        &[0x2ba23dc5c041f4f7, 0x840d8d2ac0b50e7b],
    );
    assert_released(with("start_station_name", &["1.2E+11,2,Elm St"]), &[0x6a0799aaf3d89444]);
}

#[test]
fn names_in_unicode() {
    let named = |row| file(UTF_8, BY_NAME, &[row]);
    assert_released(named("Elm St. & 3rd,'-OAK  \u{a0}park"), &[0x3bd564e907b94938]);
    assert_released(named("Café Müller,SØNDRE GÅRD"), &[0x12e6132724f290d4]);
    assert_released(named("Cafe\u{301},Nº 5 ½"), &[0xe39c0e7cd134e9dc]);
    assert_released(named("Jiřího z Poděbrad,Boğaziçi İskelesi"), &[0xd4797115c2a58b8b]);
    assert_released(named("Łazienki,Piața Ștefan"), &[0xba124f8510ce49ed]);
    assert_released(named("Straße,Sæter Œuvre"), &[0xdc84e2300cc3952c]);
    assert_released(named("Майдан,ΟΔΟΣ Αθηνάς"), &[0x8265c0a32d89d06a]);
    assert_released(named("여의나루역,青松公園が"), &[0x0641ca253fc7b3d3]);
}

#[test]
fn every_latin_letter() {
    let letters = ('\u{c0}'..='\u{24f}').chain('\u{1e00}'..='\u{1eff}');
    let rows: Vec<_> = letters.map(|letter| format!("x{letter},y")).collect();
    let found = plain(&trips(file(UTF_8, BY_NAME, &rows.iter().map(String::as_str).collect::<Vec<_>>())));
    assert_eq!((found.len(), found.into_keys().fold(0, u64::wrapping_add)), (656, 0xa429e11beb00bf1a));
}

#[test]
fn names_and_ids_in_legacy_encodings() {
    assert_released(file(WINDOWS_1252, BY_NAME, &["Café Müller,SØNDRE GÅRD"]), &[0x12e6132724f290d4]);
    assert_released(
        file(WINDOWS_1250, BY_NAME, &["Jiřího z Poděbrad,Náměstí Republiky – Těšnov"]),
        &[0xd9f9d682725a2ac0],
    );
    assert_released(file(WINDOWS_1251, BY_NAME, &["Парк Горького,Тверская площадь"]), &[0x7d0bed1885180067]);
    assert_released(file(WINDOWS_1251, BY_ID, &["Парк Горького,Тверская площадь"]), &[0x0a5530d75c7c1802]);
    assert_released(
        file(BIG5, BY_NAME, &["捷運市政府站,臺北市立圖書館", "國父紀念館,中山公園"]),
        &[0x4f19412f3e448193, 0xa0a3e7407c9a5dd5],
    );
    assert_released(file(SHIFT_JIS, BY_NAME, &["東京駅八重洲口,さくら公園まえ"]), &[0xcec5b52c09588c3e]);
    assert_released(file(EUC_KR, BY_NAME, &["여의나루역 앞,서울시청 광장"]), &[0x20c34e0fba3ce9b1]);
}

#[test]
fn korean_headers() {
    let header = "대여일시,반납일시,대여대여소명,반납대여소명";
    let rows = ["여의나루역 앞,서울시청 광장"];
    assert_released(file(UTF_8, header, &rows), &[0x6a3f0702203143c0]);
    assert_released(file(EUC_KR, header, &rows), &[0x6a3f0702203143c0]);
    // A name that was cut off within a character is not valid in any Korean encoding.
    assert_released(
        [file(EUC_KR, header, &rows), format!("{TIMES},1,").into(), b"\xbc\n".into()].concat(),
        &[0x6a3f0702203143c0, 0xabcb03f0b910fb81],
    );
    // The other columns make a header without the bike's, so that one is not used.
    assert_released(
        file(EUC_KR, &format!("{BY_NAME},자전거번호"), &["여의나루역 앞,서울시청 광장,7"]),
        &[0x20c34e0fba3ce9b1],
    );
}

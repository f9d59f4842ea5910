//! Text that is not UTF-8.

use encoding_rs::{
    BIG5, EUC_KR, Encoding, GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252, WINDOWS_1253,
    WINDOWS_1254,
};

use super::*;

const HEADER: &str = "started_at,start_station_name\n";

fn rows(names: &[&str]) -> String {
    names.iter().map(|name| format!("2025-03-04 08:05,{name}\n")).collect()
}

fn names_read(file: &[u8]) -> Vec<String> {
    trips(file).sightings.into_iter().filter_map(|station| station.name).collect()
}

#[track_caller]
fn assert_read(encoding: &'static Encoding, names: &[&str]) {
    let mut expected = names.to_vec();
    expected.sort_unstable();
    assert_eq!(names_read(&encoding.encode(&format!("{HEADER}{}", rows(names))).0), expected);
}

#[test]
fn western_names_are_read_right_alone_and_together() {
    let names = [
        "Café",
        "École",
        "Città Studi",
        "Søndre gate",
        "Åsane",
        "Ærøvej",
        "Töölö",
        "Hämeentie",
        "Plaça d'Espanya",
        "España",
        "São João",
        "Straße",
        "Großmarkt",
        "Müller",
        "Hôtel de Ville",
        "Île",
        "Cœur",
        "Lækjargata",
        "Þórsgata",
        "Skólavörðuholt",
        "Nº 5",
        "1ª Avenida",
        "King’s Cross",
        "Elm – Oak",
        "“The Hub”",
        "½ Mile",
        "Park®",
        "É",
        "Ñuñoa",
        "ÉTÉ",
        "GRÜNERLØKKA",
        "PRAÇA DA SÉ",
        "CONCEIÇÃO",
        "Ääkkönen",
        "Übersee",
        "Sant’Angelo",
        "Rue d’Été",
        "Ávila",
        "Øya",
        "Châtelet",
    ];
    names.iter().for_each(|name| assert_read(WINDOWS_1252, &["Elm St", name]));
    names.windows(3).for_each(|names| assert_read(WINDOWS_1252, names));
    assert_read(WINDOWS_1252, &names);
}

#[test]
fn a_legacy_byte_far_into_a_file_of_utf_8_is_western() {
    let start = format!("{HEADER}{}", rows(&["Łódź"]).repeat(30_000));
    let file = [start.as_bytes(), &WINDOWS_1252.encode(&rows(&["Søndre gate"])).0].concat();
    assert_eq!(names_read(&file), ["Søndre gate", "Łódź"]);
}

#[test]
fn other_scripts_are_told_from_the_names() {
    assert_read(BIG5, &["捷運市政府站", "臺北市立圖書館", "國父紀念館", "中山公園"]);
    assert_read(GBK, &["人民广场", "火车站东门", "市图书馆", "中山公园"]);
    assert_read(SHIFT_JIS, &["東京駅八重洲口", "さくら公園まえ", "市役所"]);
    assert_read(EUC_KR, &["여의나루역 앞", "서울시청 광장", "한강공원"]);
    assert_read(WINDOWS_1251, &["Парк Горького", "Тверская площадь"]);
    assert_read(WINDOWS_1253, &["Πλατεία Συντάγματος", "Δημαρχείο"]);
}

#[test]
fn a_header_in_the_guessed_encoding_is_shown_in_a_refusal_and_found_by_options() {
    let text = format!("借車時間,借車場站\n{}", rows(&["捷運市政府站", "臺北市立圖書館"]));
    let file = BIG5.encode(&text).0;
    assert_refused(try_trips(&file, ""), &["借車時間, 借車場站"]);
    let report = try_trips(&file, "start_time=借車時間&start_station_name=借車場站").unwrap().report;
    assert_eq!(report.departures, 2);
    assert_noted(&report.notes, "read as Big5");
}

#[test]
fn other_latin_code_pages_are_read_as_western() {
    for (encoding, names) in [
        (WINDOWS_1250, ["Jiřího z Poděbrad", "Náměstí Republiky", "Těšnov"]),
        (WINDOWS_1250, ["Łódź Fabryczna", "Świętokrzyska", "Dworzec Główny"]),
        (WINDOWS_1254, ["Boğaziçi İskelesi", "Kadıköy", "Beşiktaş"]),
    ] {
        let text = format!("{HEADER}{}", rows(&names));
        assert_noted(&trips(encoding.encode(&text).0).report.notes, "read as windows-1252");
    }
}

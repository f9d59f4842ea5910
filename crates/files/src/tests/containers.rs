//! Archives, workbooks, encodings and limits.

use super::*;

fn clean() -> String {
    lyft(&[
        ride("A1", "2025-03-04 08:05:00", "2025-03-04 08:20:00").replace("Elm", "Café"),
        ride("A2", "2025-03-14 08:55:00", "2025-03-14 09:10:00").replace("Elm", "Café"),
    ])
}

fn quoted(text: &str, separator: &str) -> String {
    text.lines().map(|line| format!("\"{}\"\r\n", line.replace(',', &format!("\"{separator}\"")))).collect()
}

#[test]
fn a_file_gives_the_same_trips_however_it_is_saved() {
    let clean = clean();
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect();
    let saved: [Vec<u8>; 19] = [
        clean.replace(',', ";").replace('.', ",").into(),
        clean.replace(',', "\t").into(),
        clean.replace(',', "|").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', ",,\n,,,\n \n").into(),
        quoted(&clean, ",").into(),
        quoted(&clean, ", ").into(),
        format!("\u{feff}{clean}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        encoding_rs::WINDOWS_1252.encode(&clean).0.into(),
        clean.replace(LYFT, &LYFT.to_uppercase().replace('_', " ")).into(),
        format!("sep=,\nTrips, March\nExported,2025-04-01\n\n{clean}").into(),
        clean
            .replace("2025-03-04 ", "3/4/25 ")
            .replace("2025-03-14 ", "3/14/25 ")
            .replace(":00,", " AM,")
            .into(),
        clean
            .replace("2025-03-04 08:05:00", "45720.33681")
            .replace("2025-03-04 08:20:00", "45720.34722")
            .into(),
        format!("{clean}\u{feff}{clean}").into(),
        gzip(clean.as_bytes()),
        zip(&[("a.csv", clean.as_bytes()), ("again/a.csv", clean.as_bytes())]),
        gzip(&zip(&[("a.csv.gz", &gzip(clean.as_bytes()))])),
    ];
    let expected = trips(&clean);
    assert_eq!((expected.report.departures, expected.sightings[0].name.as_deref()), (2, Some("Café St")));
    for (index, bytes) in saved.iter().enumerate() {
        let found = try_trips(bytes, "").unwrap_or_else(|error| panic!("form {index}: {error}"));
        assert_eq!((&found.days, &found.sightings), (&expected.days, &expected.sightings), "form {index}");
    }
}

#[test]
fn folders_and_inner_zips_are_read_and_junk_is_listed() {
    let inner = zip(&[("b.csv", lyft(&[ride("B1", "2025-03-05 10:00", "2025-03-05 10:09")]).as_bytes())]);
    let report = trips(zip(&[
        ("march/a.csv", clean().as_bytes()),
        ("__MACOSX/march/._a.csv", b"\0\x05\x16\x07"),
        ("README.txt", b"Trips, by month."),
        ("licence.pdf", b"%PDF-1.4"),
        ("march/more.zip", &inner),
    ]))
    .report;
    assert_eq!(report.departures, 3);
    assert_eq!(report.files, ["march/a.csv", "march/more.zip/b.csv"]);
    ["__MACOSX", "README.txt: no column", "licence.pdf"]
        .iter()
        .for_each(|name| assert_noted(&report.skipped, name));
}

pub fn sheet() -> String {
    let text = |cell: &str, text: &str| format!(r#"<c r="{cell}" t="inlineStr"><is><t>{text}</t></is></c>"#);
    format!(
        r#"<worksheet><sheetData><row r="1">{}</row><row r="3">{}{}{}</row>
           <row r="4"><c r="B4"><v>72</v></c><c r="C4" s="1"><v>45720.333333333328</v></c><c r="D4"><v>5</v></c></row>
           </sheetData></worksheet>"#,
        text("A1", "Counts, March"),
        text("B3", "Station ID"),
        text("C3", "Hour"),
        text("D3", "Departures"),
    )
}

pub fn workbook(sheet: &[u8]) -> Upload {
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |kind, target| {
        format!(
            r#"<Relationships><Relationship Id="r1" Type="{kinds}/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let book =
        format!(r#"<workbook xmlns:r="{kinds}"><sheets><sheet name="March" r:id="r1"/></sheets></workbook>"#);

    upload(zip(&[
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/workbook.xml", book.as_bytes()),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/sheet1.xml").as_bytes()),
        (
            "xl/styles.xml",
            br#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#,
        ),
        ("xl/worksheets/sheet1.xml", sheet),
    ]))
}

#[test]
fn a_workbook_is_read_with_its_dates() {
    let found = read_records(&workbook(sheet().as_bytes()), &new_york(), None, None).unwrap();
    assert_eq!(found.sightings[0].id.as_deref(), Some("72"));
    assert_eq!(
        found.records,
        [Record { hour: hour("2025-03-04T08"), station: 0, departures: 5, arrivals: None }]
    );
    let negative = workbook(sheet().replace("<v>5", "<v>-5").as_bytes());
    assert_refused(read_records(&negative, &new_york(), None, None), &["March row 4", "Departures", "-5"]);
}

#[test]
fn a_large_file_keeps_its_rows_and_line_numbers_across_chunks() {
    let row = |n| {
        ride(&format!("R{n}"), "2025-03-04 08:05", "2025-03-04 08:20")
            .replace("Elm St", "\"Elm,\r\n\"\"St\"\"\"")
    };
    let mut rows: Vec<_> = (0..9000).map(row).collect();
    rows[8000] = ride("X", "soon", "later");
    let found = trips(gzip(lyft(&rows).as_bytes()));
    assert_eq!((found.report.departures, found.report.unreadable), (8999, 1));
    assert_eq!(found.sightings[0].name.as_deref(), Some("Elm, \"St\""));
    assert_noted(&found.report.unreadable_sample, "line 16002, column \"started_at\": \"soon\"");
}

#[test]
fn damaged_and_foreign_files_are_refused_with_the_cause() {
    let (zipped, gzipped) = (zip(&[("a.csv", clean().as_bytes())]), gzip(clean().as_bytes()));
    assert_refused(try_trips(&zipped[..zipped.len() - 40], ""), &["cut off"]);
    assert_refused(try_trips(&gzipped[..gzipped.len() - 12], ""), &["cut off"]);
    assert_refused(try_trips(&clean()[..clean().len() - 20], ""), &["line 3", "cut off"]);
    assert_refused(try_trips(b"\xd0\xcf\x11\xe0\xa1\xb1", ""), &[".xls"]);
    assert_refused(try_trips("", ""), &["empty"]);
    assert_refused(try_trips(LYFT, ""), &["no rows"]);
    assert_refused(try_trips("[{\"started_at\": ", ""), &["JSON", "line 1"]);
}

#[test]
fn limits_refuse_an_upload() {
    assert_too_large(try_trips((0..6).fold(clean().into_bytes(), |bytes, _| gzip(&bytes)), ""), "nested");
    assert_too_large(try_trips(clean() + &"x".repeat(100_000), ""), "line 4 is longer");
    assert_too_large(try_trips(clean() + &"x".repeat(2_000_000), ""), "line 4 is longer");
    let ends = [
        ride("A", "2001-03-04 08:00", "2001-03-04 08:09"),
        ride("B", "2025-03-04 08:00", "2025-03-04 08:09"),
    ];
    assert_too_large(try_trips(lyft(&ends), ""), "years");

    let mut zipped = zip(&[("a.csv", clean().as_bytes())]);
    let directory = zipped.windows(4).rposition(|mark| mark == b"PK\x01\x02").unwrap();
    zipped[directory + 24..][..4].copy_from_slice(&(3u32 << 30).to_le_bytes());
    assert_too_large(try_trips(zipped, ""), "unpacks to");

    let stations: String = (0..=MOST_STATIONS).map(|n| format!("{n},9\n")).collect();
    assert_too_large(read_station_list(&upload(format!("station_id,capacity\n{stations}"))), "stations");
}

#[test]
fn a_files_kind_is_told_from_its_header() {
    let stations = b"id,name,latitude,longitude\n";
    let files: [(&[u8], _); 10] = [
        (&zip(&[("stations.csv", stations), ("trips.csv", LYFT.as_bytes())]), Some(FileKind::Trips)),
        (b"hour,start_station_id,end_station_id,trip_count\n", Some(FileKind::Trips)),
        (b"station_id,hour,departures,name\n", Some(FileKind::Records)),
        (b"station_id,time,bikes,name\n", Some(FileKind::Status)),
        (
            br#"{"ttl":5,"data":{"stations":[{"station_id":"a","num_bikes_available":1,"last_reported":1}]}}"#,
            Some(FileKind::Gbfs),
        ),
        (b"hour,temperature_c\n", Some(FileKind::Weather)),
        (b"date,kind,name\n", Some(FileKind::Calendar)),
        (stations, Some(FileKind::Stations)),
        (br#"{"ttl":5,"data":{"stations":[{"station_id":"a","name":"A"}]}}"#, Some(FileKind::Gbfs)),
        (b"Read me first.\n", None),
    ];
    for (bytes, kind) in files {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        assert_eq!(guess_kind(file.path()), kind);
    }
}

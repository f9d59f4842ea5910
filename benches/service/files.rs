//! The simulated city's data, as operators would send it.

use std::io::{BufWriter, Cursor, Write};

use bytes::Bytes;
use dockcast::simulate::City;
use dockcast_domain::time::Span;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

/// A zip in Lyft's layout, and the number of trips in it.
pub fn trips_zip(city: &City, span: Span) -> (Bytes, u64) {
    let information = city.station_information();
    let stations = information["data"]["stations"].as_array().unwrap();
    let named: Vec<_> =
        stations.iter().map(|station| format!("{},{}", station["name"], station["station_id"])).collect();
    let placed: Vec<_> =
        stations.iter().map(|station| format!("{},{}", station["lat"], station["lon"])).collect();
    let (mut random, mut trips) = (StdRng::seed_from_u64(span.from as u64), 0);

    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(
        "trips.csv",
        zip::write::SimpleFileOptions::default().large_file(true).compression_level(Some(3)),
    )
    .unwrap();
    let mut file = BufWriter::with_capacity(1 << 20, &mut zip);
    let columns = "start_station_name,start_station_id,end_station_name,end_station_id,start_lat,start_lng,end_lat,end_lng";
    writeln!(file, "ride_id,rideable_type,started_at,ended_at,{columns},member_casual").unwrap();
    for hour in span.hours() {
        let [this, next] = [hour, hour + 1].map(|hour| city.clock.local(hour).strftime("%F %H").to_string());
        for (from, [departures, _]) in city.counts(hour).enumerate() {
            for _ in 0..departures {
                let (id, to, minute) = (
                    random.random::<u64>(),
                    random.random_range(0..stations.len()),
                    random.random_range(0..60),
                );
                let (second, end_hour, end_minute) =
                    (id % 60, if minute < 48 { &this } else { &next }, (minute + 12) % 60);
                let times =
                    format!("{this}:{minute:02}:{second:02}.250,{end_hour}:{end_minute:02}:{second:02}.750");
                writeln!(
                    file,
                    "{id:016X},classic_bike,{times},{},{},{},{},member",
                    named[from], named[to], placed[from], placed[to]
                )
                .unwrap();
                trips += 1;
            }
        }
    }
    file.flush().unwrap();
    drop(file);
    (zip.finish().unwrap().into_inner().into(), trips)
}

pub fn records_json(city: &City, span: Span) -> String {
    let records = span.hours().flat_map(|hour| {
        (1..).zip(city.counts(hour)).map(move |(station, [departures, arrivals])| {
            json!({ "station_id": format!("S{station:03}"), "hour": city.clock.format(hour), "departures": departures, "arrivals": arrivals })
        })
    });
    serde_json::Value::from_iter(records).to_string()
}

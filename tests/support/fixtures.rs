//! Data for the tests.

use dockcast::simulate::City;
use dockcast_domain::time::{Clock, Span};

use super::Api;

pub const NEW_YORK: &str = "America/New_York";

/// From one local midnight in New York to another.
pub fn span(from: &str, to: &str) -> Span {
    let clock = Clock::new(NEW_YORK).unwrap();
    Span::new(clock.midnight(from.parse().unwrap()), clock.midnight(to.parse().unwrap()))
}

pub fn city() -> City {
    City::new(12, 7)
}

/// April 2024, and the drifted city from 1 to 15 April 2025. Returns that city.
pub async fn load_two_years(api: &Api) -> City {
    let this_year = city().drifted();
    api.post("stations", this_year.station_information().to_string()).await.ok();
    api.post("records", city().records_csv(span("2024-04-01", "2024-05-01"))).await.ok();
    api.post("records", this_year.records_csv(span("2025-04-01", "2025-04-15"))).await.ok();
    this_year
}

#[derive(Clone)]
pub struct Trip {
    pub id: String,
    pub start: String,
    pub end: String,
    pub from: &'static str,
    pub to: &'static str,
}

impl Trip {
    /// `count` trips on each of some days of March 2025, spread over the hours and over stations A to C.
    pub fn on_days(days: impl Iterator<Item = usize>, count: usize) -> Vec<Self> {
        const STATIONS: [&str; 3] = ["A", "B", "C"];
        let trip = |(day, index): (usize, usize)| Self {
            id: format!("R{day:02}X{index:05}"),
            start: format!("2025-03-{day:02} {:02}:10:00", index % 24),
            end: format!("2025-03-{day:02} {:02}:40:00", index % 24),
            from: STATIONS[(index + index / 24) % 3],
            to: STATIONS[index / 2 % 3],
        };
        days.flat_map(|day| (0..count).map(move |index| (day, index))).map(trip).collect()
    }
}

pub fn trips_csv(trips: &[Trip]) -> String {
    let row = |Trip { id, start, end, from, to }: &Trip| format!("{id},{start},{end},{from},{to}\n");
    String::from("ride_id,started_at,ended_at,start_station_id,end_station_id\n")
        + &trips.iter().map(row).collect::<String>()
}

/// The city's departures, each as `change` makes it from its station's index, its hour and itself.
pub fn records_of(span: Span, change: impl Fn(usize, i32, u32) -> u32) -> String {
    let (city, mut text) = (city(), String::from("station_id,hour,departures\n"));
    for hour in span.hours() {
        for (station, [departures, _]) in city.counts(hour).enumerate() {
            text += &format!(
                "S{:03},{},{}\n",
                station + 1,
                city.clock.format(hour),
                change(station, hour, departures)
            );
        }
    }
    text
}

//! The stations, the weather, and the trips that riders want to make.

use std::{f64::consts::TAU, fmt::Write};

use dockcast_domain::time::{Clock, Hour, Span};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::{Distribution, Poisson};
use serde_json::{Value, json};

pub const TIMEZONE: &str = "America/New_York";
const CENTRE: [f64; 2] = [39.95, -75.2];
const STREETS: [&str; 12] = [
    "Alder", "Birch", "Cedar", "Dogwood", "Elm", "Fir", "Ginkgo", "Hazel", "Juniper", "Larch", "Maple", "Oak",
];

#[derive(Clone, Copy)]
enum Use {
    Homes,
    Offices,
    Leisure,
}

#[derive(Clone)]
pub(super) struct SimulatedStation {
    pub id: String,
    name: String,
    position: [f64; 2],
    pub capacity: u32,
    /// Departures in an ordinary daytime hour.
    level: f64,
    serves: Use,
}

#[derive(Clone)]
pub struct City {
    pub clock: Clock,
    seed: u64,
    pub(super) stations: Vec<SimulatedStation>,
    /// The hour of the day at which commuters set out.
    morning_peak: f64,
}

impl City {
    pub fn new(stations: usize, seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let station = |index: usize| {
            // A sunflower spiral, in degrees: stations lie about 400 m apart at any size of city.
            let (radius, angle) =
                (0.0022 * (index as f64 + 0.5).sqrt(), index as f64 * 2.4 + random.random_range(-0.2..0.2));
            let serves = match random.random_range(0.0..1.0) {
                0.8.. => Use::Leisure,
                draw if draw < 0.7 - 1.5 * index as f64 / stations as f64 => Use::Offices,
                _ => Use::Homes,
            };
            let level = random.random_range(-0.8..1.0_f64).exp()
                * if matches!(serves, Use::Offices) { 3.0 } else { 1.4 };
            SimulatedStation {
                id: format!("S{:03}", index + 1),
                name: format!("{} St & Avenue {}", STREETS[index % STREETS.len()], index / STREETS.len() + 1),
                position: [CENTRE[0] + radius * angle.sin(), CENTRE[1] + 1.7 * radius * angle.cos()],
                capacity: 16 + (7.0 * level) as u32,
                level,
                serves,
            }
        };
        let clock = Clock::new(TIMEZONE).expect("the zone is built in");
        Self { clock, seed, stations: (0..stations).map(station).collect(), morning_peak: 8.0 }
    }

    /// The city after a year of change: more riders, a later commute, and stations whose use has changed.
    pub fn drifted(&self) -> Self {
        let mut city = Self { seed: self.seed + 1, morning_peak: self.morning_peak + 0.6, ..self.clone() };
        let mut random = StdRng::seed_from_u64(city.seed);
        for station in &mut city.stations {
            station.level *= 1.2 * random.random_range(-0.35..0.35_f64).exp();
            if random.random_bool(0.15) {
                station.serves = if matches!(station.serves, Use::Homes) { Use::Offices } else { Use::Homes };
            }
        }
        city
    }

    /// The same draws for an hour or a day, whichever span it is asked for in.
    pub(super) fn random(&self, stream: u64, index: Hour) -> StdRng {
        StdRng::seed_from_u64((self.seed << 40) ^ (stream << 32) ^ u64::from(index.cast_unsigned()))
    }

    /// Temperature in °C and precipitation in mm.
    fn weather(&self, hour: Hour) -> (f64, f64) {
        let (local, mut day) = (self.clock.local(hour), self.random(1, hour / 24));
        let season = -(TAU * (f64::from(local.day_of_year()) - 20.0) / 365.0).cos();
        let daytime = -(TAU * (f64::from(local.hour()) - 4.0) / 24.0).cos();
        let temperature = 13.0 + 11.0 * season + 3.0 * daytime + day.random_range(-3.0..3.0);
        let (is_wet, shower, strength) =
            (day.random_bool(0.2), day.random_range(0..18), day.random_range(0.3..3.0));
        (temperature, if is_wet && (shower..shower + 6).contains(&(hour % 24)) { strength } else { 0.0 })
    }

    /// Each station's departures and arrivals in an hour.
    pub fn counts(&self, hour: Hour) -> impl Iterator<Item = [u32; 2]> {
        let local = self.clock.local(hour);
        let is_weekend = local.weekday().to_monday_zero_offset() >= 5;
        let peak =
            |centre: f64, width: f64| (-((f64::from(local.hour()) - centre) / width).powi(2) / 2.0).exp();
        let (temperature, rain) = self.weather(hour);
        let mood = self.random(2, self.clock.day_around(hour).from).random_range(-0.1..0.1_f64);
        let conditions = (0.025 * (temperature - 13.0) - 0.7 * rain.sqrt() + mood).exp();
        let (daytime, commute) = (0.03 + 0.7 * peak(14.0, 4.0), if is_weekend { 0.1 } else { 1.0 });
        let (morning, evening) = (commute * peak(self.morning_peak, 1.1), commute * peak(17.5, 1.4));
        let (outward, homeward) =
            (daytime + 2.4 * morning + 0.6 * evening, daytime + 0.5 * morning + 2.1 * evening);
        let outing = daytime * if is_weekend { 2.4 } else { 1.2 };
        let mut random = self.random(3, hour);
        self.stations.iter().map(move |station| {
            let shapes = match station.serves {
                Use::Homes => [outward, homeward],
                Use::Offices => [homeward, outward],
                Use::Leisure => [outing, outing],
            };
            shapes.map(|shape| {
                Poisson::new(station.level * shape * conditions)
                    .map_or(0, |trips| trips.sample(&mut random) as u32)
            })
        })
    }

    pub fn records_csv(&self, span: Span) -> String {
        self.records_of(span, |hour| self.counts(hour))
    }

    /// `counts` gives each station's departures and arrivals in an hour.
    pub(super) fn records_of<I: Iterator<Item = [u32; 2]>>(
        &self,
        span: Span,
        counts: impl Fn(Hour) -> I,
    ) -> String {
        let mut text = String::from("station_id,hour,departures,arrivals\n");
        for hour in span.hours() {
            let time = self.clock.format(hour);
            for (station, [departures, arrivals]) in self.stations.iter().zip(counts(hour)) {
                let _ = writeln!(text, "{},{time},{departures},{arrivals}", station.id);
            }
        }
        text
    }

    pub fn weather_csv(&self, span: Span) -> String {
        let row = |hour| {
            let (temperature, rain) = self.weather(hour);
            format!("{},{temperature:.1},{rain:.1}\n", self.clock.format(hour))
        };
        span.hours()
            .map(row)
            .fold("hour,temperature_c,precipitation_mm\n".into(), |text: String, row| text + &row)
    }

    pub fn station_information(&self) -> Value {
        let station = |station: &SimulatedStation| {
            let [lat, lon] = station.position;
            json!({ "station_id": station.id, "name": station.name, "lat": lat, "lon": lon, "capacity": station.capacity })
        };
        feed(jiff::Timestamp::now().as_second(), self.stations.iter().map(station))
    }

    /// A station list that puts each station north or south of the centre.
    pub fn districts_csv(&self) -> String {
        let row = |station: &SimulatedStation| {
            format!("{},{}\n", station.id, if station.position[0] < CENTRE[0] { "South" } else { "North" })
        };
        self.stations.iter().map(row).fold("station_id,district\n".into(), |text: String, row| text + &row)
    }

    /// The stock at the start of an hour, where each day begins with an uneven stock.
    pub fn station_status(&self, hour: Hour) -> Value {
        let mut random = self.random(4, self.clock.day_around(hour).from);
        let mut stock: Vec<_> =
            self.stations.iter().map(|station| random.random_range(1..station.capacity)).collect();
        for earlier in self.clock.day_around(hour).from..hour {
            for ((bikes, station), [departures, arrivals]) in
                stock.iter_mut().zip(&self.stations).zip(self.counts(earlier))
            {
                *bikes = (*bikes + arrivals).saturating_sub(departures).min(station.capacity);
            }
        }
        self.status_of(self.clock.start(hour).as_second(), stock)
    }

    /// The `station_status` document with each station's bikes, at a Unix time.
    pub(super) fn status_of(&self, at: i64, stock: impl IntoIterator<Item = u32>) -> Value {
        let status = |(station, bikes): (&SimulatedStation, u32)| {
            json!({
                "station_id": station.id, "num_bikes_available": bikes, "num_docks_available": station.capacity - bikes,
                "is_installed": true, "is_renting": true, "is_returning": true, "last_reported": at,
            })
        };
        feed(at, self.stations.iter().zip(stock).map(status))
    }
}

fn feed(at: i64, stations: impl Iterator<Item = Value>) -> Value {
    json!({ "last_updated": at, "ttl": 60, "version": "2.3", "data": { "stations": stations.collect::<Vec<_>>() } })
}

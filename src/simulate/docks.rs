//! Runs the trips that riders want through docks, which run empty and full.
//!
//! Each station stands alone: a rider who is turned away tries no other, and a lost rental takes away no return.

use std::ops::Range;

use dockcast_domain::time::{Hour, Span};
use jiff::{SignedDuration, Timestamp};
use rand::{RngExt, rngs::StdRng};
use serde_json::Value;

use super::City;

const SECONDS_AN_HOUR: u32 = 3600;
/// The local hours in which vans are out.
const VAN_HOURS: Range<i8> = 6..22;
/// The chance in such an hour that a van resets a station.
const VAN_CHANCE: f64 = 0.04;
/// The same chance for a station that is empty or full.
const URGENT_VAN_CHANCE: f64 = 0.12;
/// The share of a station's docks that a van leaves filled. Bikes are scarce, so it is under half.
const VAN_FILL: Range<f64> = 0.05..0.4;

#[derive(Clone, Copy)]
enum Event {
    Rental,
    Return,
    /// A van passes. It stops if `draw`, from 0 to 1, is below the station's chance, and leaves the share `fill`.
    Van {
        draw: f64,
        fill: f64,
    },
}

/// What happened at one station in one hour.
struct StationHour {
    /// The bikes from each second of the hour on, in order. The first entry is the opening stock.
    stock: Vec<(u32, u32)>,
    /// Rentals and returns.
    served: [u32; 2],
    lost: [u32; 2],
}

impl StationHour {
    /// `events` are in order, each after its second.
    fn run(mut bikes: u32, capacity: u32, events: &[(u32, Event)]) -> Self {
        let mut hour = Self { stock: Vec::with_capacity(events.len() + 1), served: [0; 2], lost: [0; 2] };
        hour.stock.push((0, bikes));
        for &(second, event) in events {
            match event {
                Event::Rental if bikes == 0 => hour.lost[0] += 1,
                Event::Return if bikes == capacity => hour.lost[1] += 1,
                Event::Rental => (bikes, hour.served[0]) = (bikes - 1, hour.served[0] + 1),
                Event::Return => (bikes, hour.served[1]) = (bikes + 1, hour.served[1] + 1),
                Event::Van { draw, fill } => {
                    let is_urgent = bikes == 0 || bikes == capacity;
                    if draw < if is_urgent { URGENT_VAN_CHANCE } else { VAN_CHANCE } {
                        bikes = (fill * f64::from(capacity)).ceil() as u32;
                    }
                }
            }
            // An event shows from the next second on, so that a poll on the hour gives the opening stock.
            hour.stock.push((second + 1, bikes));
        }
        hour
    }

    fn bikes_at(&self, second: u32) -> u32 {
        self.stock[self.stock.partition_point(|&(since, _)| since <= second) - 1].1
    }
}

/// A city's docks over a span. Its methods panic if they are asked about a time outside that span.
///
/// It keeps only each hour's opening stock and runs an hour again when asked, so it can be polled at any second.
pub struct Docks {
    city: City,
    span: Span,
    /// Bikes, by hour of the span and then by station.
    opening: Vec<Vec<u32>>,
}

impl City {
    /// The same city and first hour give the same history, whatever the span's end.
    pub fn docks(&self, span: Span) -> Docks {
        let mut random = self.random(5, span.from);
        let first = self.stations.iter().map(|station| random.random_range(1..station.capacity)).collect();
        let mut docks = Docks { city: self.clone(), span, opening: vec![first] };
        for hour in span.hours() {
            let closing = docks.run(hour).map(|station| station.bikes_at(SECONDS_AN_HOUR)).collect();
            docks.opening.push(closing);
        }
        docks
    }
}

impl Docks {
    /// Each station's hour.
    fn run(&self, hour: Hour) -> impl Iterator<Item = StationHour> {
        assert!(self.span.contains(hour), "the docks were not simulated for hour {hour}");
        let (city, opening) = (&self.city, &self.opening[(hour - self.span.from) as usize]);
        let has_vans = VAN_HOURS.contains(&city.clock.local(hour).hour());
        let (mut random, mut events) = (city.random(6, hour), Vec::new());
        city.stations.iter().zip(opening).zip(city.counts(hour)).map(move |((station, &bikes), wanted)| {
            draw_events(&mut events, wanted, has_vans, &mut random);
            StationHour::run(bikes, station.capacity, &events)
        })
    }

    /// The trips that really happened, in the layout of [`City::records_csv`].
    pub fn records_csv(&self, span: Span) -> String {
        self.city.records_of(span, |hour| self.run(hour).map(|station| station.served))
    }

    /// Every station's bikes and free docks at evenly spaced polls, of which each hour's first is on the hour.
    pub fn status_csv(&self, span: Span, polls_an_hour: u32) -> String {
        let (mut text, mut number) = (String::from("station_id,time,bikes,docks\n"), itoa::Buffer::new());
        for hour in span.hours() {
            let stations: Vec<_> = self.run(hour).collect();
            for second in (0..polls_an_hour).map(|poll| poll * SECONDS_AN_HOUR / polls_an_hour) {
                let time = self.city.clock.start(hour) + SignedDuration::from_secs(second.into());
                let time = self.city.clock.format_instant(time);
                for (station, stock) in self.city.stations.iter().zip(&stations) {
                    let bikes = stock.bikes_at(second);
                    text.extend([&station.id, ",", &time, ",", number.format(bikes), ","]);
                    text.extend([number.format(station.capacity - bikes), "\n"]);
                }
            }
        }
        text
    }

    /// The GBFS document of a poll at any instant.
    pub fn station_status(&self, at: Timestamp) -> Value {
        let (hour, second) = (self.city.clock.hour_at(at), self.city.clock.second_of_hour(at.as_second()));
        self.city.status_of(at.as_second(), self.run(hour).map(|station| station.bikes_at(second.into())))
    }

    /// Each station's rentals that found no bike, and its returns that found no dock.
    pub fn lost(&self, span: Span) -> Vec<[u32; 2]> {
        let mut totals = vec![[0; 2]; self.city.stations.len()];
        for hour in span.hours() {
            for (total, station) in totals.iter_mut().zip(self.run(hour)) {
                *total = [0, 1].map(|flow| total[flow] + station.lost[flow]);
            }
        }
        totals
    }
}

/// Replaces `events` with a station's wanted trips and its van, at random seconds of an hour and in order.
fn draw_events(
    events: &mut Vec<(u32, Event)>,
    [rentals, returns]: [u32; 2],
    has_van: bool,
    random: &mut StdRng,
) {
    let van = has_van.then(|| Event::Van { draw: random.random(), fill: random.random_range(VAN_FILL) });
    let trips = (0..rentals).map(|_| Event::Rental).chain((0..returns).map(|_| Event::Return));
    events.clear();
    events.extend(trips.chain(van).map(|event| (random.random_range(0..SECONDS_AN_HOUR), event)));
    events.sort_by_key(|&(second, _)| second);
}

#[cfg(test)]
mod tests {
    use dockcast_domain::time::{DAY, WEEK};

    use super::*;

    fn weeks_from(city: &City, date: &str, weeks: Hour) -> Span {
        let from = city.clock.midnight(date.parse().unwrap());
        Span::new(from, from + weeks * WEEK)
    }

    /// The last two columns of each row.
    fn pairs(csv: &str) -> Vec<[u32; 2]> {
        let pair = |row: &str| [2, 3].map(|column| row.split(',').nth(column).unwrap().parse().unwrap());
        csv.lines().skip(1).map(pair).collect()
    }

    #[test]
    fn a_twentieth_to_an_eighth_of_rentals_are_lost_in_any_season_and_unevenly() {
        let city = City::new(72, 1).drifted();
        for date in ["2025-01-06", "2025-04-07", "2025-07-07"] {
            let span = weeks_from(&city, date, 5);
            let (lost, mut wanted) = (city.docks(span).lost(span), [0; 72]);
            for hour in span.hours() {
                city.counts(hour).zip(&mut wanted).for_each(|([rentals, _], total)| *total += rentals);
            }
            let share = f64::from(lost.iter().map(|lost| lost[0]).sum::<u32>())
                / f64::from(wanted.iter().sum::<u32>());
            assert!((0.05..0.12).contains(&share), "{date}: {share}");
            let shares =
                || lost.iter().zip(wanted).map(|(lost, wanted)| f64::from(lost[0]) / f64::from(wanted));
            assert!(shares().any(|own| own < share / 3.0) && shares().any(|own| own > 1.5 * share), "{date}");
        }
    }

    #[test]
    fn each_wanted_trip_is_recorded_or_lost_and_only_vans_move_other_bikes() {
        let city = City::new(12, 7);
        let span = weeks_from(&city, "2025-07-07", 1);
        let (docks, mut resets) = (city.docks(Span::new(span.from, span.to + 1)), 0);
        for hour in span.hours() {
            let one = Span::new(hour, hour + 1);
            let (served, lost) = (pairs(&docks.records_csv(one)), docks.lost(one));
            let stock = pairs(&docks.status_csv(Span::new(hour, hour + 2), 1));
            for (station, wanted) in city.counts(hour).enumerate() {
                assert_eq!([0, 1].map(|flow| served[station][flow] + lost[station][flow]), wanted);
                let [rentals, returns] = served[station];
                if stock[station][0] + returns != stock[12 + station][0] + rentals {
                    assert!(VAN_HOURS.contains(&city.clock.local(hour).hour()));
                    resets += 1;
                }
            }
        }
        assert!((1..span.len()).contains(&resets), "{resets}");
    }

    #[test]
    fn the_table_and_the_feed_show_the_same_polls_in_every_run() {
        let city = City::new(12, 7);
        let span = weeks_from(&city, "2025-04-07", 1);
        let morning = Span::new(span.from + DAY + 8, span.from + DAY + 9);
        let table = city.docks(span).status_csv(morning, 12);
        let docks = city.docks(Span::new(span.from, morning.to));
        assert_eq!(table.lines().count(), 1 + 12 * 12);
        for (index, (row, [bikes, free])) in table.lines().skip(1).zip(pairs(&table)).enumerate() {
            let feed = docks.station_status(row.split(',').nth(1).unwrap().parse().unwrap());
            let station = &feed["data"]["stations"][index % 12];
            assert_eq!([&station["num_bikes_available"], &station["num_docks_available"]], [bikes, free]);
        }
    }
}

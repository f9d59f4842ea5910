//! Which column of a trip table holds what.

use std::ops::ControlFlow;

use dockcast_domain::text;

use super::{
    options::TripOptions,
    vocabulary::{self, *},
};
use crate::{
    datetime::{DateFormat, DateOrder, TimeColumns},
    error::Result,
    stations::columns::StationColumns,
    table::{Header, Row, Table, cell},
};

/// Folded names that together mark a publisher whose dates need not show their order.
const USUAL_ORDERS: [(&[&str], DateOrder); 8] = [
    (&["rentalid", "startstationid", "endstationname"], DateOrder::Day), // London
    (&["cicloestacionretiro", "fecharetiro"], DateOrder::Day),           // Mexico City
    (&["fromstationid", "bikeid", "tripduration"], DateOrder::Month),    // Chicago
    (&["tripid", "tripduration", "startstationid", "usertype"], DateOrder::Month), // Toronto
    (&["startstationnumber", "bikenumber", "membertype"], DateOrder::Month), // Washington
    (&["tripduration", "stoptime", "birthyear"], DateOrder::Month),      // New York, Boston
    (&["passholdertype", "triproutecategory"], DateOrder::Month),        // Los Angeles, Philadelphia
    (&["checkoutkiosk", "returnkiosk"], DateOrder::Month),               // Austin
];

pub struct Layout {
    pub start: TimeColumns,
    pub end: Option<TimeColumns>,
    pub from: StationColumns,
    pub to: StationColumns,
    pub ride: Option<usize>,
    pub bike: Option<usize>,
    pub count: Option<usize>,
    pub duration: Option<usize>,
    /// Seconds in the duration's unit, once that is known.
    duration_unit: Option<f64>,
    /// Whether the start station's only column may hold either ids or names.
    unlabelled: bool,
}

/// A header's columns by meaning.
struct Columns<'a> {
    header: &'a Header,
    meanings: Vec<Option<Meaning>>,
}

impl Columns<'_> {
    /// The column with the first of the `wanted` meanings that is present, once `optional` concepts are ignored.
    fn find(&self, wanted: &[Meaning], optional: Meaning) -> Option<usize> {
        let has = |wanted| {
            self.meanings.iter().position(|found| found.map(|found| found & !optional) == Some(wanted))
        };
        wanted.iter().copied().find_map(has)
    }

    /// The column that an option names, or else the one `found`.
    fn choose(&self, option: &Option<String>, found: Option<usize>) -> Result<Option<usize>, String> {
        match option.as_deref().map(str::trim).filter(|name| !name.is_empty()) {
            None => Ok(found),
            Some("none") => Ok(None),
            Some(name) => (self.header.names.iter().position(|written| written == name))
                .or_else(|| self.header.find(&[&text::fold(name)]))
                .map(Some)
                .ok_or_else(|| format!("an option names the column {name:?}, which is not there")),
        }
    }

    fn time_of_day(&self, side: Meaning) -> Option<usize> {
        let wanted = [DATE | TIME, TIME, HOUR | TIME, DATE | HOUR, HOUR].map(|concept| concept | side);
        self.find(&wanted, TRIP | MILLISECONDS)
    }

    fn date(&self, side: Meaning) -> Option<usize> {
        self.find(&[side | DATE], TRIP)
    }

    /// A side's station, and whether its one column is unlabelled. `bare` is a column such as "From".
    fn station(&self, side: Meaning, bare: Option<usize>) -> (StationColumns, bool) {
        let find = |concept| self.find(&[side | STATION | concept, side | concept], TRIP);
        let (id, name, plain) = (find(ID), find(NAME), self.find(&[side | STATION], TRIP).or(bare));
        let columns = StationColumns {
            id: id.or(plain),
            name: name.or(plain.filter(|_| id.is_some())),
            lat: find(LAT),
            lon: find(LON),
        };
        (columns, id.is_none() && name.is_none())
    }

    fn choose_station(
        &self,
        found: StationColumns,
        options: [&Option<String>; 4],
    ) -> Result<StationColumns, String> {
        let [id, name, lat, lon] = options;
        let name = self.choose(name, found.name)?;
        Ok(StationColumns {
            id: self.choose(id, found.id.filter(|&id| Some(id) != name))?,
            name,
            lat: self.choose(lat, found.lat)?,
            lon: self.choose(lon, found.lon)?,
        })
    }
}

impl Layout {
    pub fn recognise(header: &Header, options: &TripOptions) -> Result<Self, String> {
        let columns =
            Columns { header, meanings: header.names.iter().map(|name| vocabulary::meaning(name)).collect() };
        // "Departure" and "Return" are times, and "From" and "To" stations; the other columns tell which.
        let [bare_start, bare_end] = [START, END].map(|side| columns.find(&[side], TRIP));
        let says_when = |side| columns.time_of_day(side).or(columns.date(side)).is_some();
        let says_where = columns.station(START, None).0.id.or(columns.station(START, None).0.name).is_some();
        let bare_is_time = says_where && !says_when(START);
        let [start_time, end_time] = [(START, bare_start), (END, bare_end)]
            .map(|(side, bare)| columns.time_of_day(side).or(bare.filter(|_| bare_is_time)));

        let start_date = columns.choose(&options.start_date, columns.date(START).or(columns.date(0)))?;
        let start_time = columns.choose(&options.start_time, start_time.or(columns.time_of_day(0)))?;
        let start = TimeColumns::new(header, start_time, start_date)
            .ok_or("no column of start times was recognised; name it with the option start_time")?;
        let end_time = columns.choose(&options.end_time, end_time)?;
        let end_date = columns.choose(&options.end_date, columns.date(END).or(end_time.and(start.date)))?;

        let (from, unlabelled) = columns.station(START, bare_start.filter(|_| !says_where));
        let (to, _) = columns.station(END, bare_end.filter(|_| !says_where));
        let o = options;
        let from = columns
            .choose_station(from, [&o.start_station_id, &o.start_station_name, &o.start_lat, &o.start_lon])?;
        let to =
            columns.choose_station(to, [&o.end_station_id, &o.end_station_name, &o.end_lat, &o.end_lon])?;
        if from.id.or(from.name).is_none() {
            return Err(
                "no column of start stations was recognised; name it with the option start_station_id \
                        or start_station_name"
                    .into(),
            );
        }

        let units = [(SECONDS, 1.0), (MILLISECONDS, 0.001), (MINUTES, 60.0)];
        let durations =
            [DURATION | SECONDS, DURATION | MILLISECONDS, DURATION | MINUTES, DURATION, SECONDS, MINUTES];
        let duration = columns.choose(&options.duration, columns.find(&durations, TRIP))?;
        let duration_meaning = duration.and_then(|column| columns.meanings[column]).unwrap_or(0);
        Ok(Self {
            start,
            end: TimeColumns::new(header, end_time, end_date),
            from,
            to,
            ride: columns.choose(&options.ride_id, columns.find(&[TRIP | ID], 0))?,
            bike: columns.choose(&options.bike_id, columns.find(&[BIKE | ID, BIKE], TRIP))?,
            count: columns.choose(&options.trip_count, columns.find(&[COUNT], TRIP | ID))?,
            duration,
            duration_unit: units
                .iter()
                .find(|(unit, _)| duration_meaning & unit != 0)
                .map(|&(_, seconds)| seconds),
            unlabelled: unlabelled && o.start_station_id.is_none() && o.start_station_name.is_none(),
        })
    }

    /// Decides from the first rows what the header leaves open.
    pub fn settle(&mut self, table: &mut Table, format: &DateFormat) -> Result<DateFormat> {
        let sample = Sample::of(table, self)?;
        if self.unlabelled && sample.spaced_stations * 2 > sample.stations {
            for side in [&mut self.from, &mut self.to].into_iter().filter(|side| side.name.is_none()) {
                side.name = side.id.take();
            }
        }
        if self.ride.is_some() && sample.rows > 2 && sample.counts_rows {
            table.report.note(
                "The ride ids look like row numbers. If other uploads number the same trips differently, \
                 set ride_id=none for all of them, or those trips count twice.",
            );
        }
        if self.to.id.or(self.to.name).is_none() {
            table.report.note("No column of end stations was recognised, so no arrivals were counted.");
        } else if self.end.is_none() && self.duration.is_none() {
            table.report.note("There are no end times, so each trip arrives in its start hour.");
        }
        if let (None, None, Some(typical)) = (self.end, self.duration_unit, sample.typical_duration()) {
            let (seconds, unit) = match typical {
                ..90.0 => (60.0, "minutes"),
                ..50_000.0 => (1.0, "seconds"),
                _ => (0.001, "milliseconds"),
            };
            self.duration_unit = Some(seconds);
            table.report.note(format!("Durations have no unit; by their size they were read as {unit}."));
        }
        let is_there = |key: &&str| table.header.find(&[key]).is_some();
        let usual = USUAL_ORDERS.iter().find(|(keys, _)| keys.iter().all(is_there)).map(|&(_, order)| order);
        let times: Vec<_> = [Some(self.start), self.end].into_iter().flatten().collect();
        format
            .settle(table, &times, |date| usual.filter(|&order| is_padded(date) == (order == DateOrder::Day)))
    }

    /// A row's duration, in seconds.
    pub fn seconds(&self, row: &Row) -> Option<i64> {
        let text = row.value(self.duration)?;
        let seconds = if text.contains(&b':') {
            text.split(|&byte| byte == b':')
                .try_fold(0.0, |total, part| Some(total * 60.0 + cell::decimal(part)?))?
        } else {
            row.quantity(self.duration)? * self.duration_unit.unwrap_or(1.0)
        };
        (0.0..1e9).contains(&seconds).then_some(seconds as i64)
    }
}

/// Day-first publishers write `08/01/2024` and month-first ones `8/1/2024`. A date in the other style was
/// saved again somewhere else, so its header no longer tells its order.
fn is_padded(date: &[u8]) -> bool {
    let mut parts = date.split(|byte| !byte.is_ascii_digit()).take(2);
    parts.clone().any(|part| part.starts_with(b"0")) || parts.all(|part| part.len() == 2)
}

struct Sample {
    rows: usize,
    stations: usize,
    spaced_stations: usize,
    /// Whether the ride ids run 0, 1, 2 or 1, 2, 3.
    counts_rows: bool,
    durations: Vec<f64>,
}

impl Sample {
    fn of(table: &mut Table, layout: &Layout) -> Result<Self> {
        let mut sample =
            Self { rows: 0, stations: 0, spaced_stations: 0, counts_rows: true, durations: Vec::new() };
        table.preview(|row| {
            if let Some(station) = row.value(layout.from.id) {
                sample.stations += 1;
                sample.spaced_stations += usize::from(station.contains(&b' '));
            }
            let lead = row.quantity(layout.ride).map(|id| id - sample.rows as f64);
            sample.counts_rows &= lead == Some(0.0) || lead == Some(1.0);
            sample.durations.extend(row.quantity(layout.duration));
            sample.rows += 1;
            if sample.rows < 200 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        sample.durations.sort_by(f64::total_cmp);
        Ok(sample)
    }

    fn typical_duration(&self) -> Option<f64> {
        self.durations.get(self.durations.len() / 2).copied()
    }
}

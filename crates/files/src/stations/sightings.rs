//! Gathers the stations that an upload's rows name, each with a robust position.

use dockcast_domain::{
    notes::cap,
    place::{self, Position},
    stations::{self, Sighting},
    time::{Hour, Span, hull},
};
use encoding_rs::Encoding;
use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{columns::StationColumns, token::token};
use crate::{
    ReadReport,
    error::Result,
    table::{Row, cell},
};

/// Stands in place of an index into an upload's sightings, where a trip starts or ends away from any station.
pub const NO_STATION: u32 = u32::MAX;

/// Positions kept for each station. The rows with the smallest hashes give them, whatever the order.
const SAMPLES: usize = 15;

/// One pair of id and name, with a sample of its positions.
struct SampledStation {
    /// Stands for the station in fingerprints.
    token: u64,
    /// How the cells of the last good position began. Parsing is spared for others that begin alike.
    last_start: Option<[[u8; 3]; 2]>,
    /// The rank under which a position enters `samples`.
    cutoff: u64,
    /// By ascending rank.
    samples: Vec<(u64, Position)>,
    has_bad_position: bool,
    sighting: Sighting,
}

/// The stations that one thread has met so far.
#[derive(Default)]
pub struct Sightings {
    /// Indexes into `stations`, by a hash of the id and name cells. With the most stations allowed, two
    /// collide once in 4 billion uploads.
    by_cells: HashMap<u64, u32>,
    stations: Vec<SampledStation>,
    /// The encoding that names were read in, if any was not UTF-8.
    legacy_encoding: Option<&'static Encoding>,
}

/// One use of a station.
pub struct StationUse {
    pub hour: Option<Hour>,
    pub departs: bool,
    /// A hash of the row.
    pub rank: u64,
}

impl Sightings {
    /// The index of the row's pair of id and name, or [`NO_STATION`] if it has neither.
    #[inline]
    pub fn find(&mut self, row: &Row, columns: &StationColumns) -> Result<u32> {
        let key = xxh3_64_with_seed(row.raw(columns.name), xxh3_64(row.raw(columns.id)));
        match self.by_cells.get(&key) {
            Some(&index) => Ok(index),
            None => self.add(key, row, columns),
        }
    }

    fn add(&mut self, key: u64, row: &Row, columns: &StationColumns) -> Result<u32> {
        stations::check_count(self.by_cells.len() + 1)?;
        let (id, name) = columns.identify(row)?;
        let index = if id.is_none() && name.is_none() { NO_STATION } else { self.stations.len() as u32 };
        self.by_cells.insert(key, index);
        if str::from_utf8(row.raw(columns.name)).is_err() {
            self.legacy_encoding = Some(row.header.cell_encoding);
        }
        if index != NO_STATION {
            self.stations.push(SampledStation {
                token: token(row, columns),
                last_start: None,
                cutoff: u64::MAX,
                samples: Vec::new(),
                has_bad_position: false,
                sighting: Sighting { id, name, ..Sighting::default() },
            });
        }
        Ok(index)
    }

    #[inline]
    pub fn token(&self, index: u32) -> u64 {
        self.stations.get(index as usize).map_or(0, |station| station.token)
    }

    pub fn count(&self) -> usize {
        self.stations.len()
    }

    pub fn get_mut(&mut self, index: u32) -> Option<&mut Sighting> {
        self.stations.get_mut(index as usize).map(|station| &mut station.sighting)
    }

    #[inline]
    pub fn visit(&mut self, index: u32, row: &Row, columns: &StationColumns, visit: StationUse) {
        let Some(station) = self.stations.get_mut(index as usize) else { return };
        let hour = visit.hour.map(|hour| Span::new(hour, hour + 1));
        station.sighting.seen = hull(station.sighting.seen, hour);
        if visit.departs {
            station.sighting.departed = hull(station.sighting.departed, hour);
        }
        // A round trip gives two positions.
        let rank = visit.rank << 1 | u64::from(visit.departs);
        let cells = [row.raw(columns.lat), row.raw(columns.lon)];
        let start = cells[0].first_chunk().zip(cells[1].first_chunk()).map(|(lat, lon)| [*lat, *lon]);
        let looks_usual = start.is_some() && start == station.last_start;
        if (looks_usual && rank >= station.cutoff) || cells.iter().all(|cell| cell::is_missing(cell)) {
            return;
        }
        let position = cell::decimal(cells[0]).zip(cell::decimal(cells[1])).map(Position::from);
        let Some(position) = position.filter(|&position| place::is_plausible(position)) else {
            station.has_bad_position = true;
            return;
        };
        if !looks_usual && let Some(&(_, other)) = station.samples.first() {
            station.has_bad_position |= place::is_swapped(position, other);
        }
        station.last_start = start;
        station.sample(rank, position);
    }

    /// Joins what several threads gathered. Stations come out ordered by id and name, with each part's
    /// indexes into them. `same` says whether two neighbours in that order are one station.
    pub fn join(
        parts: Vec<Self>,
        same: impl Fn(&Sighting, &Sighting) -> bool,
        report: &mut ReadReport,
    ) -> Result<(Vec<Sighting>, Vec<Vec<u32>>)> {
        for encoding in parts.iter().filter_map(|part| part.legacy_encoding) {
            report.note(format!(
                "Some names are not UTF-8, and were read as {}. Save as UTF-8 if they look wrong.",
                encoding.name()
            ));
        }
        let mut indexes: Vec<_> = parts.iter().map(|part| vec![0; part.stations.len()]).collect();
        let mut all = Vec::with_capacity(indexes.iter().map(Vec::len).sum());
        for (part, sightings) in parts.into_iter().enumerate() {
            all.extend(
                sightings.stations.into_iter().enumerate().map(|(index, one)| (Box::new(one), part, index)),
            );
        }
        all.sort_unstable_by(|(a, ..), (b, ..)| {
            (&a.sighting.id, &a.sighting.name).cmp(&(&b.sighting.id, &b.sighting.name))
        });
        let mut joined: Vec<SampledStation> = Vec::with_capacity(all.len());
        for (station, part, index) in all {
            match joined.last_mut() {
                Some(last) if same(&last.sighting, &station.sighting) => last.absorb(*station),
                _ => joined.push(*station),
            }
            indexes[part][index] = joined.len() as u32 - 1;
        }
        stations::check_count(joined.len())?;
        settle_positions(&mut joined, report);
        Ok((joined.into_iter().map(|station| station.sighting).collect(), indexes))
    }
}

/// For tables in which an id means one station, whatever name stands beside it.
pub fn same_id(a: &Sighting, b: &Sighting) -> bool {
    a.id == b.id && (a.id.is_some() || a.name == b.name)
}

impl SampledStation {
    fn sample(&mut self, rank: u64, position: Position) {
        if let Err(at) = self.samples.binary_search_by_key(&rank, |&(rank, _)| rank) {
            self.samples.insert(at, (rank, position));
            self.samples.truncate(SAMPLES);
            self.cutoff = self.samples.get(SAMPLES - 1).map_or(u64::MAX, |&(rank, _)| rank);
        }
    }

    fn absorb(&mut self, other: Self) {
        let (own, theirs) = (&mut self.sighting, other.sighting);
        let end = |sighting: &Sighting| sighting.seen.map(|span| span.to);
        if own.name.is_none() || (theirs.name.is_some() && end(&theirs) > end(own)) {
            own.name = theirs.name;
        }
        own.seen = hull(own.seen, theirs.seen);
        own.departed = hull(own.departed, theirs.departed);
        own.capacity = own.capacity.or(theirs.capacity);
        own.short_name = own.short_name.take().or(theirs.short_name);
        self.has_bad_position |= other.has_bad_position;
        other.samples.into_iter().for_each(|(rank, position)| self.sample(rank, position));
    }

    /// The middle of the exact samples or, failing those, of the rounded ones.
    fn position(&self) -> Option<Position> {
        let positions = self.samples.iter().map(|&(_, position)| position);
        let (rounded, exact): (Vec<_>, Vec<_>) = positions.partition(|&position| place::is_coarse(position));
        place::middle(&exact).or_else(|| place::middle(&rounded))
    }
}

fn settle_positions(stations: &mut [SampledStation], report: &mut ReadReport) {
    let any_samples = stations.iter().flat_map(|station| station.samples.iter().take(3));
    let centre = place::middle(&any_samples.map(|&(_, position)| position).collect::<Vec<_>>());
    let (mut doubtful, mut scattered) = (Vec::new(), Vec::new());
    for station in stations {
        let count = station.samples.len();
        station
            .samples
            .retain(|&(_, position)| centre.is_none_or(|centre| !place::is_swapped(position, centre)));
        station.sighting.position = station.position();
        let label = || station.sighting.id.clone().or_else(|| station.sighting.name.clone());
        if station.has_bad_position || station.samples.len() < count {
            doubtful.extend(label());
        }
        let is_far = |&&(_, other): &&(u64, Position)| {
            station
                .sighting
                .position
                .is_some_and(|position| place::metres(position, other) > place::FAR_METRES)
        };
        if station.samples.iter().filter(is_far).count() * 4 > station.samples.len() {
            scattered.extend(label());
        }
    }
    let findings = [
        (doubtful, "Positions that are 0,0, swapped, out of range or not numbers were not used, at stations"),
        (
            scattered,
            "If an id has passed to another station, send each one's period apart. Rows give places far apart for",
        ),
    ];
    for (mut labels, finding) in findings.into_iter().filter(|(labels, _)| !labels.is_empty()) {
        cap(&mut labels, 5);
        report.note(format!("{finding} {}.", labels.join(", ")));
    }
}

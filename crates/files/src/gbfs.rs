//! The General Bikeshare Feed Specification, versions 1.0 to 3.0.

use std::collections::BTreeMap;

use dockcast_domain::{
    stations::{self, Sighting},
    time::ACCEPTED,
};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    ReadReport, Upload,
    error::{Result, invalid},
    stations::{list, sightings::Sightings},
    table::{Header, Row, Table, cell, read_tables, require_readable},
};

/// For a feed that does not say how long it stays fresh.
const USUAL_TTL_SECONDS: u64 = 60;

/// One station's report in `station_status`.
#[derive(Clone, Debug, PartialEq)]
pub struct StationStatus {
    /// The station's id in the feed.
    pub id: String,
    /// When the station reported or, failing that, when the feed was updated.
    pub reported: Timestamp,
    /// Vehicles available for rent.
    pub bikes: u32,
    /// Free docks. Virtual stations have no number.
    pub docks: Option<u32>,
    /// Whether it is on the street.
    pub installed: bool,
    /// Whether it lets bikes be taken.
    pub renting: bool,
    /// Whether it takes bikes back.
    pub returning: bool,
}

/// The stations in a document.
#[derive(Debug, PartialEq)]
pub enum Feed {
    /// The stations of `station_information`.
    Information(Vec<Sighting>),
    /// Each station's newest report in `station_status`, ordered by id.
    Status(Vec<StationStatus>),
}

/// What a GBFS document holds.
#[derive(Debug)]
pub struct Gbfs {
    /// Its stations.
    pub feed: Feed,
    /// How long it stays fresh.
    pub ttl_seconds: u64,
    /// What was found, assumed and left out.
    pub report: ReadReport,
}

/// Where a system publishes its station feeds.
#[derive(Debug, PartialEq)]
pub struct Discovery {
    /// The address of `station_information`.
    pub information_url: String,
    /// The address of `station_status`.
    pub status_url: String,
    /// How long the discovery document stays fresh.
    pub ttl_seconds: u64,
}

pub(super) enum Layout {
    Information(list::Layout),
    Status(StatusLayout),
}

pub(super) struct StatusLayout {
    id: usize,
    bikes: usize,
    docks: Option<usize>,
    reported: Option<usize>,
    /// Installed, renting and returning.
    flags: [Option<usize>; 3],
    updated: Option<Timestamp>,
}

impl Layout {
    pub(super) fn recognise(header: &Header) -> Result<Self, String> {
        let expected = "send a GBFS station_information or station_status document with stations in it";
        let id =
            header.require("station_id", &["stationid"]).map_err(|reason| format!("{reason}; {expected}"))?;
        let Some(bikes) = header.find(&["numvehiclesavailable", "numbikesavailable"]) else {
            let layout = list::Layout::recognise(header);
            return layout
                .map(Self::Information)
                .map_err(|_| format!("there are no positions or bikes; {expected}"));
        };
        Ok(Self::Status(StatusLayout {
            id,
            bikes,
            docks: header.find(&["numdocksavailable"]),
            reported: header.find(&["lastreported"]),
            flags: ["isinstalled", "isrenting", "isreturning"].map(|flag| header.find(&[flag])),
            updated: header.detail("lastupdated").and_then(instant),
        }))
    }
}

type Statuses = BTreeMap<String, StationStatus>;

impl StatusLayout {
    fn read(&self, mut table: Table, statuses: &mut Statuses) -> Result<()> {
        table.read_most(std::slice::from_mut(statuses), |statuses, row| {
            let status = self.status(row)?;
            if statuses.get(&status.id).is_none_or(|earlier| earlier.reported <= status.reported) {
                statuses.insert(status.id.clone(), status);
            }
            Ok(stations::check_count(statuses.len())?)
        })
    }

    fn status(&self, row: &Row) -> Result<StationStatus> {
        let id = row.label(Some(self.id))?.ok_or_else(|| row.fault(self.id, "is not a station id"))?;
        // Stations that never reported give a time in 1970.
        let reported = row.text(self.reported).as_deref().and_then(instant).or(self.updated);
        let [installed, renting, returning] = self.flags.map(|column| flag(row, column));
        Ok(StationStatus {
            id,
            reported: reported
                .ok_or_else(|| row.fault(self.id, "has no last_reported, and the feed no last_updated"))?,
            bikes: row.required_count(self.bikes)?,
            docks: row.count(self.docks)?,
            installed: installed?,
            renting: renting?,
            returning: returning?,
        })
    }
}

/// Reads a flag, which GBFS 1 writes as 0 or 1. One that is left out is on.
fn flag(row: &Row, column: Option<usize>) -> Result<bool> {
    match row.value(column).map(<[u8]>::to_ascii_lowercase).as_deref() {
        None | Some(b"1" | b"1.0" | b"true") => Ok(true),
        Some(b"0" | b"0.0" | b"false") => Ok(false),
        Some(_) => Err(row.fault(column.unwrap_or(0), "is not true or false")),
    }
}

/// Reads a time, which is Unix time before GBFS 3, and RFC 3339 since. Some feeds give milliseconds.
fn instant(text: &str) -> Option<Timestamp> {
    let instant = match cell::decimal(text.as_bytes()) {
        Some(time) => Timestamp::from_second(if time > 1e11 { time / 1e3 } else { time } as i64),
        None => text.parse(),
    };
    instant.ok().filter(|instant| ACCEPTED.contains((instant.as_second() / 3600) as i32))
}

fn ttl_seconds(text: Option<&str>) -> u64 {
    text.and_then(|text| cell::decimal(text.as_bytes())).map_or(USUAL_TTL_SECONDS, |seconds| seconds as u64)
}

/// Reads a `station_information` or `station_status` document.
pub fn read_gbfs(upload: &Upload) -> Result<Gbfs> {
    let (mut stations, mut statuses, mut ttl) = (None, Statuses::new(), USUAL_TTL_SECONDS);
    let mut report = read_tables(upload, Layout::recognise, |layout, table| {
        ttl = ttl_seconds(table.header.detail("ttl"));
        match layout {
            Layout::Information(layout) => {
                layout.read(table, stations.get_or_insert_with(Sightings::default))
            }
            Layout::Status(layout) => layout.read(table, &mut statuses),
        }
    })?;
    require_readable(&report)?;
    let feed = match stations {
        Some(_) if !statuses.is_empty() => {
            return Err(invalid("send station_information and station_status apart"));
        }
        Some(stations) => Feed::Information(list::finish(stations, &mut report)?),
        None => {
            report.duplicates = report.rows - report.unreadable - statuses.len() as u64;
            Feed::Status(statuses.into_values().collect())
        }
    };
    Ok(Gbfs { feed, ttl_seconds: ttl, report })
}

/// Reads `gbfs.json`. Until version 3 it lists the feeds once for each language; English is preferred.
pub fn read_discovery(document: &[u8]) -> Result<Discovery> {
    let document: Value = serde_json::from_slice(document.strip_prefix(b"\xef\xbb\xbf").unwrap_or(document))
        .map_err(|error| invalid(format!("the discovery document is not JSON: {error}")))?;
    let data = &document["data"];
    let languages = data.as_object().into_iter().flat_map(|languages| languages.values());
    let feeds: Vec<_> = [data, &data["en"]]
        .into_iter()
        .chain(languages)
        .filter_map(|list| list["feeds"].as_array())
        .flatten()
        .collect();
    let url = |name: &str| {
        let url = feeds.iter().filter(|feed| feed["name"] == name).find_map(|feed| feed["url"].as_str());
        url.map(str::to_owned).ok_or_else(|| invalid(format!("the discovery document lists no {name} feed")))
    };
    Ok(Discovery {
        information_url: url("station_information")?,
        status_url: url("station_status")?,
        ttl_seconds: ttl_seconds(Some(document["ttl"].to_string().trim_matches('"'))),
    })
}

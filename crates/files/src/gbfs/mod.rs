//! The General Bikeshare Feed Specification, versions 1.0 to 3.0.

mod discovery;
mod status;
mod system;
pub(crate) mod values;

pub use discovery::{Discovery, read_discovery};
use jiff::Timestamp;
pub use status::{Poll, StationStatus};

pub use system::SystemInformation;

use self::values::{USUAL_TTL_SECONDS, is_feed, ttl_seconds};
use crate::{
    ReadReport, Upload,
    error::{Result, invalid},
    stations::list,
    table::{Header, read_tables, require_readable},
};

/// The stations in a document.
#[derive(Debug, PartialEq)]
pub enum Feed {
    /// The stations of `station_information`.
    Information(list::StationList),
    /// The reports of `station_status`.
    Status(Poll),
    /// A document of either kind whose list of stations is empty.
    Empty,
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

pub(super) enum Layout {
    Information(list::Layout),
    Status(status::Layout),
    Empty,
}

impl Layout {
    pub(super) fn recognise(header: &Header) -> Result<Self, String> {
        if header.names.is_empty() && is_feed(header) {
            return Ok(Self::Empty);
        }
        let expected = "send a GBFS station_information or station_status document";
        let id =
            header.require("station_id", &["stationid"]).map_err(|reason| format!("{reason}; {expected}"))?;
        match status::Layout::recognise(header, id) {
            Some(layout) => Ok(Self::Status(layout)),
            None => list::Layout::recognise(header)
                .map(Self::Information)
                .map_err(|_| format!("there are no positions or bikes; {expected}")),
        }
    }
}

/// Reads a `station_information` or `station_status` document. No time in the result lies after `now`.
pub fn read_gbfs(upload: &Upload, now: Timestamp) -> Result<Gbfs> {
    let (mut stations, mut statuses, mut ttl) = (None, None, USUAL_TTL_SECONDS);
    let mut report = read_tables(upload, Layout::recognise, |layout, table| {
        ttl = ttl_seconds(table.header.detail("ttl"));
        match layout {
            Layout::Information(layout) => {
                layout.read(table, stations.get_or_insert_with(list::Lists::default))
            }
            Layout::Status(layout) => layout.read(table, now, statuses.get_or_insert_default()),
            Layout::Empty => Ok(()),
        }
    })?;
    // The sender of a feed cannot mend it, so a station that is unreadable must not keep out the others.
    if report.unreadable == report.rows {
        require_readable(&report)?;
    }
    let feed = match (stations, statuses) {
        (Some(_), Some(_)) => return Err(invalid("send station_information and station_status apart")),
        (Some(stations), None) => Feed::Information(list::finish(stations, &mut report)?),
        (None, Some(statuses)) => Feed::Status(statuses.finish(&mut report)),
        (None, None) => {
            report.note("The document lists no stations.");
            Feed::Empty
        }
    };
    Ok(Gbfs { feed, ttl_seconds: ttl, report })
}

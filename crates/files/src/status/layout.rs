//! Which columns of a history of stock hold what.

use crate::{datetime::TimeColumns, stations::columns::StationColumns, table::Header};

const POLLED: [&str; 14] = [
    "time",
    "timestamp",
    "datetime",
    "polledat",
    "polltime",
    "fetchedat",
    "scrapedat",
    "snapshottime",
    "recordedat",
    "localtime",
    "timeutc",
    "timestamputc",
    "datetimeutc",
    "hour",
];
/// A station's own time, or the poll's in a table that has no other. The likeliest to be the station's come first.
const REPORTED: [&str; 5] = ["lastreported", "reportedat", "lastupdate", "updatedat", "lastupdated"];
const BIKES: [&str; 10] = [
    "bikes",
    "numvehiclesavailable",
    "numbikesavailable",
    "bikesavailable",
    "availablebikes",
    "vehiclesavailable",
    "freebikes",
    "nbbikes",
    "numbikes",
    "bikecount",
];
const FREE_DOCKS: [&str; 12] = [
    "numdocksavailable",
    "docksavailable",
    "availabledocks",
    "availablebikestands",
    "availablestands",
    "freedocks",
    "freestands",
    "freeslots",
    "emptydocks",
    "emptyslots",
    "nbemptydocks",
    "docks",
];
const ALL_DOCKS: [&str; 6] = ["capacity", "bikestands", "totaldocks", "totalstands", "nbdocks", "dockcount"];

pub struct Layout {
    pub(super) station: StationColumns,
    pub(super) id: usize,
    pub(super) time: TimeColumns,
    pub(super) reported: Option<TimeColumns>,
    pub(super) bikes: usize,
    pub(super) docks: Option<usize>,
    pub(super) capacity: Option<usize>,
    /// Installed, renting and returning.
    pub(super) flags: [Option<usize>; 3],
    /// Open or closed, to both departures and arrivals.
    pub(super) status: Option<usize>,
}

impl Layout {
    pub fn recognise(header: &Header) -> Result<Self, String> {
        let station = StationColumns::of(header);
        let id = station.id.ok_or("there is no station_id column")?;
        let bikes = header.require("bikes", &BIKES)?;
        let date = header.find(&["date", "day"]);
        let polled =
            header.find(&POLLED).or_else(|| REPORTED.iter().rev().find_map(|key| header.find(&[key])));
        let time = TimeColumns::new(header, polled, date).ok_or("there is no time column")?;
        let reported = header.find(&REPORTED).filter(|&column| column != time.main);
        let flags = [["installed", "isinstalled"], ["renting", "isrenting"], ["returning", "isreturning"]];
        let flags = flags.map(|keys| header.find(&keys));
        Ok(Self {
            station,
            id,
            time,
            reported: TimeColumns::new(header, reported, None),
            bikes,
            docks: header.find(&FREE_DOCKS),
            capacity: header.find(&ALL_DOCKS),
            flags,
            status: header.find(&["status"]).filter(|_| flags[1].is_none()),
        })
    }

    /// Says which columns were read, and as what.
    pub(super) fn describe(&self, header: &Header) -> String {
        let columns = [
            (Some(self.id), "the station"),
            (Some(self.time.main), "the time"),
            (self.reported.map(|time| time.main), "the time of its report"),
            (Some(self.bikes), "bikes"),
            (self.docks, "free docks"),
            (self.capacity, "capacity"),
            (self.flags[0], "installed"),
            (self.flags[1], "renting"),
            (self.flags[2], "returning"),
            (self.status, "open or closed"),
        ];
        let named = |(column, meaning): &(Option<usize>, _)| {
            Some(format!("{:?} as {meaning}", header.names[(*column)?]))
        };
        format!("Read {}.", columns.iter().filter_map(named).collect::<Vec<_>>().join(", "))
    }
}

//! Lists of stations, from a table or GBFS `station_information`.

use std::collections::BTreeMap;

use dockcast_domain::{
    stations::{Sighting, check_count, later_date},
    time::Span,
};
use foldhash::HashMap;

use super::{
    columns::StationColumns,
    dates::date_in,
    sightings::{Sightings, StationUse, same_id},
};
use crate::{
    ReadReport, Upload,
    error::Result,
    gbfs::values::{flag, is_feed},
    table::{Header, LeftOut, Table, read_tables, require_readable, require_rows},
};

/// The names of a column, or of a value beside the rows, that says when the list was made.
const DATES: [&str; 10] = [
    "lastupdated",
    "lastupdate",
    "updated",
    "updatedat",
    "asof",
    "asofdate",
    "snapshotdate",
    "validfrom",
    "date",
    "year",
];

/// The lists in an upload, each with its date.
#[derive(Default)]
pub struct Lists(Vec<(Option<Span>, Sightings, BTreeMap<String, StationTraits>)>);

/// What the lists in an upload say of their stations.
#[derive(Debug, Default, PartialEq)]
pub struct StationList {
    /// Their ids, names, positions and capacities. Of several lists in an archive, the oldest comes first.
    pub sightings: Vec<Sighting>,
    /// By id, or by name where there is none: what else the newest list that has the station says of it.
    pub traits: BTreeMap<String, StationTraits>,
}

/// What a list says of a station that has no bearing on which station it is.
#[derive(Debug, Default, PartialEq)]
pub struct StationTraits {
    /// It is virtual, or has valet service. A GBFS document that says nothing means that it is neither.
    pub dockless: Option<bool>,
    /// Its district, or its GBFS region.
    pub district: Option<String>,
}

pub struct Layout {
    station: StationColumns,
    capacity: Option<usize>,
    short_name: Option<usize>,
    date: Option<usize>,
    district: Option<usize>,
    /// Whether it is virtual, and whether it has valet service.
    dockless: [Option<usize>; 2],
}

impl Layout {
    pub fn recognise(header: &Header) -> Result<Self, String> {
        let station = StationColumns::of(header);
        let district = header.find(&["district", "districtname", "regionid", "region", "regionname"]);
        let capacity =
            header.find(&["capacity", "dpcapacity", "docks", "totaldocks", "dockcount", "numberofdocks"]);
        match (station.id, station.name) {
            (None, None) => return Err("there is no station_id or name column".into()),
            _ if station.lat.is_some() != station.lon.is_some() => {
                return Err("there is only one of the columns lat and lon".into());
            }
            (None, _) | (_, None) if station.lat.or(capacity).or(district).is_none() => {
                return Err(
                    "a station list needs station_id and at least one of name, lat and lon, capacity, or district"
                        .into(),
                );
            }
            _ => {}
        }
        let dockless = ["isvirtualstation", "isvaletstation"].map(|flag| header.find(&[flag]));
        Ok(Self {
            station,
            capacity,
            short_name: header.find(&["shortname"]),
            date: header.find(&DATES),
            district,
            dockless,
        })
    }

    pub fn read(&self, mut table: Table, lists: &mut Lists) -> Result<()> {
        // A list is at least as new as any date in it, or in its name.
        let stated = DATES.iter().find_map(|name| date_in(table.header.detail(name)?));
        let mut date = later_date(stated, date_in(table.header.file()));
        let (mut stations, mut left_out) = (Sightings::default(), LeftOut::default());
        let (mut traits, tells_dockless) =
            (BTreeMap::new(), self.dockless != [None; 2] || is_feed(&table.header));
        table.read_most(
            &mut [(&mut stations, &mut date, &mut left_out, &mut traits)],
            |(stations, date, left_out, traits), row| {
                **date = later_date(**date, row.text(self.date).as_deref().and_then(date_in));
                let (capacity, short_name) =
                    (left_out.or_none(row.count(self.capacity)), row.label(self.short_name)?);
                if let Some(id) = self.station.id.filter(|&id| row.raw(id).eq_ignore_ascii_case(b"total")) {
                    return Err(row.fault(id, "starts a row of totals; remove it"));
                }
                let index = stations.find(row, &self.station)?;
                let Some(station) = stations.get_mut(index) else {
                    return Err(
                        row.fault(self.station.id.or(self.station.name).unwrap_or(0), "names no station")
                    );
                };
                // Feeds give a capacity of 0 for stations that they have not measured.
                station.capacity = capacity.filter(|&docks| docks > 0).or(station.capacity);
                station.short_name = short_name.or(station.short_name.take());
                let is_dockless =
                    self.dockless.iter().any(|&column| matches!(flag(row, column), Ok(Some(true))));
                let own = StationTraits {
                    dockless: tells_dockless.then_some(is_dockless),
                    district: left_out.or_none(row.label(self.district)),
                };
                traits.extend(station.id.clone().or(station.name.clone()).map(|id| (id, own)));
                // A station's last row gives its position.
                let rank = u64::from(u32::MAX).saturating_sub(row.line);
                stations.visit(index, row, &self.station, StationUse { hour: None, departs: true, rank });
                Ok(())
            },
        )?;
        left_out.report(table.report);
        lists.0.push((date, stations, traits));
        Ok(check_count(lists.0.iter().map(|(_, stations, _)| stations.count()).sum())?)
    }
}

/// Reads a table of stations, or GBFS `station_information`.
pub fn read_station_list(upload: &Upload) -> Result<(StationList, ReadReport)> {
    let mut stations = Lists::default();
    let mut report =
        read_tables(upload, Layout::recognise, |layout, table| layout.read(table, &mut stations))?;
    require_rows(&report)?;
    require_readable(&report)?;
    Ok((finish(stations, &mut report)?, report))
}

pub fn finish(Lists(mut lists): Lists, report: &mut ReadReport) -> Result<StationList> {
    lists.sort_by_key(|(date, ..)| *date);
    let mut all = StationList::default();
    for (listed, stations, traits) in lists {
        all.traits.extend(traits);
        let (mut stations, _) = Sightings::join(vec![stations], same_id, report)?;
        drop_shared_short_names(&mut stations);
        all.sightings.extend(stations.into_iter().map(|station| Sighting { listed, ..station }));
    }
    report.duplicates = (report.rows - report.unreadable).saturating_sub(all.sightings.len() as u64);
    Ok(all)
}

/// A short name is an id only if nothing else in the list goes by it.
fn drop_shared_short_names(stations: &mut [Sighting]) {
    let mut uses = HashMap::<String, u32>::default();
    for label in stations.iter().flat_map(|station| [&station.id, &station.short_name]).flatten() {
        *uses.entry(label.clone()).or_default() += 1;
    }
    for station in stations {
        station.short_name.take_if(|short_name| uses[short_name] > 1);
    }
}

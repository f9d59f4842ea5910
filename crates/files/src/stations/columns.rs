//! Where a table keeps a station.

use crate::{
    error::Result,
    table::{Header, Row, cell},
};

#[derive(Clone, Copy, Default)]
pub struct StationColumns {
    pub id: Option<usize>,
    pub name: Option<usize>,
    pub lat: Option<usize>,
    pub lon: Option<usize>,
}

impl StationColumns {
    /// The columns of a table with one station in each row.
    pub fn of(header: &Header) -> Self {
        Self {
            id: header.find(&[
                "stationid",
                "stationcode",
                "stationnumber",
                "kioskid",
                "startstationid",
                "station",
                "code",
                "number",
                "terminal",
                "id",
                "pk",
            ]),
            name: header.find(&["name", "stationname", "kioskname", "startstationname"]),
            lat: header.find(&["lat", "latitude", "stationlat", "stationlatitude"]),
            lon: header.find(&[
                "lon",
                "lng",
                "long",
                "longitude",
                "stationlon",
                "stationlng",
                "stationlongitude",
            ]),
        }
    }

    /// The row's id and name. An id that a spreadsheet rounded may stand for many stations, so it is dropped.
    pub fn identify(&self, row: &Row) -> Result<(Option<String>, Option<String>)> {
        match (self.id, row.label(self.id)?, row.label(self.name)?) {
            (Some(column), Some(id), name) if cell::is_rounded_id(id.as_bytes()) => match name {
                None => {
                    Err(row.fault(column, "is an id that a spreadsheet rounded; export the column as text"))
                }
                name => Ok((None, name)),
            },
            (_, id, name) => Ok((id, name)),
        }
    }
}

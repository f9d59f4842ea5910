//! A system's stations as users see them: merged, and with what a feed says of them.

use dockcast_domain::{
    stations::{Register, Remembered, Station, StationRow, recall},
    time::{Hour, Span, WEEK},
};
use foldhash::HashMap;
use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    store::stock::LastHeard,
};

/// A station whose last report is this much older than the newest has been dropped from the feed.
const DROPPED_AFTER: jiff::SignedDuration = jiff::SignedDuration::from_hours(4 * WEEK as i64);

/// A station's index here is its column in every panel and its row in every forecast.
pub struct Stations {
    pub rows: Vec<StationRow>,
    /// The key of each row.
    pub keys: Vec<u32>,
    list: Vec<Station>,
    /// A feed calls it installed, and it lies in the system's area.
    pub installed: Vec<bool>,
    /// Whether a feed tells of this system's riders there, since it lies in the system's area. Empty without a feed.
    pub in_area: Vec<bool>,
    /// A list calls it virtual, or says that it has valet service.
    pub dockless: Vec<bool>,
    /// When any station last reported its stock.
    pub newest_report: Option<Timestamp>,
    index_of_key: Vec<Option<usize>>,
    index_of_id: HashMap<String, usize>,
}

impl std::ops::Deref for Stations {
    type Target = [Station];

    fn deref(&self) -> &[Station] {
        &self.list
    }
}

impl Stations {
    /// `reports` run from oldest to newest.
    pub fn new(
        Register { rows, keys, next_key }: Register,
        reports: Vec<LastHeard>,
        dockless_ids: &[String],
    ) -> Self {
        let stations = dockcast_domain::stations::from_rows(&rows);
        let (mut index_of_key, mut index_of_id) = (vec![None; next_key as usize], HashMap::default());
        for (index, station) in stations.iter().enumerate() {
            station.rows.iter().for_each(|&row| index_of_key[keys[row as usize] as usize] = Some(index));
            index_of_id.extend(station.ids.iter().map(|id| (id.clone(), index)));
        }
        let in_area =
            if reports.is_empty() { Vec::new() } else { dockcast_domain::stations::in_area(&stations) };
        let mut installed = vec![false; stations.len()];
        let newest_report = reports.last().filter(|report| report.has_reported).map(|report| report.at.0);
        let newest = newest_report.unwrap_or_default();
        for report in reports {
            if let Some(&index) = index_of_id.get(&report.feed_id) {
                let is_current = newest.duration_since(report.at.0) < DROPPED_AFTER;
                installed[index] = report.installed && is_current && in_area[index];
            }
        }

        let mut dockless = vec![false; stations.len()];
        dockless_ids.iter().filter_map(|id| index_of_id.get(id)).for_each(|&index| dockless[index] = true);
        Self {
            rows,
            keys,
            list: stations,
            installed,
            in_area,
            dockless,
            newest_report,
            index_of_key,
            index_of_id,
        }
    }

    /// Whether a model would see the same stations, in the same order.
    pub fn look_alike(&self, other: &Self) -> bool {
        self.len() == other.len()
            && (&self.in_area, &self.dockless) == (&other.in_area, &other.dockless)
            && self.iter().zip(other.iter()).all(|(a, b)| a.ids == b.ids && a.position == b.position)
    }

    pub fn id(&self, index: usize) -> &str {
        self[index].id()
    }

    /// `None` for a station that was added after this list was read, or has gone with an import.
    pub fn index_of_key(&self, key: i32) -> Option<usize> {
        self.index_of_key.get(key as usize).copied()?
    }

    pub fn index_of_id(&self, id: &str) -> Option<usize> {
        self.index_of_id.get(id).copied()
    }

    pub fn find(&self, id: &str) -> Result<usize> {
        self.index_of_id(id).ok_or_else(|| Error::NotFound(format!("this system has no station {id:?}")))
    }

    /// The key of the row that has this id, which stays with it if its station is parted.
    pub fn key_of(&self, id: &str) -> Result<u32> {
        let station = &self[self.find(id)?];
        let own =
            station.ids.iter().zip(station.own_ids()).find(|(listed, _)| *listed == id).map(|(_, own)| own);
        let row = station.rows.iter().find(|&&row| Some(self.rows[row as usize].id.as_str()) == own);
        Ok(self.keys[*row.unwrap_or(&station.rows[0]) as usize])
    }

    /// The key of a station's first row.
    pub fn key(&self, index: usize) -> u32 {
        self.keys[self[index].rows[0] as usize]
    }

    /// The stations that went by these ids at `hour`, whichever have them now.
    pub fn in_use_under(&self, ids: &[String], hour: Hour) -> impl Iterator<Item = usize> {
        let remembered: Vec<_> =
            ids.iter().map(|id| Remembered { ids: vec![id.clone()], position: None }).collect();
        let found = recall(&remembered, Span::new(hour, hour + 1), self);
        found.into_iter().enumerate().filter_map(|(index, found)| found.and(Some(index)))
    }

    /// The stations of a comma-separated list, each once. An id that itself holds commas may stand alone.
    pub fn find_all(&self, ids: &str) -> Result<Vec<usize>> {
        if let Some(index) = self.index_of_id(ids) {
            return Ok(vec![index]);
        }
        let mut found = ids.split(',').map(|id| self.find(id.trim())).collect::<Result<Vec<_>>>()?;
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }
}

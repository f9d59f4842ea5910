//! What a station's last report is worth, and how many bikes the station can hold.

use dockcast_model::stock::{MOST_BIKES, Room};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    serving::basis::age_in_words,
    store::stock::{DocksSeen, Stock},
};

/// A quiet station's report may hold over a weekend. After longer, vans will have undone whatever it said.
const TOO_OLD: SignedDuration = SignedDuration::from_hours(72);

/// Only an `open` station has a risk. `closed`: it is not installed, not renting, or in a closure for all of the hours.
/// `unreported`: it has no report at or before `from`. `stale`: its last report is over three days old.
/// `silent`: it is not reporting, since it shows no bikes and no docks, or no number of bikes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum StockStatus {
    Open,
    Closed,
    Unreported,
    Stale,
    Silent,
}

/// A station as it was last heard of.
pub struct StationState {
    pub index: usize,
    pub status: StockStatus,
    /// As listed or, failing that, as the feed counts it.
    pub capacity: Option<u32>,
    /// `None` where it is not known, or is more than can be worked out.
    pub room: Option<Room>,
    /// As reported, unless the report tells nothing.
    pub bikes: Option<u32>,
    pub reported_at: Option<Timestamp>,
    /// From the report to `from`.
    pub age: Option<SignedDuration>,
    /// It is known to have no docks.
    is_dockless: bool,
    report: Option<Stock>,
}

/// A report that can be projected.
pub struct Start {
    pub bikes: u32,
    pub reported_at: Timestamp,
    /// When the feed last showed it.
    pub listed_at: Timestamp,
}

impl StationState {
    /// `listed` is its capacity in the list of stations, and `is_virtual` that the list calls it virtual or valet.
    pub fn new(
        index: usize,
        report: Option<Stock>,
        listed: Option<u32>,
        is_virtual: bool,
        is_in_closure: bool,
        from: Timestamp,
    ) -> Self {
        let listed = listed.filter(|&docks| docks > 0);
        let is_dockless = is_virtual
            || match report.as_ref().and_then(|report| report.docks_seen) {
                Some(DocksSeen::Uncounted) => true,
                // Some feeds write 0 for the free docks of a station that has no docks at all.
                Some(DocksSeen::NoneFree) => listed.is_none(),
                Some(DocksSeen::Free) | None => false,
            };
        let reported_at = report.as_ref().and_then(|report| report.reported_at).map(Timestamp::from);
        let age = reported_at.map(|at| from.duration_since(at));
        let told = report.as_ref().filter(|_| reported_at.is_some());
        let docks = told.and_then(|report| report.docks);
        let bikes =
            told.and_then(|report| report.bikes).filter(|&bikes| !is_silence(is_dockless, bikes, docks));
        let (bikes, docks) = (bikes.map(i32::cast_unsigned), docks.map(i32::cast_unsigned));

        let is_listed_closed = report.as_ref().is_some_and(|report| {
            !(report.installed && report.renting) && from.duration_since(report.listed_at.0) <= TOO_OLD
        });
        let status = match (age, bikes) {
            _ if is_listed_closed => StockStatus::Closed,
            (Some(age), _) if age > TOO_OLD => StockStatus::Stale,
            _ if is_in_closure => StockStatus::Closed,
            (None, _) => StockStatus::Unreported,
            (_, None) => StockStatus::Silent,
            _ => StockStatus::Open,
        };

        // Broken bikes and docks take up room, so what the feed counts is nearer the truth than the listed capacity.
        let counted = bikes.zip(docks).map(|(bikes, docks)| bikes + docks).filter(|_| !is_dockless);
        // Feeds often show no free docks at a station that takes no bikes back.
        let hides_docks = docks == Some(0) && told.is_some_and(|report| !report.accepting);
        let is_current = status == StockStatus::Open && !hides_docks;
        let held = bikes.filter(|_| status == StockStatus::Open);
        let usable = if is_current { counted.or(listed) } else { listed.or(counted) };
        let room = match usable.filter(|_| !is_dockless).map(|docks| docks.max(held.unwrap_or(0))) {
            Some(docks) if docks <= MOST_BIKES => Some(Room::Docks(docks)),
            None if !is_dockless && held.is_none() => None,
            // Thousands of free docks are one more way to say that there is no limit.
            _ => Some(Room::Unlimited).filter(|_| held.unwrap_or(0) <= MOST_BIKES),
        };
        Self {
            index,
            status,
            capacity: listed.or(counted),
            room,
            bikes,
            reported_at,
            age,
            is_dockless,
            report,
        }
    }

    /// Whether it takes bikes back, as far as is known.
    pub fn is_returning(&self) -> bool {
        self.status == StockStatus::Stale || self.report.as_ref().is_none_or(|report| report.accepting)
    }

    pub fn is_silence(&self, bikes: i32, docks: Option<i32>) -> bool {
        is_silence(self.is_dockless, bikes, docks)
    }

    pub fn start(&self) -> Option<Start> {
        let report =
            self.report.as_ref().filter(|_| self.status == StockStatus::Open && self.room.is_some())?;
        Some(Start { bikes: self.bikes?, reported_at: self.reported_at?, listed_at: report.listed_at.0 })
    }

    /// For people: why there is no `start`.
    pub fn why_no_start(&self) -> Option<String> {
        Some(match self.status {
            StockStatus::Open if self.room.is_some() => return None,
            StockStatus::Open => format!("It holds over {MOST_BIKES} bikes."),
            StockStatus::Closed => "It is closed.".into(),
            StockStatus::Unreported if self.report.is_some() => "It has never reported.".into(),
            StockStatus::Unreported => "No feed has reported its stock.".into(),
            StockStatus::Stale => format!("Its last report is {} old.", age_in_words(self.age?.as_hours())),
            StockStatus::Silent => "It is not reporting its bikes and docks.".into(),
        })
    }
}

/// A station that has docks shows either bikes or free docks, unless it has lost touch with its feed.
fn is_silence(is_dockless: bool, bikes: i32, docks: Option<i32>) -> bool {
    !is_dockless && bikes == 0 && docks == Some(0)
}

//! Polls as bytes: each holds only what differs from the one before. This is a stored format, which the sixth
//! migration also writes.

use std::num::NonZeroU32;

use dockcast_files::{Docks, StockReport};
use serde::{Deserialize, Serialize};

use crate::error::Result;

const LISTED: u8 = 1;
const INSTALLED: u8 = 2;
const RENTING: u8 = 4;
const RETURNING: u8 = 8;
const OWN_TIME: u8 = 16;
/// It reported at the poll's own time. A feed that says so of every station then costs nothing for its times.
const WITH_POLL: u8 = 32;
const NEVER_REPORTED: u8 = 64;

/// What was shown at one time.
#[derive(Clone, Debug, PartialEq)]
pub struct Poll {
    /// Unix time.
    pub second: u32,
    /// By key. A station that is left out is `None`, or lies past the end.
    pub reports: Vec<Option<StockReport>>,
}

/// A report without its time. The default is a station that is left out.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct PackedStock {
    flags: u8,
    /// 0 for no number, or the number plus 1.
    bikes: u16,
    /// 0 for uncounted, 1 for unreadable, or the number plus 2.
    docks: u16,
}

/// In both lists, the first number is the step from the key before, or from 0.
#[derive(Serialize, Deserialize)]
pub struct PackedPoll {
    second: u32,
    /// It rests on no earlier poll.
    is_whole: bool,
    stock: Vec<(u32, PackedStock)>,
    /// The seconds from a new report to the poll.
    ages: Vec<(u32, u32)>,
}

/// What the polls of a run have said so far, by key: the stock, and the last time that was written out.
#[derive(Default)]
pub struct Run {
    stations: Vec<(PackedStock, u32)>,
    /// The time of its last poll.
    second: Option<u32>,
}

impl Run {
    /// Adds a poll, and returns its differences.
    pub fn pack(&mut self, poll: &Poll) -> PackedPoll {
        let (second, is_whole) = (poll.second, self.second.replace(poll.second).is_none());
        let mut packed = PackedPoll { second, is_whole, stock: Vec::new(), ages: Vec::new() };
        self.stations.resize(self.stations.len().max(poll.reports.len()), Default::default());
        let (mut stock_key, mut age_key) = (0, 0);
        for (key, (stock, time)) in (0..).zip(&mut self.stations) {
            let report = poll.reports.get(key as usize).copied().flatten();
            let new = report.map(|report| PackedStock::new(report, second)).unwrap_or_default();
            if new != *stock {
                packed.stock.push((key - stock_key, new));
                (*stock, stock_key) = (new, key);
            }
            let reported = report.and_then(|report| report.reported).map(NonZeroU32::get);
            if let Some(reported) = reported.filter(|&reported| reported != second && reported != *time) {
                packed.ages.push((key - age_key, second - reported));
                (*time, age_key) = (reported, key);
            }
        }
        packed
    }

    /// As `pack`, unless the poll is the last one again.
    pub fn pack_if_new(&mut self, poll: &Poll) -> Option<PackedPoll> {
        let is_same_time = self.second == Some(poll.second);
        Some(self.pack(poll))
            .filter(|packed| !(is_same_time && packed.stock.is_empty() && packed.ages.is_empty()))
    }

    /// Adds the polls of a row, and shows `each` the run after each of them, with its time.
    pub fn unpack(&mut self, row: &[u8], mut each: impl FnMut(u32, &Self)) -> Result<()> {
        for PackedPoll { second, is_whole, stock, ages } in postcard::from_bytes::<Vec<_>>(row)? {
            if is_whole {
                self.stations.clear();
            }
            let end =
                stock.iter().map(|&(step, _)| step as usize).sum::<usize>() + usize::from(!stock.is_empty());
            self.stations.resize(self.stations.len().max(end), Default::default());
            with_keys(stock).for_each(|(key, stock)| self.stations[key].0 = stock);
            with_keys(ages).for_each(|(key, age)| self.stations[key].1 = second - age);
            self.second = Some(second);
            each(second, self);
        }
        Ok(())
    }

    /// What its last poll showed, by key.
    pub fn reports(&self) -> impl Iterator<Item = Option<StockReport>> {
        let second = self.second.unwrap_or_default();
        self.stations.iter().map(move |&(stock, time)| stock.report(time, second))
    }
}

fn with_keys<T>(steps: Vec<(u32, T)>) -> impl Iterator<Item = (usize, T)> {
    steps.into_iter().scan(0, |key, (step, value)| {
        *key += step as usize;
        Some((*key, value))
    })
}

impl PackedStock {
    fn new(report: StockReport, second: u32) -> Self {
        let flags = [
            (LISTED, true),
            (INSTALLED, report.installed),
            (RENTING, report.renting),
            (RETURNING, report.returning),
            (OWN_TIME, report.own_time),
            (WITH_POLL, report.reported == NonZeroU32::new(second)),
            (NEVER_REPORTED, report.reported.is_none()),
        ];
        Self {
            flags: flags.into_iter().map(|(flag, is_set)| flag * u8::from(is_set)).sum(),
            bikes: report.bikes.map_or(0, |bikes| bikes + 1),
            docks: match report.docks {
                Docks::Uncounted => 0,
                Docks::Unreadable => 1,
                Docks::Free(free) => free + 2,
            },
        }
    }

    fn report(self, time: u32, second: u32) -> Option<StockReport> {
        let has = |flag: u8| self.flags & flag != 0;
        has(LISTED).then(|| StockReport {
            reported: NonZeroU32::new(if has(WITH_POLL) { second } else { time })
                .filter(|_| !has(NEVER_REPORTED)),
            own_time: has(OWN_TIME),
            bikes: self.bikes.checked_sub(1),
            docks: match self.docks {
                0 => Docks::Uncounted,
                1 => Docks::Unreadable,
                code => Docks::Free(code - 2),
            },
            installed: has(INSTALLED),
            renting: has(RENTING),
            returning: has(RETURNING),
        })
    }
}

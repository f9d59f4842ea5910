//! Gathers rows into polls.

use std::num::NonZeroU32;

use dockcast_domain::time::Clock;

use super::{AbsentStock, rows::StatusRow, show};
use crate::{
    ReadReport, StockReport,
    error::{Result, invalid},
};

/// In seconds. A row belongs to the next poll after a pause this long, or once the poll has lasted twice as long.
const PAUSE: u32 = 30;
/// In seconds. Where a file of changes has no row for longer, its recorder is taken to have been away.
const LONGEST_STILLNESS: u32 = 12 * 3600;
/// Fewer missing rows than this show nothing about a file.
const LEAST_MISSING: usize = 5;

/// An upload's polls, earliest first: the Unix time of each one's last row, and its reports by sighting.
#[derive(Debug)]
pub struct StatusPolls {
    /// Sorted by time.
    rows: Vec<StatusRow>,
    /// For each poll, the index of the row after its last.
    ends: std::vec::IntoIter<usize>,
    next_row: usize,
    /// Whether a station that is left out keeps its stock.
    carries: bool,
    clock: Clock,
    /// The poll that was given last.
    second: u32,
    reports: Vec<Option<StockReport>>,
}

impl StatusPolls {
    /// `rows` are sorted by time, and there is at least one.
    pub(super) fn new(
        rows: Vec<StatusRow>,
        stations: usize,
        absent: Option<AbsentStock>,
        clock: &Clock,
        report: &mut ReadReport,
    ) -> Result<Self> {
        let ends = poll_ends(&rows, stations);
        let Gaps { missing, followed, unchanged } = Gaps::of(&rows, &ends, stations);
        // In whole polls most stations have what they had in the last, and few are missing.
        let lists_changes = missing > rows.len() || (missing * 10 > rows.len() && unchanged * 10 < followed);
        if absent.is_none() && missing >= LEAST_MISSING && lists_changes {
            return Err(invalid(format!(
                "the upload leaves a station out of a poll {missing} times, beside its {} rows, so it may list only \
                 changes; set absent=unchanged if a station kept its stock until its next row, or absent=unknown if \
                 it was not seen",
                rows.len()
            )));
        }
        let [first, last] = [ends[0], rows.len()].map(|end| show(clock, rows[end - 1].second));
        report.note(format!("It holds {} polls of {stations} stations, from {first} to {last}.", ends.len()));
        let carries = absent == Some(AbsentStock::Unchanged);
        if missing > 0 {
            let meaning = if carries { "keeps its stock" } else { "is unknown" };
            report.note(format!(
                "A station is left out of a poll {missing} times, and {meaning} until it is back."
            ));
        }
        let (ends, clock, reports) = (ends.into_iter(), clock.clone(), vec![None; stations]);
        Ok(Self { rows, ends, next_row: 0, carries, clock, second: 0, reports })
    }

    /// Starts a poll with what is known of the stations that it leaves out.
    fn begin(&mut self, second: u32) {
        let is_still = self.is_still_until(second);
        for report in self.reports.iter_mut() {
            // The sender says that the stock still holds, so the report is as new as the poll.
            let renewed = |old| StockReport { reported: NonZeroU32::new(second), own_time: false, ..old };
            *report = report.filter(|_| is_still).map(renewed);
        }
        self.second = second;
    }

    fn is_still_until(&self, second: u32) -> bool {
        self.carries && second - self.second <= LONGEST_STILLNESS
    }
}

impl Iterator for StatusPolls {
    type Item = (u32, Vec<Option<StockReport>>);

    fn next(&mut self) -> Option<Self::Item> {
        let end = *self.ends.as_slice().first()?;
        let (first, last) = (self.rows[self.next_row].second, self.rows[end - 1].second);
        let hour_end = self.clock.start(self.clock.hour_at_second(self.second.into()) + 1).as_second() as u32;
        if self.is_still_until(last) && hour_end < first {
            // A file of changes has no rows for a quiet night, which must not look like a gap in the polls.
            self.begin(hour_end);
        } else {
            self.begin(last);
            for row in &self.rows[self.next_row..end] {
                self.reports[row.station as usize] = Some(row.report());
            }
            self.next_row = self.ends.next()?;
        }
        Some((self.second, self.reports.clone()))
    }
}

/// Rows that are seconds apart are one poll, unless they name a station twice.
fn poll_ends(rows: &[StatusRow], stations: usize) -> Vec<usize> {
    let (mut ends, mut polls_of) = (Vec::new(), vec![usize::MAX; stations]);
    let (mut index, mut first, mut last) = (0, rows[0].second, rows[0].second);
    for rows in rows.chunk_by(|a, b| a.second == b.second) {
        let second = rows[0].second;
        let repeats = || rows.iter().any(|row| polls_of[row.station as usize] == ends.len());
        if second - last >= PAUSE || second - first >= 2 * PAUSE || repeats() {
            ends.push(index);
            first = second;
        }
        rows.iter().for_each(|row| polls_of[row.station as usize] = ends.len());
        (index, last) = (index + rows.len(), second);
    }
    ends.push(index);
    ends
}

/// What lies between each row and the same station's next.
#[derive(Default)]
struct Gaps {
    /// Polls that leave the station out.
    missing: usize,
    /// Rows that have a next.
    followed: usize,
    /// Those whose next has the same stock.
    unchanged: usize,
}

impl Gaps {
    fn of(rows: &[StatusRow], ends: &[usize], stations: usize) -> Self {
        let (mut gaps, mut lasts, mut start) = (Self::default(), vec![None; stations], 0);
        for (poll, &end) in ends.iter().enumerate() {
            for row in &rows[start..end] {
                if let Some((last_poll, last)) = lasts[row.station as usize].replace((poll, row)) {
                    gaps.missing += poll - last_poll - 1;
                    gaps.followed += 1;
                    gaps.unchanged += usize::from(row.has_stock_of(last));
                }
            }
            start = end;
        }
        gaps
    }
}

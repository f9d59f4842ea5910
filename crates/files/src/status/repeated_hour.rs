//! Tells the two passes through the local hour that a clock change repeats.

use super::rows::StatusRow;
use crate::ReadReport;

/// Takes a table's rows of such hours, in the direction of time, all read as the first pass. Returns those whose
/// pass can be told from their order.
pub fn place(mut rows: Vec<StatusRow>, report: &mut ReadReport) -> Vec<StatusRow> {
    // Clock changes lie months apart, and none is within a week of the turn of a year, so years keep them apart.
    const YEAR_SECONDS: u32 = 31_556_952;
    let group = |row: &StatusRow| (row.station, row.second / YEAR_SECONDS);
    rows.sort_by_key(group);
    let mut placed = Vec::with_capacity(rows.len());
    for rows in rows.chunk_by(|a, b| group(a) == group(b)) {
        let later = |row: &StatusRow| {
            let mut row = *row;
            row.second += 3600;
            row
        };
        let passes: Vec<_> = rows.chunk_by(|a, b| a.second < b.second).collect();
        if passes.len() <= 2 {
            placed.extend(passes[0]);
            placed.extend(rows[passes[0].len()..].iter().map(later));
        } else if rows.is_sorted_by_key(|row| row.second) {
            // The file was sorted by its local times, which put the two rows of each side by side.
            for equals in rows.chunk_by(|a, b| a.second == b.second) {
                placed.push(equals[0]);
                placed.extend(equals[1..].iter().map(later));
            }
        }
    }
    if placed.len() < rows.len() {
        report.note(format!(
            "{} rows are left out, since they lie in an hour that came twice and their order does not tell in which. \
             Write times with their offsets to keep them.",
            rows.len() - placed.len()
        ));
    }
    placed
}

//! Links rows into one station, and parts them again.

use super::{
    error::{Result, invalid},
    row::StationRow,
};

/// Makes two stations one, at the operator's word. It is listed as the second one was.
pub fn merge(rows: &mut [StationRow], index: u32, into: u32) -> Result<()> {
    let mut sets = DisjointSets::of(rows);
    if sets.root(index) == sets.root(into) {
        let (first, second) = (&rows[index as usize], &rows[into as usize]);
        return Err(invalid(format!("{} and {} are already one station", first.id, second.id)));
    }
    let root = sets.root(index);
    for (_, row) in (0..).zip(rows.iter_mut()).filter(|(other, _)| sets.root(*other) == root) {
        row.yields_to.push(into);
    }
    link(rows, index, into, "merged by the operator");
    Ok(())
}

/// Cuts the link by which a row reaches another, if there is one, and keeps the two apart from then on.
pub fn part(rows: &mut [StationRow], index: u32, from: u32) {
    let mut above = std::iter::successors(Some(from), |&row| rows[row as usize].merged_into);
    let below = above.find(|&row| rows[row as usize].merged_into == Some(index));
    let mut sets = DisjointSets::of(rows);
    let row = &mut rows[below.unwrap_or(index) as usize];
    row.kept_apart = true;
    if sets.root(index) == sets.root(from) {
        (row.merged_into, row.merge_reason) = (None, None);
    }
    let mut sets = DisjointSets::of(rows);
    for (own, row) in (0..).zip(rows) {
        row.yields_to.retain(|&other| sets.root(other) == sets.root(own));
    }
}

/// Links two rows of different stations. The links above `index` are turned round, so that each link still joins
/// the very two rows that its reason is about, and can be undone alone.
pub fn link(rows: &mut [StationRow], index: u32, into: u32, reason: &str) {
    let (mut next, mut into, mut reason) = (Some(index), into, Some(reason.to_owned()));
    while let Some(index) = next
        && let Some(row) = rows.get_mut(index as usize)
    {
        next = row.merged_into.replace(into);
        reason = std::mem::replace(&mut row.merge_reason, reason);
        into = index;
    }
}

/// Which rows are linked, directly or not: a union-find whose roots are the smallest indexes.
pub struct DisjointSets(Vec<u32>);

impl DisjointSets {
    pub fn of(rows: &[StationRow]) -> Self {
        let mut sets = Self((0..rows.len() as u32).collect());
        for (index, row) in (0..).zip(rows) {
            if let Some(into) = row.merged_into.filter(|&into| (into as usize) < rows.len()) {
                sets.join(index, into);
            }
        }
        sets
    }

    pub fn root(&mut self, index: u32) -> u32 {
        let mut index = index as usize;
        while self.0[index] as usize != index {
            self.0[index] = self.0[self.0[index] as usize];
            index = self.0[index] as usize;
        }
        index as u32
    }

    /// By row.
    pub fn roots(mut self) -> Vec<u32> {
        (0..self.0.len() as u32).map(|index| self.root(index)).collect()
    }

    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b) as usize] = a.min(b);
    }
}

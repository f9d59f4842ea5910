//! Links rows into one station, and parts them again.

use super::{
    error::{Result, invalid},
    row::StationRow,
};

/// Makes two stations one, at the operator's word.
pub fn merge(rows: &mut [StationRow], key: u32, into: u32) -> Result<()> {
    let (first, second) = (find(rows, key)?, find(rows, into)?);
    let mut sets = DisjointSets::of(rows);
    if sets.root(key) == sets.root(into) {
        return Err(invalid(format!("{} and {} are already one station", first.id, second.id)));
    }
    link(rows, key, into, "merged by the operator");
    Ok(())
}

/// Cuts a row from the one that it was merged into. A row that just one id was merged into is cut from that.
pub fn unmerge(rows: &mut [StationRow], key: u32) -> Result<()> {
    let row = find(rows, key)?;
    let joined = || (0..rows.len()).filter(|&other| rows[other].merged_into == Some(key));
    let with_id: Vec<_> = joined().filter(|&other| rows[other].has_id).collect();
    let cut = match (row.merged_into, with_id.as_slice()) {
        (Some(_), _) => key as usize,
        (None, &[only]) => only,
        (None, []) => return Err(invalid(format!("{} is not merged with another id", row.id))),
        (None, several) => {
            let ids: Vec<_> = several.iter().take(10).map(|&other| rows[other].id.as_str()).collect();
            return Err(invalid(format!(
                "{} were merged into {}; name the one to part",
                ids.join(", "),
                row.id
            )));
        }
    };
    let row = &mut rows[cut];
    (row.merged_into, row.merge_reason, row.kept_apart) = (None, None, true);
    Ok(())
}

fn find(rows: &[StationRow], key: u32) -> Result<&StationRow> {
    rows.get(key as usize).ok_or_else(|| invalid(format!("there is no station with the key {key}")))
}

/// Links two rows of different stations. The links above `key` are turned round, so that each link still joins
/// the very two rows that its reason is about, and can be undone alone.
pub fn link(rows: &mut [StationRow], key: u32, into: u32, reason: &str) {
    let (mut next, mut into, mut reason) = (Some(key), into, Some(reason.to_owned()));
    while let Some(key) = next
        && let Some(row) = rows.get_mut(key as usize)
    {
        next = row.merged_into.replace(into);
        reason = std::mem::replace(&mut row.merge_reason, reason);
        into = key;
    }
}

/// Which rows are linked, directly or not: a union-find whose roots are the smallest keys.
pub struct DisjointSets(Vec<u32>);

impl DisjointSets {
    pub fn of(rows: &[StationRow]) -> Self {
        let mut sets = Self((0..rows.len() as u32).collect());
        for (key, row) in (0..).zip(rows) {
            if let Some(into) = row.merged_into.filter(|&into| (into as usize) < rows.len()) {
                sets.join(key, into);
            }
        }
        sets
    }

    pub fn root(&mut self, key: u32) -> u32 {
        let mut key = key as usize;
        while self.0[key] as usize != key {
            self.0[key] = self.0[self.0[key] as usize];
            key = self.0[key] as usize;
        }
        key as u32
    }

    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b) as usize] = a.min(b);
    }
}

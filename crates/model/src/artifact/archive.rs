//! Copies values between a model and one part's entries. The same calls serve both directions, so that
//! writing and reading cannot drift apart.

use std::iter::once;

use ndarray::{Array2, ArrayView1};

use super::record::{Element, FLOWS, Record, Rows, text};
use crate::error::ModelError;

pub type Result<T = ()> = std::result::Result<T, ModelError>;

const UNKNOWN: &str = "is unknown here, so it comes from a newer release of dockcast";

/// One part, as it is written or read. Reading an entry that is absent leaves the model's value as it is.
pub struct Archive {
    part: &'static str,
    /// The entries written so far, or those still to be read.
    pub record: Record,
    pub is_reading: bool,
    /// The start of every name, such as `departures/`.
    scope: String,
}

impl Archive {
    pub fn writing(part: &'static str) -> Self {
        Self { part, record: Record::new(), is_reading: false, scope: String::new() }
    }

    pub fn reading(part: &'static str, record: Record) -> Self {
        Self { record, is_reading: true, ..Self::writing(part) }
    }

    /// Refuses a part that has entries which nothing has read.
    pub fn finish_reading(&self) -> Result {
        self.record.keys().next().map_or(Ok(()), |name| Err(self.refusal(name, UNKNOWN)))
    }

    pub fn refusal(&self, name: &str, cause: &str) -> ModelError {
        ModelError::Artifact(format!("`{}{name}` in the {} {cause}", self.scope, self.part))
    }

    pub fn misshapen(&self, name: &str) -> ModelError {
        self.refusal(name, "is missing or has the wrong shape")
    }

    /// Calls `visit` for each flow's item, with the flow's name in front of every name.
    pub fn flows<T>(&mut self, flows: &mut [T], visit: impl Fn(&mut Self, &mut T) -> Result) -> Result {
        for (name, flow) in FLOWS.iter().zip(flows) {
            self.scope = format!("{name}/");
            visit(self, flow)?;
        }
        self.scope.clear();
        Ok(())
    }

    /// When writing, stores `own()` and returns none. When reading, returns the stored rows, if any.
    pub fn exchange<T: Element>(
        &mut self,
        name: &str,
        own: impl FnOnce() -> Rows<T>,
    ) -> Result<Option<Rows<T>>> {
        let key = format!("{}{name}", self.scope);
        if !self.is_reading {
            self.record.insert(key, T::entry(own()));
            return Ok(None);
        }
        let entry = self.record.remove(&key);
        entry
            .map(|entry| {
                T::rows(entry)
                    .ok_or_else(|| self.refusal(name, "has the wrong type, or a number that is not finite"))
            })
            .transpose()
    }

    /// As `exchange`, for an entry of one row.
    pub fn row<T: Element>(&mut self, name: &str, own: impl FnOnce() -> Vec<T>) -> Result<Option<Vec<T>>> {
        match self.exchange(name, || vec![own()])?.map(<[Vec<T>; 1]>::try_from) {
            None => Ok(None),
            Some(Ok([row])) => Ok(Some(row)),
            Some(Err(_)) => Err(self.misshapen(name)),
        }
    }

    /// Rows of values, which must be stored in just this shape.
    pub fn table<'a, T: Element>(
        &mut self,
        name: &str,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = &'a mut T>>,
    ) -> Result {
        let mut rows = rows.into_iter();
        let own = || rows.by_ref().map(|row| row.into_iter().map(|value| value.clone()).collect()).collect();
        let Some(stored) = self.exchange(name, own)? else { return Ok(()) };
        let fits = zip_exactly(rows, stored, |row, stored| {
            zip_exactly(row, stored, |value, stored| {
                *value = stored;
                true
            })
        });
        if fits { Ok(()) } else { Err(self.misshapen(name)) }
    }

    /// A fixed number of values.
    pub fn values<'a, T: Element>(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = &'a mut T>,
    ) -> Result {
        self.table(name, once(values))
    }

    pub fn value<T: Element>(&mut self, name: &str, value: &mut T) -> Result {
        self.values(name, once(value))
    }

    /// A list that may grow at its end: if fewer values are stored, the others stay as they are.
    pub fn list<'a, T: Element>(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = &'a mut T>,
    ) -> Result {
        let mut values = values.into_iter();
        for stored in
            self.row(name, || values.by_ref().map(|value| value.clone()).collect())?.unwrap_or_default()
        {
            *values.next().ok_or_else(|| self.misshapen(name))? = stored;
        }
        Ok(())
    }

    /// Returns `N` values or none: the stored ones, or else `own`.
    pub fn optional<T: Element, const N: usize>(
        &mut self,
        name: &str,
        own: Option<[T; N]>,
    ) -> Result<Option<[T; N]>> {
        match self.row(name, || own.iter().flatten().cloned().collect())? {
            None => Ok(own),
            Some(row) if row.is_empty() => Ok(None),
            Some(row) => row.try_into().map(Some).map_err(|_| self.misshapen(name)),
        }
    }

    /// As `exchange`, for a matrix of whatever shape is stored.
    pub fn matrix<T: Element>(&mut self, name: &str, own: &Array2<T>) -> Result<Option<Array2<T>>> {
        let own = || own.rows().into_iter().map(|row: ArrayView1<T>| row.to_vec()).collect();
        let Some(rows) = self.exchange(name, own)? else { return Ok(None) };
        let width = rows.first().map_or(0, Vec::len);
        let matrix = Array2::from_shape_vec((rows.len(), width), rows.concat()).ok();
        matrix
            .filter(|_| rows.iter().all(|row| row.len() == width))
            .map(Some)
            .ok_or_else(|| self.misshapen(name))
    }

    /// The names by which other entries are ordered. Returns the index in `known` of each stored one.
    pub fn names(&mut self, name: &str, known: &[&str]) -> Result<Vec<usize>> {
        let mut indices = Vec::new();
        for stored in self.row(name, || text(known).concat())?.unwrap_or_default() {
            let index = known.iter().position(|&known| known == stored);
            let index =
                index.ok_or_else(|| self.refusal(name, &format!("has `{stored}`, which {UNKNOWN}")))?;
            if indices.contains(&index) {
                return Err(self.refusal(name, &format!("has `{stored}` twice")));
            }
            indices.push(index);
        }
        Ok(indices)
    }
}

/// Visits pairs, and returns whether both lists had one length and every visit returned true.
fn zip_exactly<A, B>(
    own: impl IntoIterator<Item = A>,
    stored: Vec<B>,
    mut visit: impl FnMut(A, B) -> bool,
) -> bool {
    let mut stored = stored.into_iter();
    own.into_iter().all(|own| stored.next().is_some_and(|stored| visit(own, stored)))
        && stored.next().is_none()
}

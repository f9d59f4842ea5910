//! One row of a table, and the messages about its cells.

use std::fmt::Display;

use dockcast_domain::text;
use encoding_rs::Encoding;

use super::{cell, header::Header, split::line_too_long};
use crate::{
    error::{FileError, Result, invalid},
    limits,
};

/// One row's cells. A column that the table lacks, `None`, reads as an empty cell.
pub struct Row<'a> {
    pub header: &'a Header,
    pub cells: &'a [&'a [u8]],
    pub line: u64,
    pub(super) bytes: usize,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn raw(&self, column: impl Into<Option<usize>>) -> &'a [u8] {
        column.into().and_then(|column| self.cells.get(column)).copied().unwrap_or_default()
    }

    /// The cell, unless it is empty or a word such as `NULL`.
    #[inline]
    pub fn value(&self, column: impl Into<Option<usize>>) -> Option<&'a [u8]> {
        Some(self.raw(column)).filter(|cell| !cell::is_missing(cell))
    }

    /// The cell's value as tidy text.
    pub fn text(&self, column: impl Into<Option<usize>>) -> Option<String> {
        self.text_in(column, self.header.cell_encoding)
    }

    /// The cell's value as tidy text, read in `encoding` if it is not UTF-8.
    pub fn text_in(&self, column: impl Into<Option<usize>>, encoding: &'static Encoding) -> Option<String> {
        let text = cell::tidy(&cell::decode(self.value(column)?, encoding));
        // Exports put an apostrophe before what a spreadsheet would take for a formula.
        let text = match text.strip_prefix('\'') {
            Some(formula) if formula.starts_with(['=', '+', '-', '@']) => formula.to_owned(),
            _ => text,
        };
        Some(text).filter(|text| !cell::is_missing(text.as_bytes()))
    }

    /// The text of a station's id or name, or a day's.
    pub fn label(&self, column: Option<usize>) -> Result<Option<String>> {
        match (column, self.text(column)) {
            (Some(column), Some(text)) if text.len() > limits::NAME_BYTES => {
                Err(self.fault(column, format!("is longer than {} bytes", limits::NAME_BYTES)))
            }
            (_, text) => Ok(text),
        }
    }

    pub fn quantity(&self, column: impl Into<Option<usize>>) -> Option<f64> {
        cell::quantity(self.value(column)?, self.header.delimiter != b',')
    }

    /// A number of trips, bikes or docks, if the cell has a value.
    pub fn count(&self, column: impl Into<Option<usize>>) -> Result<Option<u32>> {
        let Some(column) = column.into().filter(|&column| self.value(column).is_some()) else {
            return Ok(None);
        };
        match self.quantity(column) {
            Some(count) if count.fract() == 0.0 && (0.0..=limits::COUNT.into()).contains(&count) => {
                Ok(Some(count as u32))
            }
            _ => Err(self.fault(
                column,
                format!("is not a whole number from 0 to {}, in plain digits", limits::COUNT),
            )),
        }
    }

    pub fn required_count(&self, column: usize) -> Result<u32> {
        self.count(column)?.ok_or_else(|| self.fault(column, "is not a count; write 0, or leave the row out"))
    }

    /// An error that names this line, the column and its value. `problem` continues the sentence.
    #[cold]
    pub fn fault(&self, column: usize, problem: impl Display) -> FileError {
        let value: String =
            cell::decode(self.raw(column), self.header.cell_encoding).chars().take(60).collect();
        let name = self.header.names.get(column).map_or("", String::as_str);
        invalid(format!("{}, column {name:?}: {value:?} {problem}", self.header.locate(self.line)))
    }

    /// Runs `read` if the row has the header's shape. False for a repeat of the header, as joining files
    /// leaves.
    #[inline]
    pub(super) fn read_with(&self, read: &mut impl FnMut(&Row) -> Result<()>) -> Result<bool> {
        if self.bytes > limits::LINE_BYTES {
            return Err(line_too_long(self.line));
        }
        let names = &self.header.names;
        // The second column, as the first may start with the byte-order mark of a joined file.
        let probe = usize::from(names.len() > 1);
        let is_name = |(name, cell): (&String, &&[u8])| name.as_bytes() == *cell;
        if self.cells.len() == names.len() && names.iter().zip(self.cells).skip(probe).all(is_name) {
            let first = text::fold(&cell::decode(self.raw(0), self.header.name_encoding));
            if first == self.header.keys[0] {
                return Ok(false);
            }
        }
        if self.cells.len() != names.len() && !self.header.ragged {
            self.check_width()?;
        }
        read(self).map(|()| true)
    }

    /// With a cell too many or too few, the others may be under the wrong names.
    fn check_width(&self) -> Result<()> {
        let (names, cells) = (&self.header.names, self.cells);
        let shared = names.len().min(cells.len());
        let nothing_lost = names[shared..].iter().all(String::is_empty)
            && (shared == limits::COLUMNS || cells[shared..].iter().all(|cell| cell.is_empty()));
        if nothing_lost {
            return Ok(());
        }
        let fix = match cells.len() > names.len() {
            true => "put quotes around values that hold the separator",
            false => "it may be cut off, or not be a row of data",
        };
        let (place, found, expected) = (self.header.locate(self.line), cells.len(), names.len());
        let start = self.text(0).unwrap_or_default();
        Err(invalid(format!("{place} (\"{start:.40}\") has {found} cells, and the header {expected}; {fix}")))
    }
}

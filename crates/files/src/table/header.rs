//! Finds the header among a file's first lines.

use dockcast_domain::{notes::cap, text};
use encoding_rs::{EUC_KR, Encoding, WINDOWS_1252};

use super::{
    cell, encoding,
    source::Origin,
    split::{Chunks, Lines},
};
use crate::limits;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// Rows of titles and export details that may stand above a header.
const ROWS_ABOVE: usize = 30;

#[derive(Clone)]
pub struct Header {
    /// The columns' names as written.
    pub names: Vec<String>,
    /// The same, folded for comparison.
    pub keys: Vec<String>,
    /// Whether rows may have any number of cells.
    pub ragged: bool,
    /// Values that describe the whole table, by folded name.
    details: Vec<(String, String)>,
    pub(super) file: String,
    /// What a position in this file is called: a line or a row.
    pub(super) unit: &'static str,
    pub(super) delimiter: u8,
    /// The encoding in which the columns' names were understood, where they are not UTF-8. It is no guess,
    /// and does not depend on the rows.
    pub name_encoding: &'static Encoding,
    /// The encoding of the rows' cells that are not UTF-8.
    pub cell_encoding: &'static Encoding,
}

impl Header {
    /// The column with the first of these folded names that is present.
    pub fn find(&self, keys: &[&str]) -> Option<usize> {
        keys.iter().find_map(|wanted| self.keys.iter().position(|key| key == wanted))
    }

    /// Like [`Self::find`], with the reason for a refusal that calls the column `name`.
    pub fn require(&self, name: &str, keys: &[&str]) -> Result<usize, String> {
        let column = self.find(keys).ok_or_else(|| format!("there is no {name} column"))?;
        if self.keys[column + 1..].contains(&self.keys[column]) {
            return Err(format!("there are two {:?} columns", self.names[column]));
        }
        Ok(column)
    }

    /// A member beside a JSON document's rows, or a named value above a header.
    pub fn detail(&self, key: &str) -> Option<&str> {
        self.details.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The path of its table within the upload; empty for the upload itself.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// Names a line for a message.
    pub fn locate(&self, line: u64) -> String {
        format!("{} {} {line}", self.file, self.unit).trim_start().to_owned()
    }

    /// This header with other columns.
    pub fn with_names(&self, cells: &[&[u8]]) -> Self {
        let text = |cell: &&[u8]| cell::tidy(&cell::decode(cell, self.name_encoding));
        let names: Vec<_> = cells.iter().take(limits::COLUMNS).map(text).collect();
        Self { keys: names.iter().map(|name| text::fold(name)).collect(), names, ..self.clone() }
    }

    fn explain(&self, reason: &str, line: u64) -> String {
        let named = self.names.iter().filter(|name| !name.is_empty());
        let mut names: Vec<_> = named.map(|name| format!("{name:.40}")).collect();
        cap(&mut names, 20);
        let place = if self.unit == "line" { format!(" (line {line})") } else { String::new() };
        format!("{reason}. The header{place} has: {}", names.join(", "))
    }
}

/// The first row that `recognise` accepts, after which `chunks` then starts; or why the likeliest failed.
pub(super) fn find<Layout>(
    chunks: &mut Chunks,
    file: &str,
    origin: Origin,
    recognise: impl Fn(&Header) -> Result<Layout, String>,
) -> Result<(Header, Layout), String> {
    let (is_text, is_json) = (matches!(origin, Origin::Delimited), matches!(origin, Origin::Json(_)));
    let mut blank = Header {
        names: Vec::new(),
        keys: Vec::new(),
        ragged: !is_text,
        details: if let Origin::Json(details) = origin { details } else { Vec::new() },
        file: file.to_owned(),
        unit: if is_text { "line" } else { "row" },
        delimiter: b',',
        name_encoding: WINDOWS_1252,
        cell_encoding: encoding::guess(chunks.whole_lines()),
    };
    let (mut offset, mut line, mut tried) = (0, 1, 0);
    let mut above: Option<Header> = None;
    let mut likeliest = (0, "the file is empty".to_owned());
    while let Some((delimiter, cells, lines)) = widest_row(&chunks.head()[offset..])
        && tried < if is_json { 1 } else { ROWS_ABOVE }
    {
        let (header_line, width) = (line, cells.iter().filter(|cell| !cell.is_empty()).count());
        (offset, line) = (offset + lines.offset, line + lines.breaks);
        if width == 0 {
            continue;
        }
        tried += 1;
        let mut header = Header { delimiter, ..blank.with_names(&cells) };
        let mut layout = recognise(&header);
        // Known names in Korean settle the encoding. Which columns a file has decides its trips' fingerprints, so
        // the guess comes last: it serves names that an option gives, and the message of a refusal.
        for encoding in [EUC_KR, blank.cell_encoding] {
            if layout.is_err() && cells.iter().any(|cell| str::from_utf8(cell).is_err()) {
                header =
                    Header { name_encoding: encoding, cell_encoding: encoding, ..header }.with_names(&cells);
                layout = recognise(&header);
            }
        }
        let has_values = !is_json && header.names.iter().any(|name| is_value(name));
        match layout {
            Ok(layout) if !has_values => {
                chunks.skip(offset, if is_json { 1 } else { line });
                return Ok((header, layout));
            }
            Err(reason) if likeliest.0 == 0 || (width > likeliest.0 && !has_values) => {
                likeliest = (width, header.explain(&reason, header_line));
            }
            _ => {}
        }
        if let Some(above) = above.filter(|_| has_values) {
            blank.details.extend(above.keys.into_iter().zip(header.names.clone()));
        }
        above = (!has_values).then_some(header);
    }
    // JSON without rows has no columns either, and only the members beside them can tell what it is.
    match (is_json && tried == 0).then(|| recognise(&blank)) {
        Some(Ok(layout)) => Ok((blank, layout)),
        _ => Err(likeliest.1),
    }
}

/// The first row of `text`, split at the delimiter that gives the most cells.
fn widest_row(text: &[u8]) -> Option<(u8, Vec<&[u8]>, Lines<'_>)> {
    let split = |delimiter| {
        let (mut lines, mut cells) = (Lines::new(text, delimiter), Vec::new());
        lines.next(&mut cells).map(|_| (delimiter, cells, lines))
    };
    DELIMITERS.into_iter().rev().filter_map(split).max_by_key(|(_, cells, _)| cells.len())
}

/// A number or a date, which no column is called.
fn is_value(text: &str) -> bool {
    text.len() > 3 && text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.,/: TZ".contains(&byte))
}

//! Rewrites JSON as CSV, a line for each row, without holding the document in memory.
//!
//! Rows are the objects of an array, of an array inside a wrapping object, or of JSON Lines. Open-Meteo's
//! `hourly` object, with an array for each column, is turned on its side.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fmt,
    io::{self, BufReader, BufWriter, Cursor, Read, Seek, Write},
    sync::atomic::{AtomicU64, Ordering},
};

use dockcast_domain::text;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, Value, value::RawValue};
use tempfile::SpooledTempFile;

use super::{
    sheet::write_cell,
    source::{Origin, Stream},
    split::{CHUNK_BYTES, spool},
};
use crate::{
    error::{FileError, Result, invalid},
    limits,
};

/// The members under which a wrapping object keeps its rows.
const WRAPPERS: [&str; 11] = [
    "records", "data", "stations", "rows", "items", "results", "trips", "weather", "hours", "days",
    "calendar",
];
/// The most that is read without finishing a row, which bounds memory.
const VALUE_BYTES: u64 = 16 << 20;

pub fn rewrite<'a>(mut stream: Stream) -> Result<(Stream<'a>, Origin)> {
    let unfinished = AtomicU64::new(0);
    let mut rows = Rows::new(&unfinished);
    let mut head = Vec::new();
    let parsed = if stream.by_ref().take(4 * CHUNK_BYTES as u64).read_to_end(&mut head)? < 4 * CHUNK_BYTES {
        rows.read(Deserializer::from_slice(&head))
    } else {
        let stream = Bounded { inner: head.as_slice().chain(stream), unfinished: &unfinished };
        rows.read(Deserializer::from_reader(BufReader::new(stream)))
    };
    match (rows.failure.take(), parsed) {
        (Some(failure), _) => Err(failure),
        (None, Err(error)) if error.is_io() => Err(io::Error::from(error).into()),
        (None, Err(error)) => Err(invalid(format!("the JSON cannot be read: {error}"))),
        (None, Ok(())) => rows.finish(),
    }
}

struct Rows<'a> {
    columns: Vec<String>,
    /// The current object's values, by column.
    cells: Vec<String>,
    details: Vec<(String, String)>,
    text: BufWriter<SpooledTempFile>,
    count: u64,
    unfinished: &'a AtomicU64,
    /// An error of ours, which serde's own type cannot carry.
    failure: Option<FileError>,
}

impl<'a> Rows<'a> {
    fn new(unfinished: &'a AtomicU64) -> Self {
        let (columns, cells, details) = Default::default();
        Self { columns, cells, details, text: BufWriter::new(spool()), count: 0, unfinished, failure: None }
    }

    fn read<'de>(
        &mut self,
        mut json: Deserializer<impl serde_json::de::Read<'de>>,
    ) -> serde_json::Result<()> {
        // `end` fails, and consumes nothing, while another document follows.
        while json.end().is_err() {
            Node { rows: self, role: Role::Document }.deserialize(&mut json)?;
        }
        Ok(())
    }

    /// The column for a key. Rows mostly keep one order, so `likely` is tried first.
    fn column(&mut self, key: &str, likely: usize) -> Option<usize> {
        if self.columns.get(likely).is_some_and(|name| name == key) {
            return Some(likely);
        }
        self.columns.iter().position(|name| name == key).or_else(|| {
            (self.columns.len() < limits::COLUMNS && key.len() <= limits::NAME_BYTES).then(|| {
                self.columns.push(key.to_owned());
                self.cells.push(String::new());
                self.columns.len() - 1
            })
        })
    }

    fn set(&mut self, key: &str, value: &str) {
        if let Some(column) = self.column(key, 0) {
            value.clone_into(&mut self.cells[column]);
        }
    }

    fn end_row<E: de::Error>(&mut self) -> Result<(), E> {
        self.count += 1;
        self.unfinished.store(0, Ordering::Relaxed);
        let written = write_line(&mut self.text, &self.cells).map_err(FileError::Io);
        self.cells.iter_mut().for_each(String::clear);
        written.and_then(|()| limits::check_rows(self.count)).map_err(|failure| {
            self.failure = Some(failure);
            E::custom("stopped")
        })
    }

    fn finish<'s>(mut self) -> Result<(Stream<'s>, Origin)> {
        let units = self.details.iter().find(|(key, _)| key == "hourlyunits");
        let units: BTreeMap<String, String> =
            units.and_then(|(_, units)| serde_json::from_str(units).ok()).unwrap_or_default();
        for column in self.columns.iter_mut().filter(|column| *column != "time") {
            if let Some(unit) = units.get(column) {
                *column = format!("{column} ({unit})");
            }
        }
        let mut header = Vec::new();
        write_line(&mut header, &self.columns)?;
        let mut text = self.text.into_inner().map_err(|error| FileError::Io(error.into_error()))?;
        text.rewind()?;
        Ok((Box::new(Cursor::new(header).chain(text)), Origin::Json(self.details)))
    }
}

fn write_line(writer: &mut impl Write, cells: &[String]) -> io::Result<()> {
    for cell in cells {
        write_cell(writer, cell)?;
        writer.write_all(b",")?;
    }
    writer.write_all(b"\n")
}

/// A value as a cell. Numbers keep their digits, since ids are text.
fn cell_text(value: &RawValue) -> Cow<'_, str> {
    let json = value.get();
    match json.as_bytes().first() {
        Some(b'"') if !json.contains('\\') => json[1..json.len() - 1].into(),
        Some(b'"') => serde_json::from_str::<String>(json).unwrap_or_default().into(),
        Some(b'[' | b'{') if json.len() > 4096 => "".into(),
        // GBFS 3 gives a name in several languages, and MongoDB wraps its dates.
        Some(b'[' | b'{') => {
            let value: Value = serde_json::from_str(json).unwrap_or_default();
            let text = value.pointer("/0/text").or_else(|| value.get("$date")).and_then(Value::as_str);
            text.map_or(json.into(), |text| text.to_owned().into())
        }
        _ if json == "null" => "".into(),
        _ => json.into(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// An array of rows, a wrapper, or one row.
    Document,
    /// An array of rows, a further wrapper, or a plain value.
    Wrapped,
    Row,
}

struct Node<'r, 'a> {
    rows: &'r mut Rows<'a>,
    role: Role,
}

/// What a node turned out to be.
enum Found {
    Rows,
    Value(String),
}

impl<'de> DeserializeSeed<'de> for Node<'_, '_> {
    type Value = Found;

    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<Found, D::Error> {
        if self.role == Role::Row { json.deserialize_map(self) } else { json.deserialize_any(self) }
    }
}

impl<'de> Visitor<'de> for Node<'_, '_> {
    type Value = Found;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object for each row")
    }

    fn visit_str<E>(self, text: &str) -> Result<Found, E> {
        Ok(Found::Value(text.to_owned()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Found, E> {
        Ok(Found::Value(number.to_string()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Found, A::Error> {
        while array.next_element_seed(Node { rows: self.rows, role: Role::Row })?.is_some() {}
        Ok(Found::Rows)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Found, A::Error> {
        let rows = self.rows;
        if self.role == Role::Row {
            let mut likely = 0;
            while let Some(key) = object.next_key::<String>()? {
                let Some(column) = rows.column(&key, likely) else {
                    object.next_value::<IgnoredAny>()?;
                    continue;
                };
                let value: Box<RawValue> = object.next_value()?;
                cell_text(&value).as_ref().clone_into(&mut rows.cells[column]);
                likely = column + 1;
            }
            return rows.end_row().map(|()| Found::Rows);
        }
        let (mut members, mut has_rows) = (Vec::new(), false);
        while let Some(key) = object.next_key::<String>()? {
            let found = if WRAPPERS.iter().any(|wrapper| key.eq_ignore_ascii_case(wrapper)) {
                object.next_value_seed(Node { rows, role: Role::Wrapped })?
            } else if key == "hourly" {
                transpose(rows, object.next_value()?)?
            } else {
                Found::Value(cell_text(&object.next_value::<Box<RawValue>>()?).into_owned())
            };
            match found {
                Found::Rows => has_rows = true,
                Found::Value(value) if members.len() < limits::COLUMNS => members.push((key, value)),
                Found::Value(_) => {}
            }
        }
        if has_rows {
            rows.details = members.into_iter().map(|(key, value)| (text::fold(&key), value)).collect();
        } else if self.role == Role::Document {
            members.iter().for_each(|(key, value)| rows.set(key, value));
            rows.end_row()?;
        } else {
            return Ok(Found::Value(String::new()));
        }
        Ok(Found::Rows)
    }
}

fn transpose<E: de::Error>(
    rows: &mut Rows,
    columns: BTreeMap<String, Vec<Box<RawValue>>>,
) -> Result<Found, E> {
    let length = columns.values().next().map_or(0, Vec::len);
    if let Some((name, _)) = columns.iter().find(|(_, values)| values.len() != length) {
        return Err(E::custom(format!("hourly.{name} differs in length from the other arrays")));
    }
    for index in 0..length {
        columns.iter().for_each(|(name, values)| rows.set(name, &cell_text(&values[index])));
        rows.end_row()?;
    }
    Ok(Found::Rows)
}

struct Bounded<'a, R> {
    inner: R,
    unfinished: &'a AtomicU64,
}

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        if self.unfinished.fetch_add(read as u64, Ordering::Relaxed) > VALUE_BYTES {
            let refusal = limits::exceeded(format!("a JSON value is longer than {VALUE_BYTES} bytes"));
            return Err(io::Error::other(refusal));
        }
        Ok(read)
    }
}

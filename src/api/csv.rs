//! CSV answers.

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use csv::{ByteRecord, Writer, WriterBuilder};
use futures_util::{Stream, StreamExt, stream};

use crate::error::Result;

/// Writes rows into memory. Users' text stays text in a spreadsheet.
pub struct CsvWriter {
    rows: Writer<Vec<u8>>,
    row: ByteRecord,
}

impl Default for CsvWriter {
    fn default() -> Self {
        // The comment mark is only a way to have text with a semicolon quoted, since many spreadsheets split there.
        let rows = WriterBuilder::new().comment(Some(b';')).flexible(true).from_writer(Vec::new());
        Self { rows, row: ByteRecord::new() }
    }
}

impl CsvWriter {
    /// A field that dockcast wrote itself, such as a number or a time.
    pub fn field(&mut self, field: &str) {
        self.row.push_field(field.as_bytes());
    }

    pub fn flag(&mut self, is_set: bool) {
        self.field(if is_set { "true" } else { "false" });
    }

    /// A field of users' text. An apostrophe keeps a spreadsheet from running it as a formula.
    pub fn text(&mut self, text: &str) {
        let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
        if is_formula { self.field(&format!("'{text}")) } else { self.field(text) }
    }

    pub fn end_row(&mut self) {
        self.rows.write_byte_record(&self.row).expect("memory takes rows of any length");
        self.row.clear();
    }

    /// A whole row of text.
    pub fn row(&mut self, fields: impl IntoIterator<Item: AsRef<str>>) {
        fields.into_iter().for_each(|field| self.text(field.as_ref()));
        self.end_row();
    }

    pub fn finish(self) -> Vec<u8> {
        self.rows.into_inner().expect("memory takes rows of any length")
    }
}

/// A table that is too large to hold. Each item of `rows` is some whole rows.
pub fn streamed(columns: &[&str], rows: impl Stream<Item = Result<Vec<u8>>> + Send + 'static) -> Response {
    let mut header = CsvWriter::default();
    header.row(columns);
    response(Body::from_stream(stream::iter([Ok(header.finish())]).chain(rows)))
}

pub fn response(body: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], body.into()).into_response()
}

//! Cuts delimited text into chunks of whole rows, and rows into cells.
//!
//! The csv crate copies every byte, at a third of the speed that a month of trips needs, and does not see
//! a quote that follows a space.

use std::{
    io::{self, Cursor, Read, Seek, Write},
    mem,
    ops::ControlFlow,
};

use memchr::{memchr, memchr_iter, memrchr2};

use super::source::Stream;
use crate::{
    error::{FileError, Result},
    limits::{self, LINE_BYTES},
};

/// Small enough to stay in a core's cache between unpacking and parsing.
pub const CHUNK_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Chunk {
    pub bytes: Vec<u8>,
    pub first_line: u64,
}

pub struct Chunks<'a> {
    stream: Stream<'a>,
    /// Read from the stream, and not yet handed out.
    ahead: Vec<u8>,
    next_line: u64,
    small: bool,
}

impl<'a> Chunks<'a> {
    pub fn new(mut stream: Stream<'a>) -> Result<Self> {
        let mut ahead = Vec::with_capacity(CHUNK_BYTES);
        let small = stream.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut ahead)? < CHUNK_BYTES;
        Ok(Self { stream, ahead, next_line: 1, small })
    }

    /// Whether the whole text is one chunk.
    pub fn is_small(&self) -> bool {
        self.small
    }

    /// The start of the text.
    pub fn head(&self) -> &[u8] {
        &self.ahead
    }

    /// The start of the text, without a last line that may be cut off.
    pub fn whole_lines(&self) -> &[u8] {
        if self.small { &self.ahead } else { &self.ahead[..memrchr2(b'\n', b'\r', &self.ahead).unwrap_or(0)] }
    }

    /// Drops the first `bytes` of the head, and numbers the line after them.
    pub fn skip(&mut self, bytes: usize, next_line: u64) {
        self.ahead.drain(..bytes);
        self.next_line = next_line;
    }

    /// Fills `chunk` with the next rows; false at the end.
    pub fn next(&mut self, chunk: &mut Chunk) -> Result<bool> {
        let bytes = &mut chunk.bytes;
        let mut filled = self.ahead.len();
        bytes.resize(if self.small { filled } else { filled + CHUNK_BYTES }, 0);
        bytes[..filled].copy_from_slice(&self.ahead);
        self.ahead.clear();
        while filled < bytes.len() {
            match self.stream.read(&mut bytes[filled..])? {
                0 => break,
                read => filled += read,
            }
        }
        if !self.small && filled == bytes.len() {
            let end = last_row_end(bytes).filter(|end| filled - end <= CHUNK_BYTES);
            filled = end.ok_or_else(|| line_too_long(self.next_line + line_breaks(bytes)))?;
            self.ahead.extend_from_slice(&bytes[filled..]);
        }
        bytes.truncate(filled);
        chunk.first_line = self.next_line;
        self.next_line += line_breaks(bytes);
        // Empty lines are no rows, but take time too.
        limits::check_rows(self.next_line / 2)?;
        Ok(filled > 0)
    }

    /// Shows `look` chunks until it breaks, and then puts them back.
    pub fn preview(&mut self, mut look: impl FnMut(&Chunk) -> ControlFlow<()>) -> Result<()> {
        if self.small {
            let chunk = Chunk { bytes: mem::take(&mut self.ahead), first_line: self.next_line };
            let _ = look(&chunk);
            self.ahead = chunk.bytes;
            return Ok(());
        }
        let (first_line, mut chunk, mut seen) = (self.next_line, Chunk::default(), spool());
        while self.next(&mut chunk)? {
            seen.write_all(&chunk.bytes)?;
            if look(&chunk).is_break() {
                break;
            }
        }
        seen.rewind()?;
        let rest = mem::replace(&mut self.stream, Box::new(io::empty()));
        self.stream = Box::new(seen.chain(Cursor::new(mem::take(&mut self.ahead))).chain(rest));
        self.next_line = first_line;
        Ok(())
    }
}

/// Scratch space that moves to disk as it grows.
pub fn spool() -> tempfile::SpooledTempFile {
    tempfile::spooled_tempfile(4 << 20)
}

pub fn line_too_long(line: u64) -> FileError {
    FileError::TooLarge(format!(
        "line {line} is longer than {LINE_BYTES} bytes; check that the file is a table"
    ))
}

fn line_breaks(text: &[u8]) -> u64 {
    match memchr_iter(b'\n', text).count() {
        0 => memchr_iter(b'\r', text).count() as u64,
        breaks => breaks as u64,
    }
}

/// The end of the last line that leaves no quote open or, after a stray quote, of the last line.
fn last_row_end(text: &[u8]) -> Option<usize> {
    let quotes = |text| memchr_iter(b'"', text).count();
    let line_end_before = |end: usize| memrchr2(b'\n', b'\r', &text[..end]).map(|at| at + 1);
    // A final carriage return may be half of a line break.
    let last = line_end_before(text.len() - usize::from(text.ends_with(b"\r")))?;
    let (mut end, mut open) = (last, quotes(&text[..last]) % 2);
    while open == 1 {
        match line_end_before(end - 1) {
            Some(earlier) if last - earlier < LINE_BYTES => {
                open ^= quotes(&text[earlier..end]) % 2;
                end = earlier;
            }
            _ => return Some(last),
        }
    }
    Some(end)
}

/// A bit for each of the first 64 bytes that is a delimiter, a quote or a line break. Cells are too short to
/// repay a search each, and this form compiles to vector instructions.
fn marks(text: &[u8], delimiter: u8) -> u64 {
    let block = text.first_chunk::<64>().copied().unwrap_or_else(|| {
        let mut padded = [b'\n'; 64];
        padded[..text.len()].copy_from_slice(text);
        padded
    });
    let flags =
        block.map(|byte| u8::from((byte == delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r')));
    let pack = |word: &[u8; 8]| (u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    u64::from_le_bytes(std::array::from_fn(|word| pack(&flags.as_chunks().0[word])))
}

pub struct Lines<'a> {
    text: &'a [u8],
    delimiter: u8,
    /// The [`marks`] of the text from `marked` on.
    marks: u64,
    marked: usize,
    /// Bytes consumed so far.
    pub offset: usize,
    /// Line breaks passed so far.
    pub breaks: u64,
}

pub struct Line {
    pub index: u64,
    pub bytes: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8], delimiter: u8) -> Self {
        Self { text, delimiter, marks: marks(text, delimiter), marked: 0, offset: 0, breaks: 0 }
    }

    /// Splits the next row into trimmed cells. Quotes around a cell are dropped; doubled ones stay.
    pub fn next(&mut self, cells: &mut Vec<&'a [u8]>) -> Option<Line> {
        let row = self.text.get(self.offset..).filter(|rest| !rest.is_empty())?;
        let (index, mut rest) = (self.breaks, row);
        cells.clear();
        loop {
            while let [b' ', after @ ..] = rest {
                rest = after;
            }
            let (cell, after) = match self.quoted(rest) {
                Some(quoted) => quoted,
                None => rest.split_at(self.find_or_line_end(self.delimiter, rest)),
            };
            cells.push(cell.trim_ascii());
            match after {
                [first, after @ ..] if *first == self.delimiter => rest = after,
                [b'\r', b'\n', after @ ..] | [_, after @ ..] | after @ [] => {
                    let bytes = row.len() - after.len();
                    self.offset += bytes;
                    self.breaks += 1;
                    return Some(Line { index, bytes });
                }
            }
        }
    }

    /// The first `byte` or line break in `rest`, which ends the text; or its length.
    #[inline]
    fn find_or_line_end(&mut self, byte: u8, rest: &[u8]) -> usize {
        let start = self.text.len() - rest.len();
        let mut at = start;
        while at < self.text.len() {
            if at.wrapping_sub(self.marked) >= 64 {
                (self.marks, self.marked) = (marks(&self.text[at..], self.delimiter), at);
            }
            let ahead = self.marks >> (at - self.marked);
            if ahead == 0 {
                at = self.marked + 64;
                continue;
            }
            at += ahead.trailing_zeros() as usize;
            if self.text.get(at).is_none_or(|&found| found == byte || found == b'\n' || found == b'\r') {
                return at - start;
            }
            at += 1;
        }
        rest.len()
    }

    /// A quoted cell and what follows it, unless its quotes do not enclose the whole cell.
    #[inline]
    fn quoted(&mut self, text: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let text = text.strip_prefix(b"\"")?;
        let mut end = self.find_or_line_end(b'"', text);
        let may_span_lines = *text.get(end)? != b'"' || text.get(end + 1) == Some(&b'"');
        if may_span_lines {
            end += memchr(b'"', &text[end..])?;
            while text.get(end + 1) == Some(&b'"') {
                end += 2 + memchr(b'"', &text[end + 2..])?;
            }
        }
        let mut after = &text[end + 1..];
        while let [b' ', rest @ ..] = after {
            after = rest;
        }
        if after.first().is_some_and(|&next| next != self.delimiter && next != b'\n' && next != b'\r') {
            return None;
        }
        if may_span_lines {
            self.breaks += line_breaks(&text[..end]);
        }
        Some((&text[..end], after))
    }
}

//! Finds the tables inside archives, workbooks and encodings.

use std::{
    io::{self, BufReader, Cursor, Read, Seek},
    sync::atomic::{AtomicU64, Ordering},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use zip::{ZipArchive, result::ZipError};

use super::{
    json, sheet,
    source::{Origin, Stream, Text},
    split::spool,
};
use crate::{
    Upload,
    error::{FileError, Result, damaged, invalid},
    limits,
};

const ZIP: &[u8] = b"PK\x03\x04";
const GZIP: &[u8] = b"\x1f\x8b";
/// Kinds that are not read, by the offset and bytes that tell them.
const UNREAD_KINDS: [(usize, &[u8], &str); 10] = [
    (0, b"\xd0\xcf\x11\xe0", "an old (.xls) or password-protected workbook"),
    (0, b"PAR1", "a Parquet file"),
    (0, b"%PDF", "a PDF"),
    (0, b"7z\xbc\xaf", "a 7z archive"),
    (0, b"Rar!", "a RAR archive"),
    (0, b"\xfd7zXZ", "an xz archive"),
    (0, b"\x28\xb5\x2f\xfd", "a Zstandard archive"),
    (0, b"PK\x05\x06", "an empty archive"),
    (4, b"1AY&SY", "a bzip2 archive"),
    (257, b"ustar", "a tar archive"),
];

pub type TextVisitor<'a> = dyn FnMut(Text) -> Result<()> + 'a;

/// Visits each file that may be a table, and returns the others with the reason.
pub fn each_text(upload: &Upload, visit: &mut TextVisitor) -> Result<Vec<String>> {
    match upload {
        Upload::Memory(bytes) => unpack(Cursor::new(bytes), visit),
        Upload::Spooled(file) => unpack(file.reopen().map_err(FileError::Io)?, visit),
    }
}

pub fn unpack(mut file: impl Read + Seek + Send, visit: &mut TextVisitor) -> Result<Vec<String>> {
    let size = file.seek(io::SeekFrom::End(0))?;
    if size > limits::UPLOAD_BYTES {
        return Err(limits::exceeded(format!("the upload is larger than {} bytes", limits::UPLOAD_BYTES)));
    }
    let most = (size * limits::UNPACKED_RATIO).clamp(limits::SMALL_BYTES, limits::UNPACKED_BYTES);
    let budget = Budget { most, used: AtomicU64::new(0) };
    let mut walk = Walk { visit, budget: &budget, files: 0, skipped: Vec::new() };
    file.rewind()?;
    let is_zip = read_head(&mut file)?.starts_with(ZIP);
    file.rewind()?;
    if is_zip {
        walk.archive("", &mut file, 1)?;
    } else {
        walk.stream("", Box::new(file), 0)?;
    }
    Ok(walk.skipped)
}

trait Seekable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Seekable for T {}

struct Walk<'a, 'v> {
    visit: &'a mut TextVisitor<'v>,
    budget: &'a Budget,
    files: usize,
    skipped: Vec<String>,
}

impl Walk<'_, '_> {
    fn stream(&mut self, name: &str, mut stream: Stream, depth: usize) -> Result<()> {
        if depth > limits::NESTING {
            return Err(limits::exceeded(format!("archives are nested more than {} deep", limits::NESTING)));
        }
        let head = read_head(&mut stream)?;
        let mut stream = head.as_slice().chain(stream);
        let has = |at: usize, mark| head.get(at..).is_some_and(|rest| rest.starts_with(mark));
        if let Some((.., kind)) = UNREAD_KINDS.iter().find(|&&(at, mark, _)| has(at, mark)) {
            self.skip(name, &format!("this is {kind}; send CSV, JSON or xlsx, plain or in a zip or gzip"));
            Ok(())
        } else if has(0, GZIP) {
            self.stream(name, Box::new(self.budget.meter(MultiGzDecoder::new(stream))), depth + 1)
        } else if has(0, ZIP) {
            let mut file = spool();
            io::copy(&mut stream, &mut file)?;
            self.archive(name, &mut file, depth + 1)
        } else {
            self.text(name, &head, Box::new(stream))
        }
    }

    fn text(&mut self, name: &str, head: &[u8], mut stream: Stream) -> Result<()> {
        if encoding_rs::Encoding::for_bom(head).is_some() {
            stream =
                Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream));
        }
        // Looking past a comment or a code fence lets the JSON parser be the one to object to it.
        let lines = head
            .split(|&byte| byte == b'\n')
            .skip_while(|line| line.starts_with(b"//") || line.starts_with(b"```"));
        let mut marks = lines.flatten().filter(|byte| byte.is_ascii_graphic());
        let is_json = matches!(
            (marks.next(), marks.next()),
            (Some(b'{'), Some(b'"' | b'}' | b'\'')) | (Some(b'['), Some(b'{' | b']'))
        );
        let (stream, origin) = if is_json { json::rewrite(stream)? } else { (stream, Origin::Delimited) };
        (self.visit)(Text { name: name.to_owned(), stream, origin })
    }

    fn archive(&mut self, name: &str, file: &mut dyn Seekable, depth: usize) -> Result<()> {
        let mut archive = ZipArchive::new(BufReader::with_capacity(64 << 10, file)).map_err(zip_error)?;
        self.files += archive.len();
        if self.files > limits::FILES {
            return Err(limits::exceeded(format!("the upload holds more than {} files", limits::FILES)));
        }
        self.budget
            .check(archive.decompressed_size().map_or(0, |size| size.try_into().unwrap_or(u64::MAX)))?;
        let is_workbook = archive.index_for_name("xl/workbook.xml").is_some();
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(zip_error)?;
            let path = within(name, &String::from_utf8_lossy(member.name_raw()));
            if is_workbook {
                self.measure_workbook_part(&path, member)?;
            } else if is_junk(&path) {
                self.skip(&path, "not data");
            } else if !member.is_dir() {
                self.stream(&path, Box::new(self.budget.meter(member)), depth)?;
            }
        }
        if is_workbook {
            sheet::each_sheet(archive.into_inner(), &mut |sheet, stream| {
                (self.visit)(Text { name: within(name, sheet), stream, origin: Origin::Sheet })
            })?;
        }
        Ok(())
    }

    /// The workbook reader trusts the sizes that a zip declares, and holds all but the sheets in memory.
    fn measure_workbook_part(&self, path: &str, part: impl Read) -> Result<()> {
        let most =
            if path.contains("xl/worksheets/") { 8 * limits::SMALL_BYTES } else { limits::SMALL_BYTES };
        if io::copy(&mut self.budget.meter(part).take(most), &mut io::sink())? == most {
            return Err(FileError::TooLarge(format!("{path} unpacks to over {most} bytes; send it as CSV")));
        }
        Ok(())
    }

    fn skip(&mut self, name: &str, reason: &str) {
        self.skipped.push(if name.is_empty() { reason.to_owned() } else { format!("{name}: {reason}") });
    }
}

fn read_head(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(512);
    stream.take(512).read_to_end(&mut head)?;
    Ok(head)
}

fn within(archive: &str, member: &str) -> String {
    let member = format!("{:.200}", member.replace(char::is_control, " "));
    if archive.is_empty() { member } else { format!("{archive}/{member}") }
}

/// What macOS and Office leave beside the data.
fn is_junk(path: &str) -> bool {
    let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
    !file.is_empty() && (path.contains("__MACOSX") || file.starts_with('.') || file.starts_with("~$"))
}

fn zip_error(error: ZipError) -> FileError {
    match error {
        ZipError::Io(error) if error.kind() != io::ErrorKind::InvalidInput => error.into(),
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => invalid(format!(
            "the zip cannot be opened ({error}); zip it again, plainly and without a password"
        )),
        error => damaged(error),
    }
}

/// The bytes that an upload may unpack to.
struct Budget {
    most: u64,
    used: AtomicU64,
}

impl Budget {
    fn check(&self, bytes: u64) -> Result<()> {
        if bytes > self.most {
            return Err(limits::exceeded(format!("the upload unpacks to more than {} bytes", self.most)));
        }
        Ok(())
    }

    fn meter<R: Read>(&self, inner: R) -> Metered<'_, R> {
        Metered { inner, budget: self }
    }
}

struct Metered<'a, R> {
    inner: R,
    budget: &'a Budget,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        let used = self.budget.used.fetch_add(read as u64, Ordering::Relaxed) + read as u64;
        self.budget.check(used).map_err(io::Error::other)?;
        Ok(read)
    }
}

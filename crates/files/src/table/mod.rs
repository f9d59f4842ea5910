//! One reader for every kind of table. Archives are unpacked, and sheets and JSON are rewritten as
//! delimited text, so that all rows take one path.

mod encoding;
mod header;
mod json;
mod row;
mod sheet;
mod split;
mod unpack;

use std::{
    io::Read,
    ops::ControlFlow,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use dockcast_domain::notes::{LISTED, cap};
pub use header::Header;
use parking_lot::Mutex;
pub use row::Row;
use split::{Chunk, Chunks, Lines};

use super::{FileError, ReadReport, Result, Upload, invalid, limits};

type Stream<'a> = Box<dyn Read + Send + 'a>;

/// Delimited text, with what is known of where it came from.
struct Text<'a> {
    /// Its path within the upload; empty for the upload itself.
    name: String,
    stream: Stream<'a>,
    origin: Origin,
}

enum Origin {
    Delimited,
    Sheet,
    /// With the document's members beside its rows, by folded name.
    Json(Vec<(String, String)>),
}

/// The rows under one header.
pub struct Table<'a> {
    pub header: Header,
    pub report: &'a mut ReadReport,
    chunks: Chunks<'a>,
}

/// Calls `read` on each table whose header `recognise` accepts. The other files of an archive are
/// reported as skipped, and an upload without any such table is refused with the reason.
pub fn read_tables<Layout>(
    upload: &Upload,
    recognise: impl Fn(&Header) -> Result<Layout, String>,
    mut read: impl FnMut(Layout, Table) -> Result<()>,
) -> Result<ReadReport> {
    let mut report = ReadReport::default();
    let (mut tables, mut refusals) = (0, Vec::new());
    let junk = unpack::each_text(upload, &mut |Text { name, stream, origin }| {
        let mut chunks = Chunks::new(stream)?;
        match header::find(&mut chunks, &name, origin, &recognise) {
            Ok((header, layout)) => {
                tables += 1;
                report.files.extend((!name.is_empty()).then_some(name));
                read(layout, Table { header, report: &mut report, chunks })?;
            }
            Err(reason) if name.is_empty() => refusals.push(reason),
            Err(reason) => refusals.push(format!("{name}: {reason}")),
        }
        Ok(())
    })?;
    report.skipped = refusals.into_iter().chain(junk).collect();
    if tables == 0 {
        cap(&mut report.skipped, 3);
        let reasons = report.skipped.join("; ");
        return Err(invalid(if reasons.is_empty() { "the archive is empty".into() } else { reasons }));
    }
    cap(&mut report.files, 5 * LISTED);
    cap(&mut report.skipped, 5 * LISTED);
    Ok(report)
}

/// What `recognise` makes of each table in a file, without reading the rows.
pub fn recognised_headers<Layout>(
    file: std::fs::File,
    recognise: impl Fn(&Header) -> Result<Layout, String>,
) -> Result<Vec<Layout>> {
    let mut layouts = Vec::new();
    unpack::unpack(file, &mut |Text { name, stream, origin }| {
        let found = header::find(&mut Chunks::new(stream)?, &name, origin, &recognise);
        layouts.extend(found.ok().map(|(_, layout)| layout));
        Ok(())
    })?;
    Ok(layouts)
}

/// Refuses an upload that has a header and nothing under it.
pub fn require_rows(report: &ReadReport) -> Result<()> {
    if report.rows == 0 { Err(invalid("the file has a header but no rows")) } else { Ok(()) }
}

/// Rows seen, and the first few unreadable ones by line.
#[derive(Default)]
struct Tally {
    rows: u64,
    unreadable: u64,
    sample: Vec<(u64, String)>,
}

impl Table<'_> {
    /// Shows `look` the first rows, until it breaks. They are read again afterwards.
    pub fn preview(&mut self, mut look: impl FnMut(&Row) -> ControlFlow<()>) -> Result<()> {
        let header = &self.header;
        self.chunks.preview(|chunk| each_row(header, chunk, &mut look))
    }

    /// Reads the rows in order. The first that is unreadable refuses the upload.
    pub fn read_all(&mut self, mut read: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut chunk = Chunk::default();
        while self.chunks.next(&mut chunk)? {
            let flow = each_row(&self.header, &chunk, |row| match row.read_with(&mut read) {
                Ok(is_data) => {
                    self.report.rows += u64::from(is_data);
                    ControlFlow::Continue(())
                }
                Err(error) => ControlFlow::Break(error),
            });
            if let ControlFlow::Break(error) = flow {
                return Err(error);
            }
            limits::check_rows(self.report.rows)?;
        }
        Ok(())
    }

    /// Reads the rows in any order, on a thread for each of `states`, and reports the unreadable ones.
    /// The threads take turns at unpacking, so one large file keeps them all busy.
    pub fn read_most<State: Send>(
        &mut self,
        states: &mut [State],
        read: impl Fn(&mut State, &Row) -> Result<()> + Sync,
    ) -> Result<()> {
        let threads = if self.chunks.is_small() { 1 } else { states.len() };
        let (header, earlier_rows) = (&self.header, self.report.rows);
        let (chunks, total) = (Mutex::new(&mut self.chunks), Mutex::new(Tally::default()));
        let stop = AtomicBool::new(false);
        let work = |state: &mut State| -> Result<()> {
            let mut chunk = Chunk::default();
            while !stop.load(Ordering::Relaxed) && chunks.lock().next(&mut chunk)? {
                let tally = Tally::of(header, &chunk, |row| read(state, row))?;
                let mut total = total.lock();
                total.add(tally);
                limits::check_rows(earlier_rows + total.rows)?;
                if total.is_hopeless() {
                    return Err(too_many_unreadable(total.unreadable, total.rows, &total.sample[0].1));
                }
            }
            Ok(())
        };
        let work = |state| work(state).inspect_err(|_| stop.store(true, Ordering::Relaxed));
        thread::scope(|scope| {
            let mut states = states.iter_mut().take(threads);
            let own = states.next();
            let others: Vec<_> = states.map(|state| scope.spawn(|| work(state))).collect();
            let joined = |other: thread::ScopedJoinHandle<_>| {
                other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            own.map(work).into_iter().chain(others.into_iter().map(joined)).collect::<Result<()>>()
        })?;
        let total = total.into_inner();
        self.report.rows += total.rows;
        self.report.unreadable += total.unreadable;
        self.report.unreadable_sample.extend(total.sample.into_iter().map(|(_, message)| message));
        self.report.unreadable_sample.truncate(LISTED);
        Ok(())
    }
}

/// Refuses an upload with too large a share of unreadable rows.
pub fn require_readable(report: &ReadReport) -> Result<()> {
    match report.unreadable_sample.first() {
        Some(first) if report.unreadable * 100 > report.rows * limits::UNREADABLE_PERCENT => {
            Err(too_many_unreadable(report.unreadable, report.rows, first))
        }
        _ => Ok(()),
    }
}

fn too_many_unreadable(unreadable: u64, rows: u64, first: &str) -> FileError {
    let most = limits::UNREADABLE_PERCENT;
    invalid(format!(
        "{unreadable} of {rows} rows are unreadable, which is over {most}%; the first is {first}"
    ))
}

impl Tally {
    fn of(header: &Header, chunk: &Chunk, mut read: impl FnMut(&Row) -> Result<()>) -> Result<Self> {
        let mut tally = Self::default();
        let flow = each_row(header, chunk, |row| {
            match row.read_with(&mut read) {
                Ok(is_data) => tally.rows += u64::from(is_data),
                Err(FileError::Invalid(message)) => {
                    tally.rows += 1;
                    tally.unreadable += 1;
                    tally.sample.extend((tally.sample.len() < LISTED).then_some((row.line, message)));
                }
                Err(fatal) => return ControlFlow::Break(fatal),
            }
            ControlFlow::Continue(())
        });
        flow.break_value().map_or(Ok(tally), Err)
    }

    fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.unreadable += other.unreadable;
        self.sample.extend(other.sample);
        self.sample.sort_unstable();
        self.sample.truncate(LISTED);
    }

    /// Whether so much has failed that reading on would only delay the refusal.
    fn is_hopeless(&self) -> bool {
        self.unreadable > 50_000 && self.unreadable * 2 > self.rows
    }
}

/// Visits a chunk's rows, passing over the empty ones.
fn each_row<Break>(
    header: &Header,
    chunk: &Chunk,
    mut visit: impl FnMut(&Row) -> ControlFlow<Break>,
) -> ControlFlow<Break> {
    let (mut lines, mut cells) = (Lines::new(&chunk.bytes, header.delimiter), Vec::new());
    while let Some(line) = lines.next(&mut cells) {
        if cells.iter().any(|cell| !cell.is_empty()) {
            visit(&Row { header, cells: &cells, line: chunk.first_line + line.index, bytes: line.bytes })?;
        }
    }
    ControlFlow::Continue(())
}

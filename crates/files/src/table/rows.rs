//! Goes through a table's rows, in order or on several threads.

use std::{
    ops::ControlFlow,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use dockcast_domain::notes::LISTED;
use parking_lot::Mutex;

use super::{
    header::Header,
    row::Row,
    split::{Chunk, Chunks, Lines},
    unreadable::{ReadCounts, too_many_unreadable},
};
use crate::{
    ReadReport,
    error::{FileError, Result},
    limits,
};

/// The rows under one header.
pub struct Table<'a> {
    pub header: Header,
    pub report: &'a mut ReadReport,
    pub(super) chunks: Chunks<'a>,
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
        let (chunks, total) = (Mutex::new(&mut self.chunks), Mutex::new(ReadCounts::default()));
        let stop = AtomicBool::new(false);
        let work = |state: &mut State| -> Result<()> {
            let mut chunk = Chunk::default();
            while !stop.load(Ordering::Relaxed) && chunks.lock().next(&mut chunk)? {
                let counts = read_chunk(header, &chunk, |row| read(state, row))?;
                let mut total = total.lock();
                total.add(counts);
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

/// Reads a chunk's rows, going on past those that are unreadable.
fn read_chunk(
    header: &Header,
    chunk: &Chunk,
    mut read: impl FnMut(&Row) -> Result<()>,
) -> Result<ReadCounts> {
    let mut counts = ReadCounts::default();
    let flow = each_row(header, chunk, |row| {
        match row.read_with(&mut read) {
            Ok(is_data) => counts.rows += u64::from(is_data),
            Err(FileError::Invalid(message)) => {
                counts.rows += 1;
                counts.unreadable += 1;
                counts.sample.extend((counts.sample.len() < LISTED).then_some((row.line, message)));
            }
            Err(fatal) => return ControlFlow::Break(fatal),
        }
        ControlFlow::Continue(())
    });
    flow.break_value().map_or(Ok(counts), Err)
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

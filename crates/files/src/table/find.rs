//! Finds the tables of one kind in an upload.

use dockcast_domain::notes::{LISTED, cap};

use super::{
    header::{self, Header},
    rows::Table,
    source::Text,
    split::Chunks,
    unpack,
};
use crate::{
    ReadReport, Upload,
    error::{Result, invalid},
};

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

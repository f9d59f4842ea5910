//! Rewrites a workbook's sheets as CSV, a line for each row.

use std::io::{BufWriter, Read, Seek, Write};

use calamine::{DataRef, ExcelDateTime, Reader, Xlsx};

use super::{source::Stream, split::spool};
use crate::{
    error::{Result, damaged},
    limits,
};

const MOST_ROWS: u32 = 1 << 20;

pub fn each_sheet(file: impl Read + Seek, visit: &mut dyn FnMut(&str, Stream) -> Result<()>) -> Result<()> {
    let mut workbook = Xlsx::new(file).map_err(damaged)?;
    for name in workbook.sheet_names() {
        let mut cells = match workbook.worksheet_cells_reader(&name) {
            Err(calamine::XlsxError::NotAWorksheet(_)) => continue,
            cells => cells.map_err(damaged)?,
        };
        let mut text = spool();
        let mut writer = BufWriter::new(&mut text);
        let mut at = (0, 0);
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (row, column) = cell.get_position();
            if (row, column) < at || row >= MOST_ROWS {
                return Err(damaged(format!("sheet {name} has a cell out of place")));
            }
            if column as usize >= limits::COLUMNS {
                continue;
            }
            while at.0 < row {
                writer.write_all(b"\n")?;
                at = (at.0 + 1, 0);
            }
            while at.1 < column {
                writer.write_all(b",")?;
                at.1 += 1;
            }
            write_cell(&mut writer, &cell_text(cell.get_value()))?;
        }
        writer.flush()?;
        drop(writer);
        text.rewind()?;
        visit(&name, Box::new(text))?;
    }
    Ok(())
}

/// Writes a CSV cell that stays on its line.
pub fn write_cell(writer: &mut impl Write, text: &str) -> std::io::Result<()> {
    if text.bytes().any(|byte| b",;|\t\"\n\r".contains(&byte)) {
        write!(writer, "\"{}\"", text.replace('"', "\"\"").replace(['\n', '\r'], " "))
    } else {
        writer.write_all(text.as_bytes())
    }
}

fn cell_text(value: &DataRef) -> String {
    match value {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::DateTime(datetime) => datetime_text(datetime),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}

fn datetime_text(datetime: &ExcelDateTime) -> String {
    let days = datetime.as_f64();
    if datetime.is_duration() || !(1000.0..100_000.0).contains(&days) {
        let seconds = (days * 86_400.0).round() as i64;
        return format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, _) = datetime.to_ymd_hms_milli();
    match days.fract() {
        0.0 => format!("{year}-{month:02}-{day:02}"),
        _ => format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"),
    }
}

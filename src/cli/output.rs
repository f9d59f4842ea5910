//! Tables, lines and progress bars for the terminal.

use std::{
    io::{ErrorKind, Write},
    time::Duration,
};

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use indicatif::{ProgressBar, ProgressStyle};

/// A reader that has had enough, such as `head`, is no error.
pub fn raw(bytes: &[u8]) -> Result<()> {
    match std::io::stdout().write_all(bytes) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// Users' text, without what a terminal would act on.
pub fn plain(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', " ")
}

pub fn line(text: &str) -> Result<()> {
    raw((plain(text) + "\n").as_bytes())
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    line(&serde_json::to_string_pretty(value)?)
}

pub fn table(header: &[&str], rows: &[Vec<String>]) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        let is_number = |cell: &str| cell.is_empty() || cell.trim_end_matches('%').parse::<f64>().is_ok();
        if rows.iter().all(|row| is_number(&row[index])) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    line(&table.trim_fmt())
}

/// Shows the first `limit` rows, without the columns that are empty in all of them.
pub fn csv_as_table(text: &[u8], limit: usize) -> Result<()> {
    let mut reader = csv::Reader::from_reader(text);
    let header = reader.headers()?.clone();
    let rows = reader.records().take(limit).collect::<Result<Vec<_>, _>>()?;
    if rows.is_empty() {
        return line("None.");
    }
    let shown: Vec<_> =
        (0..header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let header: Vec<_> = shown
        .iter()
        .map(|&column| header[column].trim_start_matches("report_").trim_start_matches("settings_"))
        .collect();
    let cells = |row: &csv::StringRecord| shown.iter().map(|&column| short_time(&row[column])).collect();
    table(&header, &rows.iter().map(cells).collect::<Vec<_>>())?;
    match reader.records().count() {
        0 => Ok(()),
        more => line(&format!("… and {more} more; --format csv prints all.")),
    }
}

/// A local time to the minute. Other text stays as it is.
pub fn short_time(text: &str) -> String {
    let minute = text.get(.."2025-03-08T08:00".len()).filter(|_| text.parse::<jiff::Timestamp>().is_ok());
    minute.map_or(text.into(), |minute| {
        minute.replace('T', " ") + if text.ends_with('Z') { " UTC" } else { "" }
    })
}

pub fn window(window: &dockcast_domain::time::Window) -> String {
    let [from, to] =
        [&window.from, &window.to].map(|time| short_time(&time.0).trim_end_matches(" 00:00").to_owned());
    format!("{from} to {to}")
}

/// Puts labels of quantiles, such as `p5` and `p10`, in the order of their levels.
pub fn sort_levels(labels: &mut [impl AsRef<str>]) {
    let level = |label: &str| label[1..].parse().unwrap_or(0.0_f64);
    labels.sort_by(|a, b| level(a.as_ref()).total_cmp(&level(b.as_ref())));
}

pub fn number(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.4}")).unwrap_or_default()
}

pub fn percent(share: Option<f64>) -> String {
    share.map(|share| format!("{:.1}%", 100.0 * share)).unwrap_or_default()
}

/// Drawn on standard error, and only on a terminal. `counter` is an indicatif template.
pub fn progress_bar(length: u64, counter: &str) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!("{{spinner}} {{bar:30}} {counter} {{wide_msg}}"))?;
    let bar = ProgressBar::new(length).with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    Ok(bar)
}

//! `dockcast import`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use dockcast_files::{self, FileKind, limits};
use futures_util::TryStreamExt;
use reqwest::{Body, Method, RequestBuilder, header};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;

use super::{choices::one_of, client, client::Client, output};
use crate::api::{imports, imports::ImportReport};

const KINDS: &[(&str, FileKind)] = &[
    ("trips", FileKind::Trips),
    ("records", FileKind::Records),
    ("status", FileKind::Status),
    ("weather", FileKind::Weather),
    ("calendar", FileKind::Calendar),
    ("stations", FileKind::Stations),
    ("gbfs", FileKind::Gbfs),
];

#[derive(Args, Default)]
pub struct Import {
    /// Files, folders or URLs
    #[arg(required = true)]
    pub inputs: Vec<String>,
    /// Create the system in this IANA time zone, if it does not exist
    #[arg(long)]
    pub timezone: Option<String>,
    /// What the files hold [default: told by their headers]
    #[arg(long, value_parser = one_of(KINDS))]
    pub kind: Option<FileKind>,
    /// Report what would be stored, and store nothing
    #[arg(long)]
    pub dry_run: bool,
    /// For records: what the station-hours that a file leaves out are (zero or unknown).
    /// For a history of stock: what a station that a poll leaves out is (unchanged or unknown)
    #[arg(long, value_parser = ["zero", "unchanged", "unknown"])]
    pub absent: Option<String>,
    /// For trips and records: the time up to which they are complete [default: told from the data]
    #[arg(long, value_name = "TIME")]
    pub complete_until: Option<String>,
    /// How dates are written, where a file leaves that open
    #[arg(long)]
    pub date_format: Option<String>,
    /// For trips: name a column, as in start_time="Left at"
    #[arg(long, value_name = "MEANING=HEADER", value_parser = pair)]
    pub column: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String)> {
    text.split_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .context("write it as MEANING=HEADER")
}

/// Each file is all or nothing. One that is refused does not stop the others.
pub async fn run(client: &Client, import: Import) -> Result<()> {
    let slug = match &import.timezone {
        Some(timezone) => ensure_system(client, timezone, import.dry_run).await?,
        None => client.slug().await?,
    };
    client::send(client.request(Method::GET, &["systems", &slug]))
        .await
        .context("to create it, add --timezone")?;
    let (mut files, mut downloads) = (Vec::new(), Vec::new());
    for input in &import.inputs {
        if input.starts_with("http://") || input.starts_with("https://") {
            downloads.push(input.parse::<reqwest::Url>()?);
        } else {
            collect(Path::new(input), true, &mut files).with_context(|| format!("cannot read {input}"))?;
        }
    }
    let (total, mut refused) = (files.len() + downloads.len(), 0);
    ensure!(total > 0, "there are no data files in {}", import.inputs.join(", "));
    let mut note = |name: &str, outcome: Result<()>| {
        if let Err(cause) = outcome {
            refused += 1;
            eprintln!("{}: {cause:#}", output::plain(name));
        }
    };
    for path in files {
        let name = name_of(&path);
        note(&name, send_file(client, &slug, &import, &path, &name).await);
    }
    for url in downloads {
        let name = url
            .path_segments()
            .and_then(|mut path| path.rfind(|part| !part.is_empty()))
            .unwrap_or("download");
        note(
            name,
            async { send_file(client, &slug, &import, download(&url).await?.path(), name).await }.await,
        );
    }
    ensure!(refused == 0, "{refused} of {total} files were not imported");
    Ok(())
}

/// A file's name, after its folder's if only that has a date. The server tells the newer station list by it.
fn name_of(path: &Path) -> String {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (file, is_dated) = (name(path), |name: &str| dockcast_files::date_in(name).is_some());
    match path.parent().map(name) {
        Some(folder) if is_dated(&folder) && !is_dated(&file) => format!("{folder}/{file}"),
        _ => file,
    }
}

async fn ensure_system(client: &Client, timezone: &str, dry_run: bool) -> Result<String> {
    let known = client.slugs().await?;
    let slug =
        if client.system.is_none() && known.is_empty() { "city".into() } else { client.slug().await? };
    if dry_run && !known.contains(&slug) {
        bail!("a dry run creates nothing: first run `dockcast systems set {slug} --timezone {timezone}`");
    }
    if !dry_run {
        client::send(client.request(Method::PUT, &["systems", &slug]).json(&json!({ "timezone": timezone })))
            .await?;
    }
    Ok(slug)
}

/// In a folder, only files with the endings of data files count.
fn collect(path: &Path, is_named: bool, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    const ENDINGS: [&str; 6] = ["csv", "tsv", "zip", "gz", "xlsx", "json"];
    if fs::metadata(path)?.is_dir() {
        let mut entries =
            fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
        entries.retain(|entry| {
            entry
                .file_name()
                .is_some_and(|name| !name.to_string_lossy().starts_with(['.', '~']) && name != "__MACOSX")
        });
        entries.sort();
        return entries.iter().try_for_each(|entry| collect(entry, false, files));
    }
    if is_named
        || path
            .extension()
            .is_some_and(|ending| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
    {
        files.push(path.into());
    }
    Ok(())
}

/// With a client of its own, which has no key to send.
async fn download(url: &reqwest::Url) -> Result<tempfile::NamedTempFile> {
    let mut response = crate::http::client().build()?.get(url.clone()).send().await?.error_for_status()?;
    let bar =
        output::progress_bar(response.content_length().unwrap_or(0), "{bytes}")?.with_message("downloading");
    let spool = tempfile::NamedTempFile::new()?;
    let mut file = tokio::fs::File::from_std(spool.reopen()?);
    while let Some(chunk) = response.chunk().await? {
        bar.inc(chunk.len() as u64);
        check_size(bar.position())?;
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    Ok(spool)
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= limits::UPLOAD_BYTES,
        "it is over the limit of {} bytes; send it in parts",
        limits::UPLOAD_BYTES
    );
    Ok(())
}

/// Sends a file as the request's body, with a progress bar.
pub async fn upload<T: serde::de::DeserializeOwned>(
    request: RequestBuilder,
    path: &Path,
    name: &str,
) -> Result<T> {
    let file =
        tokio::fs::File::open(path).await.with_context(|| format!("cannot read {}", path.display()))?;
    let size = file.metadata().await?.len();
    check_size(size)?;
    let bar = output::progress_bar(size, "{bytes}/{total_bytes}")?.with_message(output::plain(name));
    let sent = bar.clone();
    let chunks =
        ReaderStream::with_capacity(file, 1 << 20).inspect_ok(move |chunk| sent.inc(chunk.len() as u64));
    let answer =
        client::json(request.header(header::CONTENT_LENGTH, size).body(Body::wrap_stream(chunks))).await;
    bar.finish_and_clear();
    answer
}

async fn send_file(client: &Client, slug: &str, import: &Import, path: &Path, name: &str) -> Result<()> {
    // A file of no known kind goes as trips, whose refusal says which columns are missing.
    let kind = import.kind.or_else(|| dockcast_files::guess_kind(path)).unwrap_or(FileKind::Trips);
    let post = |resource| client.request(Method::POST, &["systems", slug, resource]);
    let date_format = [("date_format", &import.date_format), ("complete_until", &import.complete_until)];
    let request = match kind {
        FileKind::Trips => post("trips").query(&date_format).query(&import.column),
        FileKind::Records => post("records").query(&date_format).query(&[("absent", &import.absent)]),
        FileKind::Status => {
            post("status").query(&[("date_format", &import.date_format), ("absent", &import.absent)])
        }
        FileKind::Weather => post("weather"),
        FileKind::Calendar => post("calendar"),
        FileKind::Stations => post("stations"),
        FileKind::Gbfs => {
            ensure!(!import.dry_run, "a GBFS document has no dry run");
            let report: ImportReport = upload(post("gbfs"), path, name).await?;
            return client.show(&report, |report| describe(name, "stored", report));
        }
    };
    let label: String = name.replace(char::is_control, " ").chars().take(200).collect();
    let stored: imports::Import =
        upload(request.query(&[("label", label)]).query(&[("dry_run", import.dry_run)]), path, name).await?;
    let outcome = stored.id.map_or("dry run, nothing stored".into(), |id| format!("import {id}"));
    client.show(&stored, |stored| describe(name, &outcome, &stored.report))
}

pub fn describe(name: &str, outcome: &str, report: &ImportReport) -> String {
    let read = &report.read;
    let figures = [
        (read.departures, "departures"),
        (read.arrivals, "arrivals"),
        (report.new_stations as u64, "new stations"),
        (report.already_counted, "already counted"),
        (read.duplicates, "duplicates"),
        (read.unreadable, "unreadable"),
        (read.false_starts, "back at their station within a minute"),
        (read.without_start_station, "without a start station"),
        (read.without_end_station, "without an end station"),
    ];
    let figures: String = figures
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!(", {count} {what}"))
        .collect();
    let covers = match &report.coverage[..] {
        [] => None,
        [only] => Some(format!("Covers {}.", output::window(only))),
        [first, .., last] => Some(format!(
            "Covers {} to {}, with gaps.",
            output::short_time(&first.from.0),
            output::short_time(&last.to.0)
        )),
    };
    let skipped = read.skipped.iter().map(|file| format!("Skipped {file}"));
    let details =
        covers.into_iter().chain(read.notes.iter().chain(&read.unreadable_sample).cloned()).chain(skipped);
    details.fold(format!("{name} ({outcome}): {} rows{figures}", read.rows), |text, detail| {
        text + "\n  " + &detail
    })
}

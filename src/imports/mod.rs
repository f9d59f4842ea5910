//! Stores uploads, all or nothing, and undoes them.

mod calendar;
mod feed_closures;
mod gbfs;
mod packed_trips;
mod records;
mod screening;
mod stations;
mod status;
mod trips;

use std::sync::Arc;

use dockcast_domain::time::{Clock, Hour};
use dockcast_files::{
    Absent, AbsentStock, Complete, FileError, ReadReport, StationList, TripOptions, Upload, WeatherHour,
};
pub use gbfs::gbfs;
pub use stations::decide;

use crate::{
    compute,
    error::{Error, Result},
    server::app::App,
    store,
    store::{
        Change,
        imports::{Import, ImportKind, Summary},
    },
};

/// How to read an upload.
pub enum Reading {
    Trips(Box<TripOptions>),
    Records { absent: Option<Absent>, date_format: Option<String> },
    Status { absent: Option<AbsentStock>, date_format: Option<String> },
    Weather,
    Calendar,
    Stations,
}

pub struct Request {
    pub system: String,
    pub actor: String,
    pub label: Option<String>,
    pub dry_run: bool,
    pub reading: Reading,
    /// The sender's word that its counts are complete up to the start of this hour.
    pub complete_until: Option<Hour>,
    pub upload: Upload,
}

enum Content {
    Trips(dockcast_files::Trips),
    Records(dockcast_files::Records),
    Status(dockcast_files::StatusHistory),
    Weather(Vec<WeatherHour>, ReadReport),
    Calendar(dockcast_files::Calendar),
    Stations(StationList, ReadReport),
}

impl Reading {
    fn kind(&self) -> ImportKind {
        match self {
            Self::Trips(_) => ImportKind::Trips,
            Self::Records { .. } => ImportKind::Records,
            Self::Status { .. } => ImportKind::Status,
            Self::Weather => ImportKind::Weather,
            Self::Calendar => ImportKind::Calendar,
            Self::Stations => ImportKind::Stations,
        }
    }

    fn read(self, upload: &Upload, clock: &Clock, complete: Complete) -> Result<Content, FileError> {
        match self {
            Self::Trips(options) => {
                dockcast_files::read_trips(upload, clock, &options, complete).map(Content::Trips)
            }
            Self::Records { absent, date_format } => {
                dockcast_files::read_records(upload, clock, absent, date_format.as_deref())
                    .map(Content::Records)
            }
            Self::Status { absent, date_format } => dockcast_files::read_status(
                upload,
                clock,
                absent,
                date_format.as_deref(),
                jiff::Timestamp::now(),
            )
            .map(Content::Status),
            Self::Weather => dockcast_files::read_weather(upload, clock)
                .map(|(hours, report)| Content::Weather(hours, report)),
            Self::Calendar => dockcast_files::read_calendar(upload).map(Content::Calendar),
            Self::Stations => dockcast_files::read_station_list(upload)
                .map(|(list, report)| Content::Stations(list, report)),
        }
    }
}

pub async fn run(app: Arc<App>, request: Request) -> Result<Import> {
    let Request { system, actor, label, dry_run, reading, complete_until, upload } = request;
    let history = app.systems.latest_history(&system).await?;
    let clock = history.clock.clone();
    let (kind, now, zone) = (reading.kind(), clock.current_hour(), clock.zone().clone());
    let complete = complete_until.map_or(Complete::AtMostUntil(now), |hour| Complete::Until(hour.min(now)));
    let _memory = match upload {
        Upload::Spooled(_) => Some(app.large_imports.wait().await),
        Upload::Memory(_) => None,
    };
    let (_turn, content) =
        (app.writers.wait().await, compute::in_background(move || reading.read(&upload, &clock, complete)));
    let content = content.await??;

    let mut change = Change::begin(&app.pool, &system, &actor).await?;
    if *change.system.clock()?.zone() != zone {
        return Err(Error::Conflict(
            "the system's time zone changed during the upload; send it again".into(),
        ));
    }
    let id = store::imports::begin(&mut change, kind, label.as_deref()).await?;
    let mut summary = match content {
        Content::Trips(trips) => trips::add(&mut change, id, trips).await?,
        Content::Records(records) => records::add(&mut change, id, records, complete.bound()).await?,
        Content::Status(history) => status::add(&mut change, id, history).await?,
        Content::Weather(hours, report) => {
            store::weather::add(&mut change, Some(id), &hours).await?;
            Summary { report, ..Default::default() }
        }
        Content::Calendar(days) => calendar::add(&history, &mut change, id, days).await?,
        Content::Stations(list, report) => {
            stations::take_list(&mut change, id, label.as_deref(), list, report).await?
        }
    };
    screening::report(&history, &mut change, &mut summary).await?;
    let import = store::imports::finish(&mut change, id, &summary).await?;
    if !dry_run {
        change.audit(&format!("made import {id}")).await?;
        app.commit(change).await?;
    }
    Ok(import)
}

/// Leaves everything as if the import had never been made.
pub async fn undo(app: &App, system: &str, id: i64, actor: &str) -> Result<Import> {
    let _turn = app.writers.wait().await;
    let system_id = store::systems::get(&app.pool, system).await?.id;
    store::imports::get(&app.pool, system_id, id).await?;
    let mut change = Change::begin(&app.pool, system, actor).await?;
    let mut undone = store::imports::mark_undone(&mut change, id).await?;
    match undone.kind {
        ImportKind::Weather => store::weather::remove(&mut change, id).await?,
        ImportKind::Calendar => calendar::remove(&mut change, id).await?,
        kind @ (ImportKind::Trips | ImportKind::Records | ImportKind::Status | ImportKind::Stations) => {
            let named = stations::uses_of(&mut change, &undone).await?;
            match kind {
                ImportKind::Trips => trips::remove(&mut change, id, &undone.summary).await?,
                ImportKind::Records => records::remove(&mut change, id).await?,
                ImportKind::Status => store::stock::remove(&mut change, id).await?,
                _ => {}
            }
            let notes = stations::rederive(&mut change, &undone, named).await?;
            undone.summary.report.notes.extend(notes);
            undone = store::imports::finish(&mut change, id, &undone.summary).await?;
        }
    }
    change.audit(&format!("undid import {id}")).await?;
    app.commit(change).await?;
    Ok(undone)
}

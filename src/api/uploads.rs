//! The calls that take a file.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequest, Request, State},
    http::StatusCode,
};
use dockcast_files::{Absent, AbsentStock, TripOptions};
use serde::{Deserialize, de::DeserializeOwned};
use tracing::Instrument;
use utoipa::{IntoParams, openapi::path::ParameterIn};

use super::{
    body::{FileBody, FileContent},
    extract::{AppState, Caller, Path, Query, SystemPath},
    imports::{Import, ImportReport},
};
use crate::{
    error::{Error, Result},
    imports,
    imports::Reading,
    server::app::App,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImportOptions {
    /// Report what would be stored, and store nothing.
    dry_run: Option<bool>,
    /// A name for the list of imports, such as the file's.
    label: Option<String>,
    /// For trips and records: the time up to which the upload is complete. Hours that end after it are not learnt from.
    /// By default it is told from the data and the clock.
    complete_until: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RecordOptions {
    /// What the station-hours that the upload leaves out are, within its own stations and span of hours.
    #[param(inline)]
    absent: Option<Absent>,
    /// How the hours are written, where that is ambiguous; as for trips.
    date_format: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct StatusOptions {
    /// What a station that a poll leaves out is. By default it is unknown, and a file that lists only changes is refused.
    #[param(inline)]
    absent: Option<AbsentStock>,
    /// How the times are written, where that is ambiguous; as for trips.
    date_format: Option<String>,
}

type Answer = Result<(StatusCode, Json<Import>)>;

/// Checks all that it can before it reads the body. `T` holds the options of this kind of file.
async fn receive<T: IntoParams + DeserializeOwned>(
    app: Arc<App>,
    mut request: Request,
    reading: fn(T) -> Reading,
) -> Answer {
    use axum::RequestExt;
    let Path(SystemPath { system }) = request.extract_parts().await?;
    let caller: Caller = request.extract_parts().await.map_err(Error::internal)?;
    let Query(ImportOptions { dry_run, label, complete_until }) = request.extract_parts().await?;
    let Query(given): Query<Vec<(String, String)>> = request.extract_parts().await?;
    // A misspelt `dry_run` must not store anything.
    let in_query = || Some(ParameterIn::Query);
    let known: Vec<_> = ImportOptions::into_params(in_query)
        .into_iter()
        .chain(T::into_params(in_query))
        .map(|option| option.name)
        .collect();
    if let Some((name, _)) = given.iter().find(|(name, _)| !known.contains(name)) {
        return Err(Error::Malformed(format!(
            "there is no option {name:?}; this call takes {}",
            known.join(", ")
        )));
    }
    let reading = reading(Query::parse(request.uri())?.0);
    label.as_deref().map(super::systems::check_name).transpose()?;
    let clock = app.systems.history(&system).await?.clock.clone();

    let complete_until = complete_until.map(|time| clock.parse_hour("complete_until", &time)).transpose()?;
    let FileBody(upload, slot) = FileBody::from_request(request, &app).await?;
    let (actor, dry_run) = (caller.name.clone(), dry_run.unwrap_or(false));
    let request = imports::Request { system, actor, label, dry_run, reading, complete_until, upload };
    // A task of its own keeps its slot, and so the bound on memory, if the client hangs up.
    let task = async move { (imports::run(app, request).await, slot).0 };
    let mut import = Import::new(tokio::spawn(task.in_current_span()).await??, &clock);
    if dry_run {
        import.id = None;
    }
    Ok((if dry_run { StatusCode::OK } else { StatusCode::CREATED }, Json(import)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct NoOptions {}

#[derive(utoipa::IntoResponses)]
#[expect(dead_code, reason = "it only describes the answers")]
enum Imported {
    /// Stored
    #[response(status = CREATED)]
    Stored(Import),
    /// A dry run
    #[response(status = OK)]
    DryRun(Import),
}

/// Import a trip file
///
/// CSV, zip, gzip or xlsx, in the operator's own layout. Each trip is counted once, however often it is sent.
#[utoipa::path(post, path = "/v1/systems/{system}/trips", tag = "data", params(SystemPath, ImportOptions, TripOptions),
    request_body(content = inline(FileContent), content_type = "application/octet-stream"), responses(Imported))]
pub async fn upload_trips(State(app): AppState, request: Request) -> Answer {
    receive(app, request, |options| Reading::Trips(Box::new(options))).await
}

/// Set station-hour counts
///
/// CSV or JSON with `station_id`, `hour` and `departures`, and optionally `arrivals`, `lat`, `lon` and `name`.
/// Records win over counted trips.
#[utoipa::path(post, path = "/v1/systems/{system}/records", tag = "data", params(SystemPath, ImportOptions, RecordOptions),
    request_body(content = inline(FileContent), content_type = "application/octet-stream"), responses(Imported))]
pub async fn upload_records(State(app): AppState, request: Request) -> Answer {
    receive(app, request, |RecordOptions { absent, date_format }| Reading::Records { absent, date_format })
        .await
}

/// Import a history of stock
///
/// A table with `station_id`, `time` and `bikes`, and optionally `docks` (the free ones), `installed`, `renting`,
/// `returning` and `last_reported`. It joins the polls of the system's feed in one history.
#[utoipa::path(post, path = "/v1/systems/{system}/status", tag = "data", params(SystemPath, ImportOptions, StatusOptions),
    request_body(content = inline(FileContent), content_type = "application/octet-stream"), responses(Imported))]
pub async fn upload_status(State(app): AppState, request: Request) -> Answer {
    receive(app, request, |StatusOptions { absent, date_format }| Reading::Status { absent, date_format })
        .await
}

/// Set the weather, past or forecast
///
/// CSV or JSON with `hour`, `temperature_c` and `precipitation_mm`, or an Open-Meteo export as downloaded.
#[utoipa::path(post, path = "/v1/systems/{system}/weather", tag = "data", params(SystemPath, ImportOptions),
    request_body(content = inline(FileContent), content_type = "application/octet-stream"), responses(Imported))]
pub async fn upload_weather(State(app): AppState, request: Request) -> Answer {
    receive(app, request, |NoOptions {}| Reading::Weather).await
}

/// Set holidays, events and closures
///
/// CSV or JSON with `date`, and optionally `kind` (`holiday`, `event`, `ordinary` or `closed`), `name` and,
/// for the closure of one station, `station_id`.
#[utoipa::path(post, path = "/v1/systems/{system}/calendar", tag = "data", params(SystemPath, ImportOptions),
    request_body(content = inline(FileContent), content_type = "application/octet-stream"), responses(Imported))]
pub async fn upload_calendar(State(app): AppState, request: Request) -> Answer {
    receive(app, request, |NoOptions {}| Reading::Calendar).await
}

/// Set stations' names, positions and capacities
///
/// A table with `station_id` and any of `name`, `lat`, `lon` and `capacity`, or a GBFS `station_information`.
#[utoipa::path(post, path = "/v1/systems/{system}/stations", tag = "stations", params(SystemPath, ImportOptions),
    request_body(content = inline(FileContent), content_type = "application/octet-stream"), responses(Imported))]
pub async fn upload_stations(State(app): AppState, request: Request) -> Answer {
    receive(app, request, |NoOptions {}| Reading::Stations).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoQuery {}

/// Post a GBFS document
///
/// `station_information` or `station_status`, of GBFS 1.x, 2.x or 3.0.
#[utoipa::path(post, path = "/v1/systems/{system}/gbfs", tag = "data", params(SystemPath),
    request_body(content = inline(FileContent), content_type = "application/octet-stream"),
    responses((status = OK, description = "Stored", body = ImportReport)))]
pub async fn upload_gbfs(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<SystemPath>,
    Query(NoQuery {}): Query<NoQuery>,
    FileBody(upload, _slot): FileBody,
) -> Result<Json<ImportReport>> {
    let clock = app.systems.history(&path.system).await?.clock.clone();
    let (summary, _) = imports::gbfs(&app, &path.system, Some(&caller.name), upload).await?;
    Ok(Json(ImportReport::new(summary, &clock)))
}

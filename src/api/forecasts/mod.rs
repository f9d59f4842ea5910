//! Forecasts.

mod answer;
mod etag;
mod parameters;

use std::sync::Arc;

use answer::Writer;
pub use answer::{ForecastPage, StationAnswer, Totals};
use axum::{
    body::Body,
    extract::State,
    http::{HeaderValue, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use etag::Tags;
use futures_util::{StreamExt, stream};
pub use parameters::checked_hours;
use parameters::{DEFAULT_HOURS, Detail, Horizon};

use super::{
    extract::{Path, Query, Selection, StationPath, SystemPath},
    listing::{Form, Format, Paging},
};
use crate::{
    api::extract::AppState,
    compute,
    error::{Error, Result},
    history::History,
    serving::{Measure, ServedForecast, basis::Basis},
};

/// Station-hours in each piece of a streamed answer.
const ROWS_A_CHUNK: usize = 4096;

/// The stations asked for, which must be active; by default, all that are.
fn chosen(history: &History, forecast: &ServedForecast, selection: &Selection) -> Result<Vec<usize>> {
    let stations = selection.find(&history.stations)?.unwrap_or_else(|| forecast.active_stations());
    match stations.iter().find(|&&station| !forecast.active[station]) {
        Some(&idle) => Err(Error::Invalid(format!(
            "station {:?} is not active; ask for its own forecast",
            history.stations.id(idle)
        ))),
        None => Ok(stations),
    }
}

fn json(body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

fn csv(basis: &Basis, body: impl Into<Body>) -> Response {
    (super::basis::headers(basis), super::csv::response(body)).into_response()
}

/// Forecast every active station
///
/// Only counts from before `from`, and stock up to it, are used. With `format=csv`, the last columns and the headers `Dockcast-Model`,
/// `Dockcast-Last-Data`, `Dockcast-Fitted-On-Later-Hours` and `Dockcast-Warning` say what the forecast rests on.
#[utoipa::path(get, path = "/v1/systems/{system}/forecasts", tag = "forecasts", params(SystemPath, Horizon, Detail, Selection, Paging),
    responses((status = OK, description = "The forecasts", content((ForecastPage = "application/json"), (String = "text/csv"))),
        (status = NOT_MODIFIED, description = "The answer with the ETag in `If-None-Match` still holds")))]
pub async fn list_forecasts(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(horizon): Query<Horizon>,
    Query(detail): Query<Detail>,
    Query(selection): Query<Selection>,
    Query(paging): Query<Paging>,
    tags: Tags,
) -> Result<Response> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let history = forecaster.history.clone();
    let (query, levels) = (horizon.query(&history)?, detail.levels()?);
    let forecast = forecaster.forecast(query).await?;
    tags.answer(&history, &forecast, || {
        let page = paging.cut(chosen(&history, &forecast, &selection)?)?;
        let writer = Arc::new(Writer::new(&history, &forecast, query.hours, levels, &detail));
        let is_csv = paging.is_csv();
        let (start, end) =
            if is_csv { (writer.csv_header(true), Vec::new()) } else { writer.json_frame(page.next)? };
        let chunks: Vec<_> = page.items.chunks(ROWS_A_CHUNK / query.hours).map(<[usize]>::to_vec).collect();
        let shared = writer.clone();
        let pieces = stream::iter(chunks.into_iter().enumerate()).map(move |(index, stations)| {
            let writer = shared.clone();
            let write = move || {
                if is_csv { Ok(writer.csv_rows(&stations)) } else { writer.json_items(&stations, index == 0) }
            };
            async move { compute::briefly(write).await? }
        });
        let body = Body::from_stream(
            stream::iter([Ok(start)]).chain(pieces.buffered(2)).chain(stream::iter([Ok(end)])),
        );
        Ok(if is_csv { csv(writer.basis(), body) } else { json(body) })
    })
}

/// Forecast one station
///
/// A station without history is forecast from its neighbours, and marked so.
#[utoipa::path(get, path = "/v1/systems/{system}/stations/{station}/forecast", tag = "forecasts", params(StationPath, Horizon, Detail, Form),
    responses((status = OK, description = "The forecast", content((StationAnswer = "application/json"), (String = "text/csv"))),
        (status = NOT_MODIFIED, description = "The answer with the ETag in `If-None-Match` still holds")))]
pub async fn get_station_forecast(
    State(app): AppState,
    Path(path): Path<StationPath>,
    Query(horizon): Query<Horizon>,
    Query(detail): Query<Detail>,
    Query(form): Query<Form>,
    tags: Tags,
) -> Result<Response> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let history = forecaster.history.clone();
    let (query, station) = (horizon.query(&history)?, history.stations.find(&path.station)?);
    let (forecast, active) = forecaster.forecast_with(query, station).await?;
    tags.answer(&history, &forecast, || {
        let writer =
            || Ok::<_, Error>(Writer::new(&history, &forecast, query.hours, detail.levels()?, &detail));
        if form.format == Some(Format::Csv) {
            let writer = writer()?;
            return Ok(csv(writer.basis(), [writer.csv_header(true), writer.csv_rows(&[station])].concat()));
        }
        let is_default = query.hours == DEFAULT_HOURS
            && detail.quantiles.is_none()
            && detail.explain != Some(true)
            && detail.measure != Some(Measure::Demand);
        let kept = Some(&forecast.answers[station]).filter(|_| is_default);
        if let Some(answer) = kept.and_then(|kept| kept.get()) {
            return Ok(json(answer.clone()));
        }
        let answer = Bytes::from(writer()?.json_station(station, active)?.into_boxed_slice());
        kept.map(|kept| kept.set(answer.clone()));
        Ok(json(answer))
    })
}

/// Forecast the total of the system, or of some stations
///
/// The mean is the sum of the stations' means. The ranges allow for the ups and downs that stations share.
#[utoipa::path(get, path = "/v1/systems/{system}/totals", tag = "forecasts", params(SystemPath, Horizon, Detail, Selection, Form),
    responses((status = OK, description = "The totals", content((Totals = "application/json"), (String = "text/csv"))),
        (status = NOT_MODIFIED, description = "The answer with the ETag in `If-None-Match` still holds")))]
pub async fn get_totals(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(horizon): Query<Horizon>,
    Query(detail): Query<Detail>,
    Query(selection): Query<Selection>,
    Query(form): Query<Form>,
    tags: Tags,
) -> Result<Response> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let history = forecaster.history.clone();
    let (query, levels) = (horizon.query(&history)?, detail.levels()?);
    let forecast = forecaster.forecast(query).await?;
    let respond = move || {
        tags.answer(&history, &forecast, || {
            let (stations, writer) = (
                chosen(&history, &forecast, &selection)?,
                Writer::new(&history, &forecast, query.hours, levels, &detail),
            );
            Ok(match form.format.unwrap_or_default() {
                Format::Csv => {
                    csv(writer.basis(), [writer.csv_header(false), writer.csv_totals(&stations)].concat())
                }
                Format::Json => json(writer.json_totals(&stations)?),
            })
        })
    };
    compute::briefly(respond).await?
}

//! Forecasts.

mod answer;
mod etag;

use std::sync::Arc;

use answer::Writer;
pub use answer::{Basis, ForecastPage, StationAnswer, Totals};
use axum::{
    body::Body,
    extract::State,
    http::{HeaderValue, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use etag::Tags;
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    AppState,
    extract::{Path, Query, Selection, StationPath, SystemPath},
    listing::{
        Format, Paging, {self},
    },
};
use crate::{
    compute,
    error::{Error, Result},
    forecast::{Forecast, ForecastQuery, View},
};

const DEFAULT_HOURS: usize = 24;
/// Station-hours in each piece of a streamed answer.
const ROWS_A_CHUNK: usize = 4096;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Horizon {
    /// The first hour. By default the current one or, where the data ended over 45 days ago, the hour after it ends.
    #[param(example = "2025-03-08")]
    from: Option<String>,
    /// How many hours; 24 by default.
    #[param(minimum = 1, maximum = 168)]
    hours: Option<usize>,
    /// The model to ask; by default, the champion.
    model: Option<i64>,
}

impl Horizon {
    pub fn query(&self, view: &View) -> Result<ForecastQuery> {
        let hours = self.hours.unwrap_or(DEFAULT_HOURS);
        if !(1..=168).contains(&hours) {
            return Err(Error::Invalid(format!("`hours` is {hours}; it must be from 1 to 168")));
        }
        let from = self
            .from
            .as_deref()
            .map_or_else(|| Ok(view.default_from()), |from| view.clock.parse_hour("from", from));
        Ok(ForecastQuery { model: self.model, from: from?, hours, also: None })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Detail {
    /// Levels from 0.001 to 0.999, separated by commas; `0.1,0.5,0.9` by default.
    #[param(example = "0.1,0.5,0.9")]
    quantiles: Option<String>,
    /// Also give each mean's anchor and residual.
    explain: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Form {
    #[param(inline)]
    pub format: Option<Format>,
}

/// A forecast that includes `station`, active or not, and whether it is active.
pub async fn including(view: &View, query: ForecastQuery, station: usize) -> Result<(Arc<Forecast>, bool)> {
    let forecast = view.forecast(query).await?;
    if forecast.active[station] {
        return Ok((forecast, true));
    }
    Ok((view.forecast(ForecastQuery { also: Some(station), ..query }).await?, false))
}

/// The stations asked for, which must be active; by default, all that are.
fn chosen(view: &View, forecast: &Forecast, selection: &Selection) -> Result<Vec<usize>> {
    let stations = selection.find(&view.roster)?.unwrap_or_else(|| forecast.active_stations());
    match stations.iter().find(|&&station| !forecast.active[station]) {
        Some(&idle) => Err(Error::Invalid(format!(
            "station {:?} is not active; ask for its own forecast",
            view.roster.id(idle)
        ))),
        None => Ok(stations),
    }
}

fn json(body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// CSV has no place for what the JSON says about the whole answer, so that goes in headers.
fn csv(basis: Basis, body: impl Into<Body>) -> Response {
    let headers = [
        ("dockcast-model", basis.model.to_string()),
        ("dockcast-last-data", basis.last_data.map_or("none".into(), ToString::to_string)),
        ("dockcast-fitted-on-later-hours", basis.fitted_on_later_hours.to_string()),
    ];
    (headers, listing::csv(body.into())).into_response()
}

/// Forecast every active station
///
/// Only counts from before `from` are used. With `format=csv`, the headers `Dockcast-Model`,
/// `Dockcast-Last-Data` and `Dockcast-Fitted-On-Later-Hours` say what the forecast rests on.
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
    let view = app.live.view(&path.system).await?;
    let (query, levels) = (horizon.query(&view)?, detail.levels()?);
    let forecast = view.forecast(query).await?;
    tags.answer(&view, &forecast, || {
        let page = paging.cut(chosen(&view, &forecast, &selection)?)?;
        let writer = Arc::new(Writer::new(&view, &forecast, query.hours, levels, &detail));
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
    let view = app.live.view(&path.system).await?;
    let (query, station) = (horizon.query(&view)?, view.roster.find(&path.station)?);
    let (forecast, active) = including(&view, query, station).await?;
    tags.answer(&view, &forecast, || {
        let writer = || Ok::<_, Error>(Writer::new(&view, &forecast, query.hours, detail.levels()?, &detail));
        if form.format == Some(Format::Csv) {
            let writer = writer()?;
            return Ok(csv(writer.basis(), [writer.csv_header(true), writer.csv_rows(&[station])].concat()));
        }
        let is_default =
            query.hours == DEFAULT_HOURS && detail.quantiles.is_none() && detail.explain != Some(true);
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
    let view = app.live.view(&path.system).await?;
    let (query, levels) = (horizon.query(&view)?, detail.levels()?);
    let forecast = view.forecast(query).await?;
    let respond = move || {
        tags.answer(&view, &forecast, || {
            let (stations, writer) = (
                chosen(&view, &forecast, &selection)?,
                Writer::new(&view, &forecast, query.hours, levels, &detail),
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

impl Detail {
    /// Ascending.
    fn levels(&self) -> Result<Vec<f64>> {
        const MAX_LEVELS: usize = 99;
        let text = self.quantiles.as_deref().unwrap_or("0.1,0.5,0.9");
        let levels = text
            .split_terminator(',')
            .map(|level| level.trim().parse().ok().filter(|level| (0.001..=0.999).contains(level)));
        let mut levels = (levels.collect::<Option<Vec<f64>>>().filter(|levels| levels.len() <= MAX_LEVELS)).ok_or_else(|| {
            Error::Invalid(format!("`quantiles` is {text:?}; give up to {MAX_LEVELS} levels from 0.001 to 0.999, such as 0.1,0.5,0.9"))
        })?;
        levels.iter_mut().for_each(|level| *level = (*level * 1e6).round() / 1e6);
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        Ok(levels)
    }
}

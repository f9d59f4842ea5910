//! Departures by month: those to come, and those that were counted.

use std::collections::BTreeMap;

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use dockcast_domain::time::{Clock, Span};
use dockcast_model::PeriodForecast;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    extract::{AppState, Bounds, Path, Query, Selection, SystemPath},
    listing::{Form, Format, Page, Paging},
    quantiles,
};
use crate::{
    error::{Error, Result},
    history::{History, districts, months},
    serving::{
        basis::Basis,
        outlook::{OutlookQuery, Stations, outlook},
    },
};

const MOST_MONTHS: usize = 12;
/// A month whose 80% range spans more than this factor is no use to a budget.
const WIDEST_RANGE: f32 = 3.0;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Months {
    /// The first day of the first month, or that month. By default, the first whole month from where forecasts start.
    #[param(example = "2025-05-01")]
    from: Option<String>,
    /// How many months; 12 by default.
    #[param(minimum = 1, maximum = 12)]
    months: Option<usize>,
    /// Levels from 0.001 to 0.999, separated by commas; `0.1,0.5,0.9` by default.
    #[param(example = "0.1,0.5,0.9")]
    quantiles: Option<String>,
    /// The model to ask; by default, the champion.
    model: Option<i64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct District {
    /// A district of a station list, or a feed's `region_id`, in place of `stations`.
    district: Option<String>,
}

impl District {
    async fn or_selection(&self, history: &History, selection: &Selection) -> Result<Stations> {
        match (&self.district, selection.find(&history.stations)?) {
            (Some(_), Some(_)) => Err(Error::Invalid("give `stations` or `district`, not both".into())),
            (Some(name), None) => districts::find(history, name).await.map(Stations::ActiveAmong),
            (None, listed) => Ok(listed.map_or(Stations::All, Stations::Exactly)),
        }
    }
}

/// Trips in one month.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct MonthDemand {
    pub mean: u64,
    /// By level: `p10`, `p50`, `p97.5`.
    pub quantiles: BTreeMap<String, u32>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct MonthOutlook {
    #[schema(examples("2025-05"))]
    pub month: String,
    pub departures: MonthDemand,
    /// The expected departures that declared closures take away. They are not in `departures`.
    pub closed_departures: u64,
    /// Why this month is no better than a guess; null where it is better.
    pub guess: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Outlook {
    #[serde(flatten)]
    pub basis: Basis,
    /// How many stations were summed.
    pub stations: usize,
    pub months: Vec<MonthOutlook>,
}

impl MonthOutlook {
    fn new(month: String, forecast: PeriodForecast, levels: &[f64]) -> Self {
        let distribution = forecast.departures;
        let (mut values, mut range) = (vec![0; levels.len()], [0; 2]);
        distribution.quantiles(&levels.iter().map(|&level| level as f32).collect::<Vec<_>>(), &mut values);
        distribution.quantiles(&[0.1, 0.9], &mut range);
        let guess = match range.map(|trips| trips as f32) {
            [_, 0.0] => None,
            _ if !forecast.has_earlier_year => Some("The model has seen no earlier year at this season."),
            [low, high] if high > WIDEST_RANGE * low => {
                Some("The top of its 80% range is over three times the bottom.")
            }
            _ => None,
        };
        let quantiles = levels.iter().map(|&level| quantiles::label(level)).zip(values).collect();
        Self {
            month,
            departures: MonthDemand { mean: distribution.mean.round() as u64, quantiles },
            closed_departures: forecast.closed_departures.round() as u64,
            guess: guess.map(Into::into),
        }
    }
}

fn month_name(clock: &Clock, month: Span) -> String {
    clock.date(month.from).strftime("%Y-%m").to_string()
}

impl Months {
    fn query(&self, history: &History, stations: Stations) -> Result<OutlookQuery> {
        let (clock, months) = (&history.clock, self.months.unwrap_or(MOST_MONTHS));
        if !(1..=MOST_MONTHS).contains(&months) {
            return Err(Error::Invalid(format!("`months` is {months}; it must be from 1 to {MOST_MONTHS}")));
        }
        let from = match self.from.as_deref() {
            None => clock.month_around(history.default_from() - 1).to,
            Some(month) if month.len() == "2025-05".len() => {
                clock.parse_hour("from", &format!("{month}-01"))?
            }
            Some(day) => clock.parse_hour("from", day)?,
        };
        if clock.month_start(from) != from {
            let first = clock.date(from).first_of_month();
            return Err(Error::Invalid(format!("`from` must be the start of a month, such as {first}")));
        }
        let starts_at_archive_end = self.from.is_none() && history.archive_end().is_some();
        Ok(OutlookQuery { model: self.model, from, months, stations, starts_at_archive_end })
    }
}

/// Forecast departures by month, up to a year ahead
///
/// For the system, some stations or a district, as they are now, less their declared closures. Only counts from before
/// `from` are used. A month that is no better than a guess says why in `guess`.
#[utoipa::path(get, path = "/v1/systems/{system}/outlook", tag = "forecasts", params(SystemPath, Months, Selection, District, Form),
    responses((status = OK, description = "The months", content((Outlook = "application/json"), (String = "text/csv")))))]
pub async fn get_outlook(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(months): Query<Months>,
    Query(selection): Query<Selection>,
    Query(district): Query<District>,
    Query(form): Query<Form>,
) -> Result<Response> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let (history, levels) = (&forecaster.history, quantiles::levels(months.quantiles.as_deref())?);
    let query = months.query(history, district.or_selection(history, &selection).await?)?;
    let found = outlook(&forecaster, query).await?;
    let months = (found.months.into_iter())
        .map(|(month, forecast)| MonthOutlook::new(month_name(&history.clock, month), forecast, &levels));
    let answer = Outlook { basis: found.basis, stations: found.stations, months: months.collect() };
    match form.format.unwrap_or_default() {
        Format::Json => Ok(Json(answer).into_response()),
        Format::Csv => Ok(csv(&answer, &levels)),
    }
}

fn csv(outlook: &Outlook, levels: &[f64]) -> Response {
    let labels: Vec<_> = levels.iter().map(|&level| quantiles::label(level)).collect();
    let mut writer = super::csv::CsvWriter::default();
    writer.field("month");
    ["mean"]
        .into_iter()
        .chain(labels.iter().map(String::as_str))
        .for_each(|figure| writer.field(&format!("departures_{figure}")));
    writer.row(["closed_departures", "guess"].into_iter().chain(super::basis::COLUMNS));
    for MonthOutlook { month, departures, closed_departures, guess } in &outlook.months {
        writer.field(month);
        let quantiles = labels.iter().map(|label| departures.quantiles[label].into());
        for trips in [departures.mean].into_iter().chain(quantiles).chain([*closed_departures]) {
            writer.field(&trips.to_string());
        }
        writer
            .row([guess.clone().unwrap_or_default()].into_iter().chain(super::basis::fields(&outlook.basis)));
    }
    (super::basis::headers(&outlook.basis), super::csv::response(writer.finish())).into_response()
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PastMonth {
    #[schema(examples("2025-03"))]
    pub month: String,
    /// In its known hours.
    pub departures: u64,
    pub hours: usize,
    /// Hours that trips or records cover, or in which the whole system was declared closed.
    pub known_hours: usize,
    /// At least 95% of its hours are known. A few at the edge of a file do not spoil a month.
    pub whole: bool,
}

/// List the departures of past months
///
/// For the system, some stations or a district. Each month that the window touches is given whole. By default, the
/// window is the last three years of data.
#[utoipa::path(get, path = "/v1/systems/{system}/months", tag = "data", params(SystemPath, Bounds, Selection, District, Paging),
    responses((status = OK, description = "Oldest first", content((Page<PastMonth> = "application/json"), (String = "text/csv")))))]
pub async fn list_months(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(bounds): Query<Bounds>,
    Query(selection): Query<Selection>,
    Query(district): Query<District>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let history = app.systems.history(&path.system).await?;
    let stations = match district.or_selection(&history, &selection).await? {
        Stations::All => None,
        Stations::ActiveAmong(stations) | Stations::Exactly(stations) => Some(stations),
    };
    let data = history.data.unwrap_or(history.recent());
    let span = bounds.span(&history.clock, history.clock.days_before(data.to, 3 * 365))?.intersect(data);
    let _turn = app.large_reads.wait().await;
    let sums = match history.data {
        Some(_) if !span.is_empty() => months::sums(&history, span, stations.as_deref()).await?,
        _ => Vec::new(),
    };
    let months = sums.into_iter().map(|sum| PastMonth {
        month: month_name(&history.clock, sum.month),
        departures: sum.departures,
        hours: sum.month.len(),
        known_hours: sum.known_hours,
        whole: 20 * sum.known_hours >= 19 * sum.month.len(),
    });
    paging.answer(months.collect(), "month,departures,hours,known_hours,whole")
}

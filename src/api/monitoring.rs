//! How the forecasts that were issued have fared.

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use dockcast_domain::time::LocalTime;
use dockcast_model::{Scores, feed::RiskScores};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    extract::{AppState, Path, Query, SystemPath},
    listing,
    listing::{Form, Format},
};
use crate::{error::Result, monitoring, monitoring::Advice, store::issued::IssuedDay};

/// One day's forecast of departures, issued from local midnight.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct MonitoredDay {
    #[schema(format = Date)]
    pub date: String,
    pub model: i64,
    /// It was made after the day, from the counts before it, because the day's counts came in a later file.
    pub replayed: bool,
    pub scores: Scores,
    /// The hour-of-week average's.
    pub baseline: Scores,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Monitoring {
    pub recommendation: Advice,
    /// The end of the last covered hour.
    pub data_ends: Option<LocalTime>,
    pub data_age_hours: Option<i32>,
    /// The champion's, over its last 14 scored days.
    pub scores: Scores,
    pub baseline: Scores,
    /// The chances of running empty or full within three hours, as given every three hours, over the last 14 days of the feed.
    pub risks: RiskScores,
    /// Oldest first. A day whose counts have not come has a `count` of 0.
    pub days: Vec<MonitoredDay>,
}

/// Get live accuracy, and whether it is time to re-adapt
#[utoipa::path(get, path = "/v1/systems/{system}/monitoring", tag = "models", params(SystemPath, Form),
    responses((status = OK, description = "As CSV, only the days", content((Monitoring = "application/json"), (String = "text/csv")))))]
pub async fn get_monitoring(
    State(app): AppState,
    Path(path): Path<SystemPath>,
    Query(form): Query<Form>,
) -> Result<Response> {
    let forecaster = app.systems.forecaster(&path.system).await?;
    let history = forecaster.history.clone();
    let _memory = app.large_reads.wait().await;
    let issued = monitoring::review(&forecaster).await?;
    let day = |day: &IssuedDay| {
        let scores = day.scores.as_deref().cloned().unwrap_or_default();
        let (date, scores, baseline) =
            (history.clock.date(day.from_hour).to_string(), scores.model.scores(), scores.baseline.scores());
        MonitoredDay { date, model: day.model_id, replayed: day.replayed, scores, baseline }
    };
    let days: Vec<_> = issued.iter().map(day).collect();
    if form.format == Some(Format::Csv) {
        let columns = "date,model,replayed,scores.count,scores.mae,scores.bias,scores.pinball,scores.coverage,baseline.mae,baseline.pinball";
        return listing::table(&days, columns);
    }
    let pooled = monitoring::pooled(&issued, history.system.champion_id);
    let monitoring = Monitoring {
        recommendation: monitoring::advise(&forecaster, &issued).await?,
        data_ends: history.data.map(|data| history.clock.show(data.to)),
        data_age_hours: history.data.map(|data| history.clock.current_hour() - data.to),
        scores: pooled.model.scores(),
        baseline: pooled.baseline.scores(),
        risks: monitoring::risks::pooled(&history).await?,
        days,
    };
    Ok(Json(monitoring).into_response())
}

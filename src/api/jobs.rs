//! Starting, watching and cancelling jobs.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use dockcast_domain::time::{Clock, LocalTime};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{
    body::JsonBody,
    extract::{AppState, Caller, IdPath, Path, Query, SystemFilter, SystemPath},
    listing,
    listing::{Page, Paging},
};
use crate::{
    error::{Error, Result},
    jobs::{
        Origin, adaptation,
        adaptation::{AdaptationRequest, AdaptationResult},
        evaluation,
        evaluation::{EvaluationRequest, EvaluationResult},
    },
    server::app::App,
    store,
    store::jobs::{JobKind, JobState},
};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum JobResult {
    Adaptation(Box<AdaptationResult>),
    Evaluation(Box<EvaluationResult>),
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: i64,
    pub system: String,
    pub kind: JobKind,
    pub state: JobState,
    /// What it is doing, such as `anchor`, `generator`, `transport` or `predictor`.
    pub stage: Option<String>,
    /// From 0 to 1.
    pub progress: f32,
    /// How many times a worker has taken it up.
    pub attempts: i32,
    /// What was asked for.
    #[schema(value_type = Object)]
    pub request: Value,
    /// Once it has succeeded. Listings leave it out.
    #[schema(value_type = Option<JobResult>)]
    pub result: Option<Value>,
    /// Why it failed.
    pub error: Option<String>,
    pub created_by: String,
    pub created_at: LocalTime,
    pub started_at: Option<LocalTime>,
    pub finished_at: Option<LocalTime>,
}

impl TryFrom<store::jobs::Job> for Job {
    type Error = Error;

    fn try_from(row: store::jobs::Job) -> Result<Self> {
        let clock = Clock::new(&row.timezone).map_err(Error::internal)?;
        Ok(Self {
            id: row.id,
            system: row.slug,
            kind: row.kind,
            state: row.state,
            stage: row.stage,
            progress: listing::rounded(row.progress),
            attempts: row.attempt,
            request: row.request,
            result: row.result,
            error: row.error,
            created_by: row.created_by,
            created_at: clock.show_instant(row.created_at),
            started_at: row.started_at.map(|at| clock.show_instant(at)),
            finished_at: row.finished_at.map(|at| clock.show_instant(at)),
        })
    }
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct Idempotency<'a> {
    /// A repeat of the request with this key answers with the job that it started, and starts no other.
    #[param(rename = "Idempotency-Key", max_length = 200, nullable = false)]
    key: Option<&'a str>,
}

impl<'a> Idempotency<'a> {
    fn read(headers: &'a HeaderMap) -> Result<Self> {
        let key = headers.get("idempotency-key").map(|key| {
            let key = key.to_str().ok().filter(|key| key.len() <= 200);
            key.ok_or(Error::Malformed("an Idempotency-Key takes up to 200 ASCII characters".into()))
        });
        Ok(Self { key: key.transpose()?.filter(|key| !key.is_empty()) })
    }

    fn origin(self, caller: &'a Caller) -> Origin<'a> {
        Origin { actor: &caller.name, idempotency_key: self.key }
    }
}

fn accepted(job: store::jobs::Job) -> Result<Response> {
    let location = [(header::LOCATION, format!("/v1/jobs/{}", job.id))];
    Ok((StatusCode::ACCEPTED, location, Json(Job::try_from(job)?)).into_response())
}

/// Start an adaptation
///
/// It stores a model. A system's first becomes its champion; a later one, only if it beats the champion on held-back hours, or ties
/// with newer data.
#[utoipa::path(post, path = "/v1/systems/{system}/adaptations", tag = "jobs", params(SystemPath, Idempotency), request_body = AdaptationRequest,
    responses((status = ACCEPTED, description = "Queued", body = Job, headers(("Location" = String, description = "The job")))))]
pub async fn start_adaptation(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<SystemPath>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<AdaptationRequest>,
) -> Result<Response> {
    let history = app.systems.latest_history(&path.system).await?;
    accepted(adaptation::start(&app, &history, &request, Idempotency::read(&headers)?.origin(&caller)).await?)
}

/// Start an evaluation
///
/// A rolling-origin backtest of the chosen methods, beside two baselines.
#[utoipa::path(post, path = "/v1/systems/{system}/evaluations", tag = "jobs", params(SystemPath, Idempotency), request_body = EvaluationRequest,
    responses((status = ACCEPTED, description = "Queued", body = Job, headers(("Location" = String, description = "The job")))))]
pub async fn start_evaluation(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<SystemPath>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<EvaluationRequest>,
) -> Result<Response> {
    let history = app.systems.latest_history(&path.system).await?;
    accepted(evaluation::start(&app, &history, &request, Idempotency::read(&headers)?.origin(&caller)).await?)
}

/// List jobs
#[utoipa::path(get, path = "/v1/jobs", tag = "jobs", params(SystemFilter, Paging),
    responses((status = OK, description = "Newest first", content((Page<Job> = "application/json"), (String = "text/csv")))))]
pub async fn list_jobs(
    State(app): AppState,
    caller: Caller,
    Query(filter): Query<SystemFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let rows = store::jobs::list(&app.pool, filter.within(&caller)?, paging.newest()?).await?;
    let jobs = rows.into_iter().map(Job::try_from).collect::<Result<_>>()?;
    paging.answer_newest(
        jobs,
        |job| job.id,
        "id,system,kind,state,stage,progress,error,created_by,created_at,finished_at",
    )
}

async fn visible(app: &App, caller: &Caller, id: i64) -> Result<store::jobs::Job> {
    let job = store::jobs::get(&app.pool, id).await?;
    caller.require_system(&job.slug)?;
    Ok(job)
}

/// Get a job
#[utoipa::path(get, path = "/v1/jobs/{id}", tag = "jobs", params(IdPath), responses((status = OK, description = "The job", body = Job)))]
pub async fn get_job(State(app): AppState, caller: Caller, Path(path): Path<IdPath>) -> Result<Json<Job>> {
    let job = visible(&app, &caller, path.id).await?;
    if job.state == JobState::Succeeded {
        // Whichever server ran it, this one's next forecast must use its model.
        app.systems.catch_up().await?;
    }
    Ok(Json(job.try_into()?))
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Breakdown {
    Horizon,
    Month,
    Station,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ScoresQuery {
    /// By default, a row for each method and abnormal share.
    #[param(inline)]
    by: Option<Breakdown>,
}

/// Get an evaluation's scores as CSV
///
/// The job's `result` has the same as JSON.
#[utoipa::path(get, path = "/v1/jobs/{id}/scores", tag = "jobs", params(IdPath, ScoresQuery),
    responses((status = OK, description = "The methods, then the baselines", body = String, content_type = "text/csv")))]
pub async fn get_job_scores(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<IdPath>,
    Query(query): Query<ScoresQuery>,
) -> Result<Response> {
    const MEASURES: &str = "count,mae,rmse,r2,bias,pinball,coverage,under_p90";
    let job = visible(&app, &caller, path.id).await?;
    let result = job.result.filter(|_| job.kind == JobKind::Evaluation);
    let result = result
        .ok_or_else(|| Error::Conflict(format!("job {} is not an evaluation that has succeeded", job.id)))?;
    let methods = ["scores", "baselines"].into_iter().filter_map(|list| result[list].as_array()).flatten();
    let (list, keys) = match query.by {
        None => {
            return listing::table(
                &methods.collect::<Vec<_>>(),
                &format!("method,abnormal,{MEASURES},mae_spread,pinball_spread"),
            );
        }
        Some(Breakdown::Horizon) => ("by_horizon", "horizon"),
        Some(Breakdown::Month) => ("by_month", "month,horizon"),
        Some(Breakdown::Station) => ("by_station", "station_id"),
    };
    let rows = methods.flat_map(|method| {
        method[list].as_array().into_iter().flatten().cloned().map(|mut row| {
            (row["method"], row["abnormal"]) = (method["method"].clone(), method["abnormal"].clone());
            row
        })
    });
    listing::table(&rows.collect::<Vec<_>>(), &format!("method,abnormal,{keys},{MEASURES}"))
}

/// Cancel a job that is queued or running
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", tag = "jobs", params(IdPath),
    responses((status = OK, description = "The job, now cancelled; it will store nothing", body = Job)))]
pub async fn cancel_job(State(app): AppState, caller: Caller, Path(path): Path<IdPath>) -> Result<Json<Job>> {
    store::jobs::cancel(&app.pool, &visible(&app, &caller, path.id).await?, &caller.name).await?;
    Ok(Json(store::jobs::get(&app.pool, path.id).await?.try_into()?))
}

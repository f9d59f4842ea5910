//! The HTTP API: a file for each resource, and here every route.

pub mod audit;
pub mod basis;
mod body;
pub mod bundles;
pub mod calendar;
pub mod closures;
pub mod coverage;
pub mod csv;
mod dashboard;
mod extract;
pub mod forecasts;
mod health;
pub mod history;
pub mod implausible;
pub mod imports;
pub mod jobs;
pub mod keys;
pub mod listing;
pub mod lost;
mod middleware;
pub mod models;
pub mod monitoring;
mod openapi;
pub mod outlook;
pub mod problem;
pub mod promotions;
mod quantiles;
pub mod records;
pub mod stations;
mod status;
pub mod stock;
pub mod systems;
mod uploads;

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderName, HeaderValue, Method, header},
    response::IntoResponse,
};
pub use health::metrics_recorder;
use tower::ServiceBuilder;
use tower_http::{
    CompressionLevel,
    catch_panic::CatchPanicLayer,
    compression::{
        CompressionLayer, Predicate,
        predicate::{DefaultPredicate, NotForContentType},
    },
    cors::CorsLayer,
};
use utoipa_axum::{router::OpenApiRouter, routes};
use utoipa_swagger_ui::SwaggerUi;

use crate::{
    error::{Error, Result},
    server::{app::App, config::Duty},
};

fn probes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(health::live))
        .routes(routes!(health::ready))
        .routes(routes!(health::get_metrics))
}

fn resources() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(systems::list_systems))
        .routes(routes!(systems::get_system, systems::put_system, systems::delete_system))
        .routes(routes!(uploads::upload_trips))
        .routes(routes!(uploads::upload_records, records::list_records))
        .routes(routes!(uploads::upload_status, status::list_status))
        .routes(routes!(uploads::upload_weather))
        .routes(routes!(uploads::upload_calendar, calendar::list_calendar))
        .routes(routes!(uploads::upload_gbfs))
        .routes(routes!(uploads::upload_stations, stations::list_stations))
        .routes(routes!(imports::list_imports))
        .routes(routes!(imports::get_import, imports::undo_import))
        .routes(routes!(coverage::list_days))
        .routes(routes!(coverage::list_station_coverage))
        .routes(routes!(closures::list_closures, closures::declare_closure))
        .routes(routes!(closures::end_closure, closures::delete_closure))
        .routes(routes!(implausible::list_implausible))
        .routes(routes!(implausible::list_confirmations, implausible::confirm_hours))
        .routes(routes!(implausible::withdraw_confirmation))
        .routes(routes!(history::list_history))
        .routes(routes!(history::get_pattern))
        .routes(routes!(outlook::list_months))
        .routes(routes!(stations::get_station))
        .routes(routes!(stations::list_merges, stations::merge_stations))
        .routes(routes!(stations::undo_merge))
        .routes(routes!(forecasts::list_forecasts))
        .routes(routes!(forecasts::get_station_forecast))
        .routes(routes!(forecasts::get_totals))
        .routes(routes!(outlook::get_outlook))
        .routes(routes!(stock::list_stock))
        .routes(routes!(stock::get_station_stock))
        .routes(routes!(lost::list_lost))
        .routes(routes!(jobs::start_adaptation))
        .routes(routes!(jobs::start_evaluation))
        .routes(routes!(jobs::list_jobs))
        .routes(routes!(jobs::get_job))
        .routes(routes!(jobs::get_job_scores))
        .routes(routes!(jobs::cancel_job))
        .routes(routes!(models::list_models, bundles::upload_model))
        .routes(routes!(models::get_model, models::delete_model))
        .routes(routes!(models::get_report))
        .routes(routes!(bundles::download_model))
        .routes(routes!(promotions::list_promotions, promotions::promote_model))
        .routes(routes!(promotions::roll_back))
        .routes(routes!(monitoring::get_monitoring))
        .routes(routes!(keys::get_caller))
        .routes(routes!(keys::list_keys, keys::create_key))
        .routes(routes!(keys::revoke_key))
        .routes(routes!(audit::list_audit))
}

pub fn openapi() -> utoipa::openapi::OpenApi {
    openapi::complete(probes().merge(resources()).into_openapi())
}

pub fn router(app: Arc<App>) -> anyhow::Result<Router> {
    let mut router = Router::from(probes());
    if app.config.role != Duty::Worker {
        let docs = SwaggerUi::new("/docs").url("/openapi.json", openapi());
        // The default would send the document's address to a validator on another host.
        let docs = docs.config(utoipa_swagger_ui::Config::default().validator_url("none"));
        router = router.merge(resources()).merge(docs).merge(dashboard::routes(&app.config)?);
    }
    let compressible = DefaultPredicate::new().and(NotForContentType::const_new("application/zip"));
    let layers = ServiceBuilder::new()
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(compressible))
        .layer(axum::middleware::from_fn_with_state(app.clone(), middleware::admit))
        .layer(CatchPanicLayer::custom(|_| Error::Internal.into_response()));
    let mut router = router
        .fallback(async || Error::NotFound("there is nothing at this path; /docs lists the calls".into()))
        .method_not_allowed_fallback(async || Error::WrongMethod)
        .layer(layers);
    if !app.config.cors_origins.is_empty() {
        router = router.layer(cors(&app.config.cors_origins)?);
    }
    Ok(router.with_state(app))
}

fn cors(origins: &[String]) -> anyhow::Result<CorsLayer> {
    anyhow::ensure!(!origins.iter().any(|origin| origin == "*"), "--cors-origins takes named origins, not *");
    let origins = origins.iter().map(|origin| HeaderValue::from_str(origin.trim_end_matches('/')));
    let idempotency_key = HeaderName::from_static("idempotency-key");
    Ok(CorsLayer::new()
        .allow_origin(origins.collect::<Result<Vec<_>, _>>()?)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE, header::IF_NONE_MATCH, idempotency_key])
        .expose_headers(tower_http::cors::Any))
}

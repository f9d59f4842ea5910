//! The parts of the OpenAPI document that all operations share.

mod examples;

use axum::http::StatusCode;
use utoipa::{
    OpenApi as _,
    openapi::{
        Content, Header, Object, OpenApi, Ref, RefOr, ResponseBuilder, Type,
        path::Operation,
        security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
    },
};

use super::{problem, problem::Problem};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "dockcast", description = "Hourly bike-share demand forecasts, re-adapted each year with Gen-ROTDA. The example answers are from a simulated city, with each list cut to its first item."),
    components(schemas(Problem)),
    tags(
        (name = "systems", description = "A system is one city's network"),
        (name = "data", description = "Trips, records, weather and calendars"),
        (name = "stations", description = "Stations and their identity"),
        (name = "jobs", description = "Adaptations and evaluations"),
        (name = "models", description = "Models, the champion, and live accuracy"),
        (name = "forecasts", description = "Demand and stock"),
        (name = "access", description = "Keys and the audit trail"),
        (name = "operations", description = "Health and metrics"),
    )
)]
struct Frame;

/// What an operation must have to give a refusal.
#[derive(Clone, Copy)]
enum Having {
    Database,
    Key,
    Parameters,
    Body,
}

const REFUSALS: [(StatusCode, Having, &str, &str); 10] = [
    (
        StatusCode::BAD_REQUEST,
        Having::Parameters,
        "A parameter or the body cannot be read",
        "the body is not a JSON object",
    ),
    (
        StatusCode::UNAUTHORIZED,
        Having::Key,
        "The key is missing, unknown or revoked",
        "send a valid key as `Authorization: Bearer KEY`",
    ),
    (
        StatusCode::FORBIDDEN,
        Having::Key,
        "The key may not do this",
        "this needs a key with the operator role",
    ),
    (
        StatusCode::NOT_FOUND,
        Having::Parameters,
        "What it names does not exist",
        "there is no system \"atlantis\"",
    ),
    (
        StatusCode::REQUEST_TIMEOUT,
        Having::Body,
        "The body arrived too slowly",
        "the request's body arrived too slowly",
    ),
    (
        StatusCode::CONFLICT,
        Having::Parameters,
        "The present state does not allow it",
        "this system has no model yet",
    ),
    (StatusCode::PAYLOAD_TOO_LARGE, Having::Body, "It is past a limit", "the body is over this call's limit"),
    (
        StatusCode::UNPROCESSABLE_ENTITY,
        Having::Parameters,
        "A value is wrong; nothing was changed",
        "`hours` is 200; it must be from 1 to 168",
    ),
    (
        StatusCode::TOO_MANY_REQUESTS,
        Having::Key,
        "The server is busy; see `Retry-After`",
        "the server has too many requests in progress",
    ),
    (
        StatusCode::SERVICE_UNAVAILABLE,
        Having::Database,
        "The database is away; see `Retry-After`",
        "the database is not available",
    ),
];

pub fn complete(operations: OpenApi) -> OpenApi {
    let mut document = Frame::openapi().merge_from(operations);
    document.info.license = None;
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    for (status, _, description, example) in REFUSALS {
        let mut content = Content::new(Some(Ref::from_schema_name("Problem")));
        content.example = serde_json::to_value(Problem::new(status, example.into())).ok();
        let mut response =
            ResponseBuilder::new().description(description).content(problem::CONTENT_TYPE, content);
        if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            response = response.header("Retry-After", Header::new(Object::with_type(Type::Integer)));
        }
        components.responses.insert(response_name(status), response.build().into());
    }
    for (path, item) in &mut document.paths.paths {
        for operation in
            [&mut item.get, &mut item.put, &mut item.post, &mut item.delete].into_iter().flatten()
        {
            examples::add(operation);
            add_refusals(path, operation);
        }
    }
    document
}

fn response_name(status: StatusCode) -> String {
    status.canonical_reason().unwrap_or_default().replace(' ', "")
}

fn add_refusals(path: &str, operation: &mut Operation) {
    let (needs_key, has_body) = (super::middleware::needs_key(path), operation.request_body.is_some());
    let has_parameters = has_body || operation.parameters.is_some();
    if needs_key {
        operation.security = Some(vec![SecurityRequirement::new("key", Vec::<String>::new())]);
    }
    for (status, applies, ..) in REFUSALS {
        let applies = match applies {
            Having::Database => path != "/healthz",
            Having::Key => needs_key,
            Having::Parameters => has_parameters,
            Having::Body => has_body,
        };
        if applies {
            let reference = RefOr::Ref(Ref::from_response_name(response_name(status)));
            operation.responses.responses.insert(status.as_str().into(), reference);
        }
    }
}

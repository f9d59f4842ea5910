//! The examples of the OpenAPI document, by operation id.
//!
//! A test sends each of `requests.json`; `cargo test -- --ignored write_examples` records `answers.json`.

use std::sync::LazyLock;

use serde_json::Value;
use utoipa::openapi::{RefOr, path::Operation};

static REQUESTS: LazyLock<Value> = LazyLock::new(|| parse(include_str!("requests.json")));
static ANSWERS: LazyLock<Value> = LazyLock::new(|| parse(include_str!("answers.json")));

fn parse(text: &str) -> Value {
    serde_json::from_str(text).expect("the examples are JSON")
}

/// The answer is shown in its first format and, where both 200 and 201 are possible, as the 201.
pub fn add(operation: &mut Operation) {
    let id = operation.operation_id.as_deref().unwrap_or_default();
    if let Some(RefOr::T(body)) = &mut operation.request_body
        && let Some(RefOr::T(content)) = body.content.values_mut().next()
    {
        content.example = REQUESTS.get(id).cloned();
    }
    let answers = operation.responses.responses.values_mut().filter_map(|response| match response {
        RefOr::T(response) => response.content.values_mut().next(),
        RefOr::Ref(_) => None,
    });
    if let Some(RefOr::T(content)) = answers.last() {
        content.example = ANSWERS.get(id).cloned();
    }
}

//! How a CSV answer says what it rests on: in its last columns, and at more length in headers.

use std::collections::BTreeMap;

use axum::{
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use serde::Serialize;

use super::listing;
use crate::{error::Result, serving::basis::Basis};

pub const COLUMNS: [&str; 3] = ["counts_age_hours", "stock_age_minutes", "warnings"];
/// It is repeated for each warning.
pub const WARNING_HEADER: &str = "dockcast-warning";

/// The values of `COLUMNS`. Warnings are their codes, separated by spaces.
pub fn fields(basis: &Basis) -> [String; 3] {
    let code = |code| serde_json::to_value(code).ok().and_then(|code| code.as_str().map(str::to_owned));
    let codes: Vec<_> = basis.warnings.iter().filter_map(|warning| code(warning.code)).collect();
    let age = |age: Option<i64>| age.map(|age| age.to_string()).unwrap_or_default();
    [age(basis.counts_age_hours.map(i64::from)), age(basis.stock_age_minutes), codes.join(" ")]
}

/// As `listing::table`, with `COLUMNS` after `columns`, and the headers.
pub fn table<T: Serialize>(basis: &Basis, items: &[T], columns: &str) -> Result<Response> {
    #[derive(Serialize)]
    struct Row<'a, T> {
        #[serde(flatten)]
        item: &'a T,
        #[serde(flatten)]
        basis: &'a BTreeMap<&'a str, String>,
    }
    let shared = COLUMNS.into_iter().zip(fields(basis)).collect();
    let rows: Vec<_> = items.iter().map(|item| Row { item, basis: &shared }).collect();
    Ok((headers(basis), listing::table(&rows, &format!("{columns},{}", COLUMNS.join(",")))?).into_response())
}

pub fn headers(basis: &Basis) -> HeaderMap {
    let single = [
        ("dockcast-model", basis.model.to_string()),
        ("dockcast-last-data", basis.last_data.as_ref().map_or("none".into(), ToString::to_string)),
        ("dockcast-fitted-on-later-hours", basis.fitted_on_later_hours.to_string()),
    ];
    let warnings = basis.warnings.iter().map(|warning| (WARNING_HEADER, warning.message.clone()));
    let header = |(name, value): (&'static str, String)| {
        Some((axum::http::HeaderName::from_static(name), value.parse().ok()?))
    };
    single.into_iter().chain(warnings).filter_map(header).collect()
}

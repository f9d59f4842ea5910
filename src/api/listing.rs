//! Listings: pages of JSON, or all of it as CSV.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::csv::CsvWriter;
use crate::{
    error::{Error, Result},
    store::Newest,
};

const DEFAULT_LIMIT: u32 = 5000;
const MAX_LIMIT: u32 = 50_000;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    Csv,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// JSON comes in pages; CSV comes whole.
    #[param(inline)]
    format: Option<Format>,
    /// Items in a page; 5,000 by default.
    #[param(minimum = 1, maximum = 50000)]
    limit: Option<u32>,
    /// The `next` of the page before.
    #[param(minimum = 0)]
    after: Option<i64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `after` for the next page; null on the last.
    pub next: Option<i64>,
}

impl Paging {
    pub fn is_csv(&self) -> bool {
        self.format == Some(Format::Csv)
    }

    /// Where the page starts, and how many items it holds.
    pub fn bounds(&self) -> Result<(i64, usize)> {
        match (self.after.unwrap_or(0), self.limit.unwrap_or(DEFAULT_LIMIT)) {
            _ if self.is_csv() => Ok((0, usize::MAX)),
            (after @ 0.., limit @ 1..=MAX_LIMIT) => Ok((after, limit as usize)),
            _ => Err(Error::Invalid(format!(
                "`limit` must be from 1 to {MAX_LIMIT}, and `after` a page's `next`"
            ))),
        }
    }

    /// The page's part of a whole list.
    pub fn cut<T>(&self, all: Vec<T>) -> Result<Page<T>> {
        let (after, limit) = self.bounds()?;
        let end = (after as usize).saturating_add(limit);
        let next = (end < all.len()).then_some(end as i64);
        Ok(Page { items: all.into_iter().skip(after as usize).take(limit).collect(), next })
    }

    /// `columns` name fields for the CSV; a dot reaches into an object.
    pub fn answer<T: Serialize>(&self, all: Vec<T>, columns: &str) -> Result<Response> {
        self.send(self.cut(all)?, columns)
    }

    /// Asks for one more than the page holds, to learn whether another follows.
    pub fn newest(&self) -> Result<Newest> {
        let (after, limit) = self.bounds()?;
        Ok(Newest {
            before_id: (after > 0).then_some(after),
            limit: i64::try_from(limit).ok().map(|limit| limit + 1),
        })
    }

    /// As `answer`, for what a query with `newest` returned.
    pub fn answer_newest<T: Serialize>(
        &self,
        mut items: Vec<T>,
        id: fn(&T) -> i64,
        columns: &str,
    ) -> Result<Response> {
        let (_, limit) = self.bounds()?;
        let next = (items.len() > limit).then(|| id(&items[limit - 1]));
        items.truncate(limit);
        self.send(Page { items, next }, columns)
    }

    fn send<T: Serialize>(&self, page: Page<T>, columns: &str) -> Result<Response> {
        if self.is_csv() { table(&page.items, columns) } else { Ok(Json(page).into_response()) }
    }
}

pub fn table<T: Serialize>(items: &[T], columns: &str) -> Result<Response> {
    let pointers: Vec<_> =
        columns.split(',').map(|column| format!("/{}", column.replace('.', "/"))).collect();
    let mut writer = CsvWriter::default();
    writer.row(columns.replace('.', "_").split(','));
    for item in items {
        // By way of text, so that an `f32` keeps its short form.
        let item: Value = serde_json::from_slice(&serde_json::to_vec(item)?)?;
        writer.row(pointers.iter().map(|pointer| match item.pointer(pointer) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(value) => value.to_string(),
        }));
    }
    Ok(super::csv::response(writer.finish()))
}

/// To four decimals, which is finer than any forecast is good.
pub fn rounded(value: f32) -> f32 {
    ((f64::from(value) * 1e4).round() / 1e4) as f32
}

/// The choice of format, for an answer that is not paged.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Form {
    #[param(inline)]
    pub format: Option<Format>,
}

//! Times as callers write and read them.

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    clock::Clock,
    hours::{ACCEPTED, Hour, Span},
};

/// A time or a window that a caller wrote wrongly. The message names the field and the fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidTime(String);

type Result<T> = std::result::Result<T, InvalidTime>;

/// An RFC 3339 instant, with the system's local offset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(format = DateTime, examples("2025-03-08T08:00:00-05:00"))]
pub struct LocalTime(pub String);

/// Hours from `from` up to, not including, `to`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Window {
    /// The start of the first hour.
    pub from: LocalTime,
    /// The end of the last hour.
    pub to: LocalTime,
}

/// Hours from `from` up to, not including, `to`. Each is an RFC 3339 instant, or a date for local midnight.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WindowRequest {
    /// The window's start.
    #[schema(examples("2025-03-01"))]
    pub from: String,
    /// The window's end.
    #[schema(examples("2025-03-08"))]
    pub to: String,
}

impl std::fmt::Display for LocalTime {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::fmt::Display for Window {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} to {}", self.from, self.to)
    }
}

impl Clock {
    /// An hour's start, as callers read it.
    pub fn show(&self, hour: Hour) -> LocalTime {
        LocalTime(self.format(hour))
    }

    /// An instant, as callers read it.
    pub fn show_instant(&self, instant: impl Into<Timestamp>) -> LocalTime {
        LocalTime(self.format_instant(instant.into()))
    }

    /// A span, as callers read it.
    pub fn window(&self, span: Span) -> Window {
        Window { from: self.show(span.from), to: self.show(span.to) }
    }

    /// The hour that holds the time in `text`, the value of `field`.
    pub fn parse_hour(&self, field: &str, text: &str) -> Result<Hour> {
        Ok(self.hour_at(self.parse_instant(field, text)?))
    }

    /// The hours that start within the given bounds. A bound left out is taken from `default`.
    pub fn parse_span(&self, from: Option<&str>, to: Option<&str>, default: Span) -> Result<Span> {
        let bound = |field, text: Option<&str>, default| {
            text.map_or(Ok(default), |text| {
                let second = self.parse_instant(field, text)?.as_second();
                Ok::<_, InvalidTime>(self.hour_at_second(second - 1) + 1)
            })
        };
        let span = Span::new(bound("from", from, default.from)?, bound("to", to, default.to)?);
        if span.is_empty() {
            return Err(InvalidTime(format!("the window {} holds no hour", self.window(span))));
        }
        Ok(span)
    }

    /// The hours that start within `window`, the value of `field`.
    pub fn parse_window(&self, field: &str, window: &WindowRequest) -> Result<Span> {
        self.parse_span(Some(&window.from), Some(&window.to), ACCEPTED)
            .map_err(|cause| InvalidTime(format!("`{field}`: {cause}")))
    }

    /// The instant in `text`, the value of `field`.
    pub fn parse_instant(&self, field: &str, text: &str) -> Result<Timestamp> {
        let instant = if text.len() == "2025-03-08".len() {
            text.parse::<Date>().map(|date| self.start(self.midnight(date)))
        } else {
            // A `+` that was not escaped in a query arrives as a space.
            text.parse().or_else(|_| text.replace(' ', "+").parse())
        };
        instant.ok().filter(|instant| ACCEPTED.contains(self.hour_at(*instant))).ok_or_else(|| {
            InvalidTime(format!(
                "`{field}` is {text:?}; give a date such as 2025-03-08, or a time with its offset such as \
                 2025-03-08T08:00:00-05:00, in the years 2000 to 2099"
            ))
        })
    }
}

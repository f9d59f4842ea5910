//! Extractors that refuse with problem documents, and the parameters that many calls share.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{Uri, request::Parts},
};
use dockcast_domain::time::{Clock, Span};
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::IntoParams;

use crate::{
    error::{Error, Result},
    history::Stations,
    server::app::App,
};

pub type AppState = axum::extract::State<Arc<App>>;
pub type Caller = axum::Extension<Arc<crate::server::keys::Caller>>;

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|refusal| Error::Malformed(refusal.body_text()))?.0))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned> Query<T> {
    pub fn parse(uri: &Uri) -> Result<Self> {
        // axum's parser names the parameter at fault, but is slower, so it only words refusals.
        let name_fault = |_| axum::extract::Query::try_from_uri(uri).map(|query| query.0);
        let parsed = serde_urlencoded::from_str(uri.query().unwrap_or_default()).or_else(name_fault);
        parsed.map(Self).map_err(|refusal| Error::Malformed(refusal.body_text()))
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Self::parse(&parts.uri)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct SystemPath {
    /// The system's slug.
    #[param(example = "demo", pattern = "^[a-z0-9][a-z0-9_-]{0,62}$")]
    pub system: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct StationPath {
    /// The system's slug.
    #[param(example = "demo")]
    pub system: String,
    /// Any of the station's ids.
    #[param(example = "S001")]
    pub station: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct ItemPath {
    /// The system's slug.
    #[param(example = "demo")]
    pub system: String,
    #[param(example = 1)]
    pub id: i64,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct IdPath {
    #[param(example = 1)]
    pub id: i64,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Bounds {
    /// The first hour: an RFC 3339 instant, or a date for local midnight.
    #[param(example = "2025-03-01")]
    from: Option<String>,
    /// The hour after the last.
    #[param(example = "2025-03-08")]
    to: Option<String>,
}

impl Bounds {
    pub fn span(&self, clock: &Clock, default: Span) -> Result<Span> {
        Ok(clock.parse_span(self.from.as_deref(), self.to.as_deref(), default)?)
    }

    /// As `span`, for calls that read every hour: with only `to`, the window keeps the default's length.
    pub fn short_span(&self, clock: &Clock, default: Span) -> Result<Span> {
        const LONGEST_DAYS: usize = 400;
        let to = clock.parse_span(None, self.to.as_deref(), Span::new(0, default.to))?.to;
        let span = self.span(clock, Span::new(to - (default.to - default.from), to))?;
        if span.len() > LONGEST_DAYS * 24 {
            return Err(Error::Invalid(format!("the window may be at most {LONGEST_DAYS} days long")));
        }
        Ok(span)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Selection {
    /// Station ids, separated by commas. By default, all.
    pub stations: Option<String>,
}

impl Selection {
    pub fn find(&self, stations: &Stations) -> Result<Option<Vec<usize>>> {
        self.stations.as_deref().map(|ids| stations.find_all(ids)).transpose()
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SystemFilter {
    /// Only this system's.
    system: Option<String>,
}

impl SystemFilter {
    /// A key that is limited to one system sees only that one's.
    pub fn within<'a>(&'a self, caller: &'a crate::server::keys::Caller) -> Result<Option<&'a str>> {
        self.system.as_deref().map(|system| caller.require_system(system)).transpose()?;
        Ok(self.system.as_deref().or(caller.system.as_deref()))
    }
}

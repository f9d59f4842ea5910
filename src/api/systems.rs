//! Systems.

use axum::{Json, extract::State, http::StatusCode, response::Response};
use dockcast_domain::{
    calendar::is_us_zone,
    time::{Clock, LocalTime, Window},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    body::JsonBody,
    extract::{AppState, Caller, Path, Query, SystemPath},
    listing::{Page, Paging},
};
use crate::{
    error::{Error, Result},
    history::History,
    server::app::App,
    store,
    store::{Change, systems::Schedule},
};

/// One city's network.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct System {
    pub slug: String,
    pub name: String,
    pub timezone: String,
    pub us_holidays: bool,
    pub count_false_starts: bool,
    pub schedule: Schedule,
    /// The model that serves forecasts.
    pub champion: Option<i64>,
    /// The model that a rollback would make the champion.
    pub rollback_to: Option<i64>,
    /// From the first to the last covered hour, strays aside.
    pub data: Option<Window>,
    /// From the first to the last hour with a poll of stock.
    pub feed: Option<Window>,
    /// Where a forecast starts by default.
    pub forecast_from: LocalTime,
    /// It has neither recent counts nor a recent feed, so forecasts start where its counts end, and not now.
    pub archive: bool,
}

/// What is left out stays as it is.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SystemSettings {
    /// An IANA time zone. A new system needs one, and it cannot change once there is data.
    #[schema(examples("America/New_York"))]
    pub timezone: Option<String>,
    /// For display; at first, the slug.
    #[schema(max_length = 200)]
    pub name: Option<String>,
    /// Whether US federal holidays count as holidays; at first, true in US time zones.
    pub us_holidays: Option<bool>,
    /// Whether trips that come back to their own station within a minute are demand; at first, true. Stored counts keep them either way.
    pub count_false_starts: Option<bool>,
    pub schedule: Option<Schedule>,
}

async fn describe(app: &App, slug: &str) -> Result<System> {
    let history = app.systems.history(slug).await?;
    let History { system, clock, .. } = &*history;
    Ok(System {
        slug: system.slug.clone(),
        name: system.name.clone(),
        timezone: system.timezone.clone(),
        us_holidays: system.us_holidays,
        count_false_starts: system.count_false_starts,
        schedule: system.schedule,
        champion: system.champion_id,
        rollback_to: store::promotions::rollback_target(&app.pool, system).await?.map(|(_, model)| model),
        data: history.data.map(|span| clock.window(span)),
        feed: history.feed_hours.extent().map(|span| clock.window(span)),
        forecast_from: clock.show(history.default_from()),
        archive: history.archive_end().is_some(),
    })
}

pub fn check_slug(slug: &str) -> Result<()> {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    if slug.len() < 64
        && slug.bytes().next().is_some_and(is_plain)
        && slug.bytes().all(|b| is_plain(b) || b"-_".contains(&b))
    {
        return Ok(());
    }
    Err(Error::Invalid(format!("{slug:?} is not a slug: use up to 63 lower-case letters, digits, - and _")))
}

pub fn check_name(name: &str) -> Result<()> {
    if name.trim().is_empty() || name.chars().count() > 200 || name.contains(char::is_control) {
        return Err(Error::Invalid("a name takes 1 to 200 characters, on one line".into()));
    }
    Ok(())
}

/// List the systems that this key may see
#[utoipa::path(get, path = "/v1/systems", tag = "systems", params(Paging),
    responses((status = OK, description = "By slug", content((Page<System> = "application/json"), (String = "text/csv")))))]
pub async fn list_systems(
    State(app): AppState,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    app.systems.catch_up().await?;
    let mut systems = Vec::new();
    for system in store::systems::list(&app.pool).await? {
        if caller.may_see(&system.slug) {
            match describe(&app, &system.slug).await {
                // It was deleted meanwhile.
                Err(Error::NotFound(_)) => {}
                described => systems.push(described?),
            }
        }
    }
    paging.answer(systems, "slug,name,timezone,schedule,champion,data.from,data.to")
}

/// Get a system
#[utoipa::path(get, path = "/v1/systems/{system}", tag = "systems", params(SystemPath),
    responses((status = OK, description = "The system", body = System)))]
pub async fn get_system(State(app): AppState, Path(path): Path<SystemPath>) -> Result<Json<System>> {
    app.systems.catch_up().await?;
    Ok(Json(describe(&app, &path.system).await?))
}

/// Create a system, or change its settings
#[utoipa::path(put, path = "/v1/systems/{system}", tag = "systems", params(SystemPath), request_body = SystemSettings,
    responses((status = OK, description = "Changed", body = System), (status = CREATED, description = "Created", body = System)))]
pub async fn put_system(
    State(app): AppState,
    caller: Caller,
    Path(SystemPath { system: slug }): Path<SystemPath>,
    JsonBody(settings): JsonBody<SystemSettings>,
) -> Result<(StatusCode, Json<System>)> {
    check_slug(&slug)?;
    settings.name.as_deref().map(check_name).transpose()?;
    let canonical = |name: &str| match Clock::new(name) {
        Ok(clock) if !clock.zone().is_unknown() => Ok(clock.zone_name().to_owned()),
        _ => {
            Err(Error::Invalid(format!("`timezone` is {name:?}; give an IANA name such as America/New_York")))
        }
    };
    let zone = settings.timezone.as_deref().map(canonical).transpose()?;
    let created = match &zone {
        Some(zone) => store::systems::create(&app.pool, &slug, zone, is_us_zone(zone)).await?,
        None => false,
    };
    let mut change = match Change::begin(&app.pool, &slug, &caller.name).await {
        Err(Error::NotFound(_)) => {
            Err(Error::Invalid("a new system needs a `timezone`, such as America/New_York".into()))
        }
        change => change,
    }?;
    if let Some(zone) = zone.filter(|zone| *zone != change.system.timezone) {
        if store::settings::has_hours(&mut change).await? {
            let stored = &change.system.timezone;
            return Err(Error::Conflict(format!(
                "this system's data was read in {stored}; create another system for {zone}"
            )));
        }
        (change.system.us_holidays, change.system.timezone) = (is_us_zone(&zone), zone);
    }
    let system = &mut change.system;
    system.name = settings.name.unwrap_or_else(|| system.name.clone());
    system.us_holidays = settings.us_holidays.unwrap_or(system.us_holidays);
    system.count_false_starts = settings.count_false_starts.unwrap_or(system.count_false_starts);
    system.schedule = settings.schedule.unwrap_or(system.schedule);
    store::settings::save(&mut change).await?;
    change.audit(if created { "created the system" } else { "changed the settings" }).await?;
    app.commit(change).await?;
    Ok((if created { StatusCode::CREATED } else { StatusCode::OK }, Json(describe(&app, &slug).await?)))
}

/// Delete a system, with all its data and models
#[utoipa::path(delete, path = "/v1/systems/{system}", tag = "systems", params(SystemPath),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_system(
    State(app): AppState,
    caller: Caller,
    Path(path): Path<SystemPath>,
) -> Result<StatusCode> {
    store::systems::delete(&app.pool, &path.system, &caller.name).await?;
    app.systems.invalidate(&path.system);
    Ok(StatusCode::NO_CONTENT)
}
